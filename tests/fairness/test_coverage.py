"""A seeded slice of the simulations under benchmarks/."""

import numpy as np
import pytest

from benchmarks.interval_coverage import MODELS, falls_short, separate_groups, shared_subjects
from benchmarks.interval_population import Design, draw
from benchmarks.interval_verdicts import verdicts

CLUSTERED = Design("log-normal", 0.6)


@pytest.mark.parametrize(
    "design", [Design(), Design(weights="by label"), Design("even", 0.3, True), CLUSTERED], ids=str
)
def test_every_kind_of_interval_holds_the_truth_without_being_vast(design):
    runs = {10: 600, 100: 300}
    cells = separate_groups(design, runs, np.random.default_rng(0), [MODELS[1], MODELS[4]])
    cells = [cell for cell in cells if cell.runs >= 150]
    assert len({cell.kind for cell in cells}) == 19
    assert not list(filter(falls_short, cells))
    assert np.median([cell.coverage for cell in cells if cell.subjects == 100]) <= 0.98


def test_intervals_hold_where_subjects_are_in_both_groups():
    cells = list(shared_subjects(MODELS[2], CLUSTERED, 100, 200, np.random.default_rng(0)))
    assert not list(filter(falls_short, cells))


def test_the_simulated_rows_correlate_as_much_as_they_should():
    rows = draw(MODELS[0], Design("even", 0.6, diagnosed=True), 40_000, np.random.default_rng(0))
    decisions = (rows["score"] >= 0.5)[rows["label"] == 0].reshape(-1, 8)
    assert decisions.mean() == pytest.approx(MODELS[0].fpr, abs=0.004)
    assert np.corrcoef(decisions[:, 0], decisions[:, 1])[0, 1] == pytest.approx(0.6, abs=0.04)


def test_a_model_on_the_edge_of_the_band_in_twenty_groups_is_seldom_called_unfair():
    tally = verdicts(20, 200, Design(), 0.8, runs=60)
    assert tally["unfair"] <= 3
    assert tally["outside"] == 60


def test_a_halved_rate_is_caught():
    assert verdicts(2, 500, Design(), 0.5, runs=20)["unfair"] >= 18
