"""The year's alpha, and short runs of benchmarks/alert_simulation.py."""

from datetime import UTC, datetime
from itertools import takewhile

import numpy as np
import pytest

from benchmarks import alert_simulation as simulation
from benchmarks.alert_traffic import Traffic
from paritywatch.monitoring.alerts.alpha_spending import TickAlphas, for_long_window, for_own_window
from paritywatch.monitoring.cron import ticks_after
from paritywatch.monitoring.spec import ScheduleSpec


@pytest.mark.parametrize(
    ("cron", "weeks"), [("0 0 * * *", 53), ("30 */6 * * 2-6", 53), ("0 0 1 * *", 12)]
)
def test_all_the_looks_of_a_year_spend_five_percent_at_most(cron, weeks):
    schedule = ScheduleSpec(cron=cron, window="P1D", timezone="Europe/Oslo")
    every = ticks_after(cron, "Europe/Oslo", datetime(2023, 12, 31, 12, tzinfo=UTC))
    year = takewhile(lambda tick: tick < datetime(2024, 12, 31, 12, tzinfo=UTC), every)
    ticks = [TickAlphas.of_tick(schedule, tick) for tick in year]
    assert sum(tick.long is not None for tick in ticks) == weeks
    ticks += [TickAlphas.of_manual_run(schedule, run) for run in range(1, 50)]
    own, long = sum(tick.own for tick in ticks), sum(tick.long or 0 for tick in ticks)
    spent = sum(sum(for_own_window(own, revision)) for revision in range(1, 1000))
    assert 0.045 < spent + 3 * sum(for_long_window(long, 3)) <= 0.05


def test_a_healthy_model_with_returning_people_and_late_outcomes_stays_quiet():
    traffic = Traffic(200, labeled=True, delays=simulation.LATE, people=1000)
    assert np.isinf(simulation.first_alerts(traffic, runs=5)).all()


def test_a_gap_that_no_week_can_prove_is_caught_within_the_year():
    days = simulation.first_alerts(Traffic(200, 0.7), runs=5, kind="unfair")
    assert days.max() < 200


def test_the_screen_spares_only_audits_that_open_nothing():
    traffic = Traffic(200, labeled=True, fault="shuffled", fault_day=14)
    quick, full = (simulation.first_alerts(traffic, 1, days=28, screened=s) for s in (True, False))
    assert 14 < quick == full < 28


def test_the_smallest_detectable_ratio_is_caught_about_four_times_in_five():
    _, power = simulation.power_at_the_stated_limit(Traffic(200), "below", runs=40)
    assert 0.65 < power < 0.95
