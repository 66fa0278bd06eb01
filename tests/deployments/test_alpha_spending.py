"""Short runs of benchmarks/alert_simulation.py."""

import numpy as np
import pytest

from benchmarks import alert_simulation as simulation
from benchmarks.alert_simulation import Traffic
from paritywatch.monitoring.alpha_spending import alert_confidence, manual_alpha, tick_alpha


@pytest.mark.parametrize(("cron", "ticks"), [("0 0 * * *", 366), ("0 0 1 * *", 12)])
def test_all_the_looks_of_a_year_spend_five_percent_at_most(cron, ticks):
    windows = ticks * tick_alpha(cron) + sum(manual_alpha(cron, n) for n in range(1, 50))
    spent = sum(8 * (1 - alert_confidence(windows, revision, 8)) for revision in range(1, 1000))
    assert 0.04 < spent <= 0.05


@pytest.mark.parametrize("traffic", [Traffic(), Traffic(100, 0.3, 10, 0.5)])
def test_the_simulation_has_the_intervals_that_alerts_have(traffic):
    hits = traffic.hits(np.random.default_rng(0), 0.8, 371)
    look = simulation.look(traffic, hits[:, 100:107])
    simulated = [end[100] for end in simulation.ratios_of_a_year(traffic, hits)(look.confidence)]
    [gap] = look.gaps.values()
    assert simulated == pytest.approx(gap.at(look.confidence).ratio)


def test_a_model_on_the_bands_edge_is_often_judged_unfair_and_seldom_alerts():
    alerted, judged_unfair = simulation.false_alerts(Traffic(), 0.8, years=60)
    assert alerted <= 0.05
    assert judged_unfair > 0.85


def test_a_ratio_of_one_half_is_caught_within_a_week():
    random = np.random.default_rng(0)
    assert max(simulation.days_until_caught(Traffic(), 0.5, random) for _ in range(4)) <= 7


def test_the_smallest_detectable_ratio_is_caught_about_four_times_in_five():
    _, power = simulation.power_at_the_stated_limit(Traffic(200), "below", runs=60)
    assert 0.65 < power < 0.95
