import numpy as np
import pytest
from scipy import stats

from paritywatch import fairness
from paritywatch.fairness.spec import AuditSpec
from paritywatch.stats import intervals
from paritywatch.stats.intervals import Interval
from paritywatch.table import Table
from tests.fairness.reading import audit, clustered, comparison, findings, from_counts, triple

PARITY = {"criteria": ["statistical_parity"]}


def selecting(hits, rows):
    return hits, 0, rows - hits, 0


@pytest.mark.parametrize(
    ("hits", "rows", "within_band", "verdict"),
    [
        (500, 1000, True, "fair"),
        (300, 1000, False, "unfair"),
        (5, 10, True, "inconclusive"),
        (3, 10, False, "inconclusive"),
    ],
)
def test_the_interval_decides_and_not_the_value(hits, rows, within_band, verdict):
    report = from_counts(PARITY, a=selecting(1000, 2000), b=selecting(hits, rows))
    assert (comparison(report).within_band, comparison(report).verdict) == (within_band, verdict)
    assert report.verdict == verdict


def test_the_band_can_be_widened():
    groups = {"a": selecting(1000, 2000), "b": selecting(300, 1000)}
    assert from_counts(PARITY | {"band": [0.5, 2]}, **groups).verdict == "fair"


def test_only_the_chosen_criteria_decide():
    groups = {"a": (800, 200, 800, 200), "b": (200, 200, 800, 50)}
    assert from_counts(**groups).verdict == "unfair"
    report = from_counts({"criteria": ["equal_opportunity"]}, **groups)
    assert report.verdict == "fair"
    assert (comparison(report).verdict, comparison(report).deciding) == ("unfair", False)


def test_the_headline_is_a_component_outside_the_band():
    # 0.81 is further from 1 than 1.21 is on a log scale, but it is inside.
    report = from_counts(a=(100, 100, 100, 0), b=(81, 121, 79, 19))
    odds = comparison(report, "equalized_odds")
    assert [part.ratio.value for part in odds.components] == [0.81, 1.21]
    assert (odds.rate, odds.ratio.value, odds.within_band) == ("false_positive_rate", 1.21, False)


@pytest.mark.parametrize(("found", "verdict"), [(400, "undefined"), (100, "unfair")])
def test_only_an_unfair_component_outweighs_an_undefined_one(found, verdict):
    report = from_counts(a=(400, 0, 0, 100), b=(found, 0, 0, 500 - found))
    assert comparison(report, "equalized_odds").verdict == verdict


def test_a_fair_criterion_beside_an_undefined_one_is_inconclusive():
    report = from_counts(a=(400, 0, 0, 100), b=(400, 0, 0, 100))
    assert report.verdict == "inconclusive"
    assert "What can be judged is fair" in report.summary


def test_one_marginal_gap_among_twenty_groups_may_be_chance():
    two = {"a": selecting(500, 1000), "z": selecting(64, 200)}
    assert from_counts(PARITY, **two).verdict == "unfair"
    report = from_counts(PARITY, **two, **{f"g{n}": selecting(100, 200) for n in range(18)})
    marginal = comparison(report, name="z")
    assert (marginal.verdict, marginal.survives_correction) == ("unfair", False)
    assert report.verdict == "inconclusive"
    assert "'z'" in findings(report)["unfair_before_correction"].message
    assert "'z' (g) is served worst" in report.summary
    assert "could be chance that a gap lies outside the band" in report.summary


def test_an_inconclusive_reason_says_whether_the_groups_differ():
    def reason(hits, rows):
        return comparison(from_counts(a=selecting(1000, 2000), b=selecting(hits, rows))).reason

    assert "do differ" in reason(420, 1000)
    assert "may not differ" in reason(21, 50)


def test_a_clustered_interval_matches_a_hand_calculation():
    hits, rows = np.array([5, 0, 3, 8, 1, 2]), np.array([6, 4, 9, 8, 7, 3])
    p, k = hits.sum() / rows.sum(), len(rows)
    without = (hits.sum() - hits) / (rows.sum() - rows)
    seen = p * (1 - p) / ((k - 1) / k * np.sum((without - p) ** 2))
    floor = rows.sum() ** 2 / np.sum(rows**2)
    leaning = 1 / (1 + 10 * floor * min(p, 1 - p))
    pull = stats.t.ppf(0.975, k - 1) ** 2 * ((1 - leaning) / seen + leaning / floor)
    low, high = sorted(np.roots([1 + pull, -2 * p - pull, p**2]))

    who = np.arange(k).repeat(rows)
    decisions = np.concatenate([np.arange(n) < x for x, n in zip(hits, rows, strict=True)])
    report = audit(p=decisions, who=who, g=who % 2)
    assert triple(report.overall.rates.selection_rate) == pytest.approx((p, low, high))


def test_one_subject_says_nothing_of_a_group():
    report = audit(p=[1, 0] * 50, who=[1] * 50 + [2] * 50, g=["a"] * 50 + ["b"] * 50)
    assert triple(comparison(report).components[0].group_rate) == (0.5, 0, 1)


def test_the_same_people_in_both_groups_narrow_the_difference():
    columns = clustered(0, subjects=200)
    columns["g"] = np.array(["a", "b"])[np.arange(len(columns["y"])) % 2]
    paired = comparison(audit(**columns)).difference
    strangers = np.char.add(columns["g"], columns["who"].astype(str))
    unpaired = comparison(audit(**columns | {"who": strangers})).difference
    assert paired.high - paired.low < 0.75 * (unpaired.high - unpaired.low)


def test_a_ratio_of_correlated_and_vague_rates_stays_vague():
    first, second = np.array([[0.1967, 4e-23, 0.999997], [0.1167, 7e-20, 0.997]])
    value, low, high = intervals.ratio(Interval(*first), Interval(*second), 0.5)
    assert low < 0.01 < value < 100 < high


def test_weights_that_go_with_a_missing_outcome_are_allowed_for():
    # Each negative stands for four people. That none of five selected rows is one proves little.
    y, p = [1] * 5 + [0] * 5, [1] * 5 + [0] * 5
    report = audit(y=y, p=p, w=[1] * 5 + [4] * 5, g=list("ab") * 5)
    low = stats.binomtest(5, 5).proportion_ci(method="wilson").low
    assert report.overall.rates.precision.low == pytest.approx(low / (low + 4 * (1 - low)))


WINDOW = AuditSpec(label="y", score="s", sensitive=["g"], subject="who", reference={"g": "a"})


@pytest.mark.parametrize(
    ("groups", "said"),
    [
        ([], "there are no rows"),
        (["a", "a"], "no second group"),
        (["b", "c"], "'a' has no rows"),
        ([None, None], "no second group"),
    ],
)
def test_a_window_with_nothing_to_compare_is_undefined(groups, said):
    size = len(groups)
    table = Table.of({"g": groups, "y": [1, 0][:size], "s": [0.9, 0.1][:size], "who": [1] * size})
    report = fairness.audit(table, WINDOW, allow_absent=True)
    assert (report.verdict, report.attributes[0].reference) == ("undefined", "a")
    assert said in report.summary


def test_observations_can_be_judged_again_at_another_confidence():
    table = Table.of(clustered(0))
    observations = fairness.read_inputs(table, WINDOW)
    usual, strict = (
        fairness.build_report(observations),
        fairness.build_report(observations, confidence=0.999),
    )
    assert strict == fairness.audit(table, WINDOW.model_copy(update={"confidence": 0.999}))
    assert comparison(strict).ratio.low < comparison(usual).ratio.low
