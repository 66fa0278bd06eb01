"""The arms that aim at the criterion itself."""

import numpy as np
import polars as pl
import pytest
from sklearn import metrics

from benchmarks.study_simulation import cohort
from paritywatch.fairness.metrics.criteria import CRITERIA
from paritywatch.studies.arms import fairness_penalty
from tests.studies.cohorts import GIVEN, PEOPLE, findings, plan, study, where

BIASED = cohort(5, 15_000, 1, bias=1).with_columns(
    split=pl.col("person").mod(5).replace_strict({0: "test", 1: "valid"}, default="train")
)
UNEVEN = BIASED.filter((pl.col("sex") == "m") | (pl.col("ill") == 0) | (pl.col("person") % 9 == 0))
"""Far fewer of its women are ill than of its men."""
SPEC = {
    "protocol": GIVEN,
    "features": ["symptom", "sleep", "sex"],
    "training": {"epochs": 10, "batch_size": 256, "learning_rate": 0.02},
}
THIRD_GROUP = where(pl.col("person") % 3 == 1, pl.lit("x"), "sex")


def compared_by(criterion, labels, decisions):
    """The criterion's rates, or what rises with them, by hand."""
    tn, fp, fn, tp = metrics.confusion_matrix(labels, decisions).ravel()
    tpr, fpr = tp / (tp + fn), fp / (fp + tn)
    return {
        "statistical_parity": [np.mean(decisions)],
        "equal_opportunity": [tpr],
        "equalized_odds": [tpr, fpr],
        "equal_accuracy": [np.mean(labels == decisions)],
        "balanced_accuracy_equality": [(tpr + 1 - fpr) / 2],
        "conditional_use_accuracy_equality": [tp / (tp + fp), tn / (tn + fn)],
        "treatment_equality": [fn / (fn + fp)],
        "error_balance_equality": [fpr / (1 - tpr)],
        "equalizing_disincentives": [1 + tpr - fpr],
        "predictive_parity": [tp / (tp + fp)],
        "predictive_equality": [fpr],
        "false_negative_rate_parity": [1 - tpr],
        "false_discovery_rate_parity": [fp / (tp + fp)],
        "false_omission_rate_parity": [fn / (tn + fn)],
    }[criterion]


@pytest.mark.parametrize(
    "criterion",
    [name for name, each in CRITERIA.items() if not (each.needs_scores or each.needs_regression)],
)
def test_the_penalized_gaps_are_the_log_ratios_of_the_criterions_rates(criterion, monkeypatch):
    monkeypatch.setattr(fairness_penalty, "FLOOR", 0)
    table = PEOPLE.with_columns(THIRD_GROUP, decided=(pl.col("symptom") > 0.4).cast(int))
    planned = plan(table, reference={"sex": "m"}, criterion=criterion)
    constraint, cells = (
        planned.constraint(planned.spec.arms[0]),
        planned.cohort.cells(np.arange(360)),
    )
    described = fairness_penalty.describe_gaps(constraint, cells, strength=1)
    selection = table.group_by("sex", "ill").agg(pl.mean("decided")).sort("sex", "ill")["decided"]
    groups = [table.filter(sex=sex)["ill", "decided"].to_numpy().T for sex in "fmx"]
    logs = np.log([compared_by(criterion, *group) for group in groups])
    found = described.signs @ np.log(described.terms @ [1, *selection])
    assert found == pytest.approx((logs - logs[1]).T.ravel())


@pytest.mark.parametrize("criterion", ["statistical_parity", "equal_opportunity", "equalized_odds"])
def test_even_the_strongest_penalty_buys_parity_with_little_accuracy(criterion):
    arms = [{"kind": "fairness_penalty", "strengths": [1000, 0.03]}]
    baseline, arm = study(UNEVEN, **SPEC, criterion=criterion, arms=arms).report.arms
    none, weak, strong = arm.trade_off
    distances = [abs(np.log(point.headline.value)) for point in arm.trade_off]
    assert (none.strength, weak.strength, strong.strength) == (0, 0.03, 1000)
    assert none.accuracy == pytest.approx(baseline.audit.overall.rates.accuracy.value)
    assert none.net_benefit == pytest.approx(baseline.net_benefit.value)
    assert distances[2] < distances[0] / 2
    assert strong.accuracy > none.accuracy - 0.05
    assert sum(point.folds for point in arm.trade_off) == 1


@pytest.mark.parametrize("kind", ["fairness_penalty", "group_thresholds"])
def test_a_tuned_arm_brings_three_groups_into_the_band(kind):
    third = UNEVEN.with_columns(where(pl.col("person") % 4 == 1, pl.lit("x"), "sex"))
    table = third.filter(
        (pl.col("sex") != "x") | (pl.col("ill") == 1) | (pl.col("person") % 8 == 1)
    )
    report = study(table, **SPEC, arms=[{"kind": kind}], criterion="statistical_parity").report
    ratios = [
        [
            c.ratio.value
            for c in arm.audit.attributes[0].comparisons
            if c.criterion == report.criterion
        ]
        for arm in report.arms
    ]
    assert ratios[0][0] < 0.6 < 1.2 < ratios[0][1]
    assert ratios[1] == pytest.approx([1, 1], abs=0.2)
    assert report.recommended == kind


def test_group_thresholds_keep_a_floor_on_sensitivity():
    arms = [{"kind": "group_thresholds", "min_sensitivity": 0.95}]
    baseline, floored = study(BIASED, **SPEC, arms=arms).report.arms
    assert baseline.mean.recall < 0.8
    assert min(g.rates.true_positive_rate.value for g in floored.audit.attributes[0].groups) > 0.9


def test_a_penalty_too_weak_for_the_target_says_so():
    arms = [{"kind": "fairness_penalty", "strengths": [1e-4]}]
    outcome = study(BIASED, **SPEC | {"features": ["symptom"]}, arms=arms)
    assert (
        "fairness_penalty could not bring equal opportunity" in findings(outcome)["target_missed"]
    )
    assert outcome.report.arms[1].within_band is False


def test_a_target_of_exact_parity_takes_the_nearest_strength_and_says_that_it_missed():
    arms = [{"kind": "fairness_penalty", "strengths": [0.03, 3]}]
    outcome = study(UNEVEN, **SPEC, criterion="statistical_parity", arms=arms, target=[1, 1])
    baseline, arm = outcome.report.arms
    nearest = min(arm.trade_off, key=lambda point: abs(np.log(point.headline.value)))
    assert (nearest.strength, nearest.folds) == (3, 1)
    assert (baseline.within_band, arm.within_band) == (False, True)
    assert arm.mean.accuracy > baseline.mean.accuracy - 0.05
    assert "took what came nearest" in findings(outcome)["target_missed"]
