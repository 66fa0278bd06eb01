"""Inputs whose right answers can be seen at a glance, and that other libraries get wrong."""

import pytest

from paritywatch import InputError
from tests.fairness.reading import audit, comparison, from_counts, group, triple

AABB = list("aabb")


def selected(**groups):
    """Groups given as (selected, rows)."""
    return {
        "g": [name for name, (_, rows) in groups.items() for _ in range(rows)],
        "p": [int(row < hits) for hits, rows in groups.values() for row in range(rows)],
    }


def test_a_group_without_positives_has_no_equal_opportunity():
    report = audit(y=[1, 0, 0, 0], p=[1, 0, 0, 0], g=AABB)
    found = comparison(report, "equal_opportunity")
    assert (found.verdict, found.within_band) == ("undefined", None)
    assert triple(found.difference) == triple(found.ratio) == (None, None, None)
    assert "'b' has no rows with a positive label" in found.reason


def test_yes_and_no_are_decisions():
    assert comparison(audit(p=["yes", "yes", "no", "no"], g=AABB)).difference.value == -1


def test_scores_given_as_decisions_are_refused():
    with pytest.raises(InputError, match=r"'p' holds '0.9' at row 1.*`score`"):
        audit(p=[0.9, 0.8, 0.1, 0.2], g=AABB)


def test_a_positive_value_that_occurs_nowhere_is_refused():
    words = ["ill", "well", "ill", "well"]
    with pytest.raises(InputError, match=r"'sick'.*'ill', 'well'"):
        audit({"positive": "sick"}, y=words, p=words, g=AABB)


def test_a_reference_that_selects_nobody_leaves_a_lower_bound():
    report = audit(**selected(a=(0, 500), b=(250, 500)))
    found = comparison(report)
    assert (found.ratio.value, found.ratio.high) == (None, None)
    assert 50 < found.ratio.low < 80
    assert (found.within_band, found.verdict, report.verdict) == (False, "unfair", "unfair")
    assert "is 0 in 'a'" in found.reason


def test_selecting_nobody_gives_a_difference_and_no_ratio():
    found = comparison(audit(p=[0, 0, 0, 0], g=AABB))
    assert (found.difference.value, found.ratio.value, found.within_band) == (0, None, None)


@pytest.mark.parametrize(("hits", "ratio"), [(12, 0.8), (18, 1.2)])
def test_the_edges_of_the_band_are_inside(hits, ratio):
    found = comparison(audit(**selected(a=(15, 20), b=(hits, 20))))
    assert (found.ratio.value, found.within_band) == (ratio, True)


def test_one_selected_row_is_far_from_certain():
    rate = group(audit(**selected(a=(1, 3), b=(1, 1))), "b").rates.selection_rate
    assert triple(rate) == pytest.approx((1, 0.2065, 1), abs=1e-4)


def test_six_equal_groups_all_include_parity():
    report = audit(**selected(**dict.fromkeys("abcdef", (10, 20))))
    comparisons = report.attributes[0].comparisons
    assert len(comparisons) == 5
    assert all(c.ratio.low < 1 < c.ratio.high for c in comparisons)
    assert all(c.difference.low < 0 < c.difference.high for c in comparisons)


@pytest.mark.parametrize("empty", ["", None, "  "])
def test_a_row_without_a_group_belongs_to_none(empty):
    report = audit(p=[1, 0, 1, 0, 0], g=[*AABB, empty])
    assert comparison(report).ratio.value == 1
    assert (report.attributes[0].unknown_rows, report.overall.rows) == (1, 5)


def test_opposite_gaps_do_not_cancel():
    found = comparison(audit(y=[1, 0, 1, 0], p=[1, 0, 0, 1], g=AABB), "equalized_odds")
    assert [component.difference.value for component in found.components] == [-1, 1]
    assert found.within_band is False


@pytest.mark.parametrize("empty", ["", None, "NA", "n/a", "NaN", "null", float("nan")])
def test_a_row_without_a_label_counts_for_parity(empty):
    report = audit(y=[1, 0, 1, empty], p=[1, 0, 1, 1], g=AABB)
    assert (report.rows.used, report.rows.unlabeled) == (4, 1)
    assert group(report, "b").rates.selection_rate.value == 1
    assert group(report, "b").counts.model_dump() == {"tp": 1, "fp": 0, "tn": 0, "fn": 0}


def test_an_absent_reference_is_refused():
    with pytest.raises(InputError, match=r"'c' is no group.*'a', 'b'"):
        audit({"reference": {"g": "c"}}, p=[1, 0, 1, 0], g=AABB)


def test_a_single_group_is_refused():
    with pytest.raises(InputError, match="only the group 'a'"):
        audit(p=[1, 0], g=["a", "a"])


def test_weights_make_a_weighted_mean():
    report = audit(p=[1, 0, 1, 0], w=[3, 1, 1, 1], g=AABB)
    assert group(report, "a").rates.selection_rate.value == pytest.approx(0.75)


@pytest.mark.parametrize(("weight", "said"), [(-1, "the weight -1"), (None, "no weight")])
def test_a_bad_weight_is_refused(weight, said):
    with pytest.raises(InputError, match=f"'w' holds {said} at row 2"):
        audit(p=[1, 0, 1, 0], w=[3, weight, 1, 1], g=AABB)


def test_exact_ages_are_refused():
    with pytest.raises(InputError, match="`bins`"):
        audit(p=[1, 0] * 30, g=list(range(18, 78)))


def test_an_empty_cell_of_an_intersection_blocks_no_verdict():
    sex, race = ["f", "m", "m"] * 2000, ["x", "x", "y"] * 2000
    spec = {"sensitive": ["sex", "race"], "intersections": True}
    report = audit(spec, p=[1, 0] * 3000, sex=sex, race=race)
    assert group(report, "f × y", attribute=2).rows == 0
    assert not comparison(report, name="f × y", attribute=2).deciding
    assert report.verdict == "fair"


def test_every_criterion_matches_a_hand_calculation():
    report = from_counts(a=(40, 10, 40, 10), b=(15, 15, 45, 5))
    expected = {
        "statistical_parity": [(30 / 80) / (50 / 100)],
        "equal_opportunity": [0.75 / 0.8],
        "equalized_odds": [0.75 / 0.8, 0.25 / 0.2],
        "equal_accuracy": [0.75 / 0.8],
        "balanced_accuracy_equality": [0.75 / 0.8],
        "conditional_use_accuracy_equality": [0.5 / 0.8, 0.9 / 0.8],
        "treatment_equality": [(5 / 15) / (10 / 10)],
        "error_balance_equality": [(0.25 / 0.25) / (0.2 / 0.2)],
    }
    for criterion, ratios in expected.items():
        assert [c.ratio.value for c in comparison(report, criterion).components] == pytest.approx(
            ratios
        )
    disincentives = comparison(report, "equalizing_disincentives")
    assert (disincentives.judged_on, disincentives.band) == ("difference", [-0.1, 0.1])
    assert (disincentives.difference.value, disincentives.within_band) == (-0.1, True)
