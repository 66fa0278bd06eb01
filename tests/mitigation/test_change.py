from dataclasses import replace

import numpy as np
import pytest

from benchmarks.mitigation_population import Population
from benchmarks.mitigation_simulation import coverage
from paritywatch.fairness import build_report, read_inputs
from paritywatch.fairness.change.comparison import change
from paritywatch.fairness.spec import AuditSpec
from paritywatch.table import Table
from tests.mitigation.lookup import comparison

LONE = Population(4000, bias=0.8)
REPEATED = Population(1500, 6, bias=0.8)


def observed(data, **spec):
    return read_inputs(Table.of(data), AuditSpec(**spec))


def two_models(population):
    data = population.draw(np.random.default_rng(0))
    before = observed(data, **population.spec)
    # Short of parity, at which the distance from it has a kink that misleads a bootstrap.
    thresholds = np.where(np.array(data["group"]) == "b", 0.6, 0.5)
    return before, replace(before, decisions=data["rival"] >= thresholds)


def selecting(before, after, tried=1):
    """The change in parity, from how many of each group's 200 rows each model selects."""

    def decisions(selected):
        return np.concatenate([np.arange(200) < count for count in selected])

    data = {"p": decisions(before), "g": ["a"] * 200 + ["b"] * 200}
    rows = observed(data, prediction="p", sensitive=["g"])
    step = change(rows, replace(rows, decisions=decisions(after)), tried=tried)
    return comparison(step, "statistical_parity")


def test_a_small_change_by_hand():
    data = {"y": [1, 1, 0, 0] * 2, "p": [1, 1, 1, 0, 1, 0, 0, 0], "g": list("aaaabbbb")}
    before = observed(data, label="y", prediction="p", sensitive=["g"])
    step = change(before, replace(before, decisions=np.array([1, 1, 0, 0, 1, 1, 1, 0], bool)))
    a, b = step.attributes[0].groups
    assert [(g.newly_selected, g.newly_rejected) for g in (a, b)] == [(0, 1), (2, 0)]
    assert (b.rates.true_positive_rate.before, b.rates.true_positive_rate.after) == (0.5, 1)
    assert (a.rates.accuracy.difference.value, b.rates.accuracy.difference.value) == (0.25, 0)
    assert step.overall.rates.accuracy.difference.value == 0.125
    parity = comparison(step, "statistical_parity")
    assert [parity.before, parity.after, parity.gain.value] == pytest.approx([1 / 3, 1.5, 1 / 3])
    assert parity.verdict == "inconclusive"


@pytest.mark.parametrize("population", [LONE, REPEATED, replace(LONE, weighted=True)])
def test_paired_intervals_agree_with_a_bootstrap_over_subjects(population):
    before, after = two_models(population)
    rng, codes, ill = np.random.default_rng(1), before.groupings[0].groups.codes, before.labels == 1
    subjects = np.arange(len(ill)) if before.subjects is None else before.subjects
    weights = ill if before.weights is None else ill * before.weights
    draws = rng.poisson(size=(1500, population.subjects)).astype(float)

    def found(rows, group):
        own = weights * (codes == group)
        return (
            draws
            @ np.bincount(subjects, own * rows.decisions)
            / (draws @ np.bincount(subjects, own))
        )

    (a0, b0), (a1, b1) = ([found(rows, group) for group in (0, 1)] for rows in (before, after))
    step = change(before, after)
    moved = step.attributes[0].groups[1].rates.true_positive_rate.difference
    assert [moved.low, moved.high] == pytest.approx(np.quantile(b1 - b0, [0.025, 0.975]), abs=0.005)
    gain, gains = comparison(step, "equal_opportunity").gain, b1 / a1 - b0 / a0
    assert [gain.low, gain.high] == pytest.approx(np.quantile(gains, [0.025, 0.975]), abs=0.007)


def test_paired_intervals_cover_the_truth_in_a_small_cohort():
    shares = coverage(Population(55, 13, bias=0.8), "threshold, to parity", runs=100)
    assert len(shares) > 10
    assert min(shares.values()) >= 0.88


def test_copies_of_a_subjects_rows_add_no_certainty():
    data = Population(300, bias=0.8).draw(np.random.default_rng(0))

    def width(copies):
        copied = {name: np.repeat(cells, copies).tolist() for name, cells in data.items()}
        before = observed(copied, **REPEATED.spec)
        after = replace(before, decisions=np.array(copied["rival"]) >= 0.5)
        gain = comparison(change(before, after), "equal_opportunity").gain
        return gain.high - gain.low

    assert width(10) == pytest.approx(width(1), rel=0.05)


def test_a_change_quotes_the_ratios_of_the_two_audits():
    before, after = two_models(REPEATED)
    step = change(before, after).attributes[0]
    for side, rows in (("before", before), ("after", after)):
        audited = {
            (c.criterion, part.rate): part.ratio.value or part.difference.value
            for c in build_report(rows).attributes[0].comparisons
            for part in c.components
        }
        quoted = {(c.criterion, c.rate): getattr(c, side) for c in step.comparisons}
        assert quoted == pytest.approx(audited)


@pytest.mark.parametrize(
    ("before", "after", "gain", "verdict"),
    [
        ((100, 50), (100, 90), 0.4, "fairer"),
        ((50, 100), (90, 100), 0.4, "fairer"),
        ((100, 90), (100, 50), -0.4, "less_fair"),
        ((100, 50), (100, 200), 0, "inconclusive"),
        ((100, 50), (100, 51), 0.01, "inconclusive"),
        ((0, 100), (90, 100), 0.9, "fairer"),
        ((100, 50), (0, 0), None, "undefined"),
    ],
)
def test_a_gain_is_how_much_nearer_to_parity_a_ratio_comes(before, after, gain, verdict):
    parity = selecting(before, after)
    assert (parity.gain.value, parity.verdict) == (pytest.approx(gain), verdict)


def test_a_gain_is_no_larger_than_the_baselines_own_interval_allows():
    data = {
        "p": np.concatenate([np.arange(200) < n for n in (60, 35)]),
        "g": list("a" * 200 + "b" * 200),
    }
    (parity,) = (
        build_report(observed(data, prediction="p", sensitive=["g"])).attributes[0].comparisons
    )
    gain = selecting((60, 35), (60, 59)).gain
    assert gain.value < gain.high <= 1 - parity.ratio.low + 1e-12


def test_a_slight_gain_does_not_survive_many_tries():
    once, often = (selecting((100, 50), (100, 58), tried) for tried in (1, 1000))
    assert once.gain == often.gain
    assert (once.verdict, often.verdict) == ("fairer", "inconclusive")


def test_a_model_does_not_differ_from_itself():
    before, _ = two_models(REPEATED)
    gains = {
        (c.gain.low, c.gain.high)
        for c in change(before, before, same_model=True).attributes[0].comparisons
    }
    assert gains == {(0, 0)}


@pytest.mark.parametrize("count", [1, 2, 3])
def test_a_ratios_gain_stays_on_its_scale(count):
    for apart, level in [((count, 0), (count, count)), ((200, count), (count, count))]:
        for gain in (selecting(apart, level).gain, selecting(level, apart).gain):
            assert -1 <= gain.low <= gain.value <= gain.high <= 1
