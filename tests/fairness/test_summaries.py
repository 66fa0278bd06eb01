"""Who is served worst, how sure that is, and what would settle the rest."""

import numpy as np
import pytest

import paritywatch
from paritywatch.stats.multiplicity import holm
from tests.fairness.reading import (
    COMPAS,
    audit,
    comparison,
    findings,
    from_counts,
    group,
    screening,
    sentences,
)

CHILDREN = {"adults": (300, 600, 8400, 700), "children": (0, 0, 158, 2)}
PARITY = {"label": None}


def selecting(selected, rows):
    return (selected, 0, rows - selected, 0)


def test_large_groups_have_verdicts_of_their_own_beside_a_tiny_one():
    rows = screening(0, 100_000, (0.6, 0.18, 0.13, 0.08, 0.007, 0.003))
    report = audit({"threshold": 0.3}, **rows)
    verdicts = [each.verdict for each in report.attributes[0].groups]
    assert (report.verdict, verdicts[:4], verdicts[5]) == (
        "inconclusive",
        [None, "fair", "fair", "fair"],
        "inconclusive",
    )
    assert report.attributes[0].settled_share == pytest.approx(0.99, abs=0.008)
    assert "meets the criteria for 'b', 'c'" in report.summary
    assert "settled for the groups of 99" in report.summary


@pytest.mark.parametrize(
    ("effect", "worst", "certain"),
    [(None, "children", True), ("assistive", "children", False), ("punitive", "adults", True)],
)
def test_the_worst_served_follows_the_effect(effect, worst, certain):
    first = from_counts({"effect": effect}, **CHILDREN).worst_served[0]
    assert (first.group, first.certain) == (worst, certain)


def test_the_worst_served_is_ranked_by_what_is_certain_and_sized_in_people():
    groups = {"a": selecting(5000, 10_000), "b": selecting(1500, 5000), "c": selecting(0, 4)}
    first, second = from_counts(PARITY | {"effect": "assistive"}, **groups).worst_served
    assert (first.group, first.shortfall.value, first.verdict) == ("b", 1000, "unfair")
    assert (second.group, second.shortfall.value, second.certain) == ("c", 2, False)


def test_a_shortfall_counts_people_and_not_their_rows():
    who = np.arange(2000).repeat(5)
    p = np.where(who < 1000, who % 2 == 0, who % 5 == 0)
    (worst,) = audit(who=who, g=np.where(who < 1000, "a", "b"), p=p).worst_served
    assert worst.shortfall.value == 300


def test_the_headline_is_the_component_that_gave_the_verdict():
    found = comparison(from_counts(**CHILDREN), "equalized_odds")
    assert [part.verdict for part in found.components] == ["inconclusive", "unfair"]
    assert (found.rate, found.ratio) == ("false_positive_rate", found.components[1].ratio)


def test_compas_keeps_its_caucasian_gap_through_the_correction(compas):
    report = paritywatch.audit(compas, **COMPAS, sensitive=["race", "sex"])
    assert comparison(report, "equal_opportunity", "Caucasian").survives_correction
    assert group(report, "Caucasian").verdict == "unfair"
    assert len(sentences(report)) <= 5


def test_a_summary_with_everything_to_say_still_has_five_sentences():
    rows = screening(1, 20_000, (0.6, 0.3, 0.0995, 0.0005))
    rows |= {"old": rows["s"], "s": rows["s"] * np.where(rows["g"] == "b", 0.4, 1)}
    checked = (rows["s"] >= 0.2) | (np.arange(20_000) % 3 == 0)
    rows["y"] = np.where(checked, rows["y"], np.nan)
    report = audit({"threshold": 0.2, "baseline_score": "old", "min_subjects": 50}, **rows)
    assert {"labels_depend_on_decision", "calibration_gap"} <= set(findings(report))
    assert len(sentences(report)) == 5
    assert all(words in report.summary for words in ("served worst", "Compared with", "settled"))


@pytest.mark.parametrize(
    ("p_values", "rejected"),
    [([0.001, 0.015, 0.024, 0.026], 3), ([0.013, 0.014, 0.015, 0.016], 0), ([0.01] * 4, 4)],
)
def test_holm_steps_down_but_never_past_half_of_alpha(p_values, rejected):
    tests = [lambda confidence, p=p: p <= (1 - confidence) / 2 for p in p_values]
    assert sum(test(holm(tests, 0.05, 4)) for test in tests) == rejected


def test_the_subjects_needed_hardly_move_when_five_people_are_dropped(depresjon):
    people, needed = depresjon["subject"].unique().sort(), []
    for seed in range(12):
        kept = depresjon.filter(depresjon["subject"].is_in(people.sample(50, seed=seed).implode()))
        report = paritywatch.audit(
            kept, label="depressed", score="score", sensitive="gender", subject="subject"
        )
        needed.append(comparison(report, "equal_opportunity").subjects_needed)
    assert max(needed) < 2.5 * min(needed)


def test_the_size_for_the_easiest_rate_is_not_given_as_if_it_settled_the_audit(depresjon):
    report = paritywatch.audit(
        depresjon, label="depressed", score="score", sensitive="gender", subject="subject"
    )
    sizes = [c.power.subjects_each for c in report.attributes[0].comparisons if c.deciding]
    assert 5 * min(sizes) < max(sizes)
    assert comparison(report, "equalized_odds").power.rate == "false_positive_rate"
    assert f"the false positive rate would need {max(sizes):,} in each group" in report.summary


def share_of_runs(verdict, rates, rows):
    """Simulate audits of two groups, and return how often they reach a verdict."""
    draws = np.random.default_rng(0).binomial(rows, rates, (150, 2))
    spec = PARITY | {"reference": {"g": "a"}}
    reports = (from_counts(spec, a=selecting(a, rows), b=selecting(b, rows)) for a, b in draws)
    return np.mean([report.verdict == verdict for report in reports])


@pytest.mark.parametrize(("ratio", "verdict"), [(1, "fair"), (0.5, "unfair")])
def test_the_planned_size_has_the_power_that_it_promises(ratio, verdict):
    spec = PARITY | {"planned_ratio": ratio}
    found = comparison(from_counts(spec, a=selecting(16, 40), b=selecting(16, 40)))
    each = found.power.subjects_each
    assert found.subjects_needed == 2 * each
    assert f"{each:,} subjects in each group" in found.reason
    assert 0.73 < share_of_runs(verdict, [0.4, 0.4 * ratio], each) < 0.93


def test_the_detectable_ratios_are_detected_as_often_as_promised():
    power = comparison(from_counts(PARITY, a=selecting(60, 150), b=selecting(60, 150))).power
    for ratio in (power.detectable_below, power.detectable_above):
        assert 0.73 < share_of_runs("unfair", [0.4, 0.4 * ratio], 150) < 0.93


def test_a_large_sample_at_the_edge_of_the_band_is_not_told_to_grow():
    found = comparison(from_counts(PARITY, a=selecting(5000, 10_000), b=selecting(4000, 10_000)))
    assert (found.verdict, found.subjects_needed) == ("inconclusive", None)
    assert "may lie near the edge of the band" in found.reason


def test_a_shortfall_counts_everyone_who_has_the_outcome_at_some_visit():
    # Each of 1,000 people in a group is ill at one visit of ten. In a 100 are missed, and in b 500.
    who, y = np.arange(2000).repeat(10), np.tile(np.arange(10) == 0, 2000)
    p = y & np.where(who < 1000, who >= 100, who >= 1500)
    report = audit({"effect": "assistive"}, who=who, g=np.where(who < 1000, "a", "b"), y=y, p=p)
    assert report.worst_served[0].shortfall.value == 400


def test_a_shortfall_leaves_out_those_who_are_compared_with_nobody():
    g = np.repeat(["a", "b", "b"], [1000, 100, 900])
    p = np.concatenate([np.arange(1000) < 800, np.arange(100) < 50, np.ones(900, bool)])
    site = np.repeat(["shared", "alone"], [1100, 900])
    (worst,) = audit({"strata": ["site"]}, g=g, p=p, site=site).worst_served
    assert (worst.group, worst.shortfall.value) == ("b", 30)


def test_the_power_names_its_rate_if_the_sentence_before_is_about_another():
    rows = screening(0, 6000)
    rows["s"] = np.where(rows["g"] == "a", rows["s"] / 4, rows["s"])
    rows["p"] = np.arange(6000) < 100
    *_, worst, power, _ = sentences(audit({"effect": "assistive"}, **rows))
    assert "at equal score" in worst
    assert power.startswith("For the true positive rate, the sample of")


def test_a_sure_gap_behind_a_tiny_most_favored_group_is_not_called_chance(compas):
    spec = {"effect": "punitive", "compare": "most_favored", "intersections": True}
    summary = paritywatch.audit(compas, **COMPAS, sensitive=["race", "sex"], **spec).summary
    assert "'African-American' (race) is served worst" in summary
    assert summary.startswith("The model is unfair by predictive equality.")
    assert "chance" not in summary


def test_two_rates_of_zero_are_no_sign_of_a_gap():
    summary = from_counts(a=(4000, 0, 9000, 1000), b=(4000, 0, 9000, 1000)).summary
    assert "one comparison has no ratio, in g: the false positive rate is 0%" in summary
