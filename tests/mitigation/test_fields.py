"""A budget, and the fields of an audit that change what a mitigation does."""

from dataclasses import replace

import numpy as np
import polars as pl
import pytest

import paritywatch
from benchmarks.mitigation_cohorts import Cohort
from paritywatch.mitigation import Policy
from tests.mitigation.lookup import by_code, candidate

COHORT = Cohort((2000, 1200, 800), (0, 0.9, 0.7), 0.3, "class-weighted")
ROWS = COHORT.draw(np.random.default_rng(0))
SPEC = {"label": "label", "score": "score", "sensitive": ["group"], "repeats": 1, "folds": 3}


def mitigated(rows=ROWS, **keywords):
    return paritywatch.mitigate(rows, **SPEC | keywords)


def decisions(report, rows=ROWS):
    return {c.name: np.array(c.policy.decide(rows).decisions) for c in report.candidates}


@pytest.mark.parametrize(
    ("keywords", "most"),
    [({"budget": 0.1}, 400), ({"budget": 1300}, 1300), ({"top": 0.25}, 1000), ({"top": 333}, 333)],
)
def test_no_policy_exceeds_the_budget_with_tied_scores_and_unknown_groups(keywords, most):
    known = pl.when(pl.int_range(pl.len()) % 20 > 0).then("group")
    rows = ROWS.with_columns(pl.col("score").round(2), group=known)
    report = mitigated(rows, **keywords)
    assert report.recommended != "none"
    for name, decided in decisions(report, rows).items():
        use = candidate(report, name).budget
        assert decided.sum() == use.used <= use.limit == most
        assert use.low < use.used < use.high
    assert f"of the {most:,} positive decisions that the budget allows" in report.reason
    assert ("model_over_budget" in by_code(report.findings)) == (most == 400)


def test_a_model_over_the_budget_is_not_simply_left_as_it_is():
    report = mitigated(budget=0.1, band=[0.01, 100])
    assert report.recommended == "none"
    assert "To keep the budget, use the policy `none`" in report.reason


def test_top_is_used_up_unless_a_cost_says_that_it_is_not_worth_it():
    filled, frugal = (mitigated(top=0.35, miss_cost=cost) for cost in (None, 0.6))
    assert candidate(filled).budget.used > 1350 > 1200 > candidate(frugal).budget.used


@pytest.mark.parametrize("extra", [{}, {"subject": "id", "unit": "subject"}])
def test_a_share_is_of_the_sampling_weights(extra):
    weights = np.random.default_rng(1).uniform(1, 3, len(ROWS)) * np.where(
        ROWS["group"] == "b", 2, 1
    )
    rows = ROWS.with_columns(w=weights, id=pl.int_range(pl.len()).sqrt().mul(20).cast(int))
    decided = decisions(mitigated(rows, weight="w", top=0.2, **extra), rows)
    shares = [np.average(each, weights=weights) for each in decided.values()]
    assert 0.195 < shares[-1] <= max(shares) <= 0.2


def test_a_tau_that_exceeds_the_budget_is_skipped_with_the_cause():
    assert "than the budget allows" in mitigated(top=0.3, tau=0.6).skipped[0].reason


def test_low_scores_as_positive_give_the_mirrored_policies():
    mirrored = ROWS.with_columns(score=1 - pl.col("score"))
    report = mitigated(mirrored, lower_is_positive=True)
    expected = decisions(mitigated())
    assert [each.name for each in report.candidates] == list(expected)
    for each in report.candidates:
        stored = Policy.from_json(each.policy.model_dump_json())
        assert stored.decide(mirrored).decisions == expected[each.name].tolist()


def test_a_punitive_decision_is_not_made_more_often_for_the_group_that_suffers_most():
    def most_flagged(effect):
        report = mitigated(criterion="statistical_parity", effect=effect, miss_cost=9)
        groups = candidate(report).change.attributes[0].groups
        assert ("Of those without the outcome" in report.reason) == (effect == "punitive")
        return groups[0].rates.selection_rate.difference.value

    assert most_flagged("punitive") < 0 < most_flagged("assistive")


def test_a_negligible_gap_is_left_alone():
    report = mitigated(negligible=0.5)
    assert (report.recommended, candidate(report).within_band) == ("none", True)
    assert "`negligible`" in report.reason


def test_a_group_under_min_subjects_keeps_the_references_threshold_and_is_named():
    report = mitigated(min_subjects=1000)
    a, b, c = (group.threshold for group in candidate(report).policy.groups)
    assert b < a == c
    assert "leaves out 'c', with under 1,000 subjects" in report.reason


def test_a_table_of_events_gives_the_policies_of_a_full_one():
    events = ROWS.with_columns(label=pl.when("label").then(True))
    reports = mitigated(events, unlabeled="negative"), mitigated()
    assert [c.policy for c in reports[0].candidates] == [c.policy for c in reports[1].candidates]


def test_labels_that_follow_the_decision_are_corrected_for():
    cohort, rng = replace(COHORT, sizes=(20_000, 20_000), shifts=(0, 0.9)), np.random.default_rng(0)
    full = cohort.draw(rng)
    checked = (full["score"] >= 0.5) | pl.Series(rng.random(len(full)) < 0.2)
    report = mitigated(full.with_columns(label=pl.when(checked).then("label")))
    true, chosen = cohort.sensitivities(candidate(report).policy), candidate(report)
    audited = [g.rates.true_positive_rate.value for g in chosen.audit.attributes[0].groups]
    assert true[1] / true[0] > 0.85
    assert audited == pytest.approx(true, abs=0.05)
    reached = 20_000 * 0.3 * (true - cohort.sensitivities())
    assert [each.true_cases for each in chosen.impact] == pytest.approx(reached, abs=250)


def test_labels_for_positive_decisions_alone_fit_nothing():
    report = mitigated(ROWS.with_columns(label=pl.when(pl.col("score") >= 0.5).then("label")))
    assert (report.recommended, report.miss_cost) == ("none", None)
    assert "cannot be judged" in report.reason


def test_a_verdict_on_scores_is_the_same_for_every_candidate():
    report = mitigated(criteria=["auc_parity"])
    ratios = {
        next(c.ratio.value for c in each.audit.attributes[0].comparisons if c.rate == "auc")
        for each in report.candidates
    }
    assert len(ratios) == 1
    assert None not in ratios
