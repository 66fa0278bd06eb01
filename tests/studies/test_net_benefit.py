"""Arms are tuned and compared for net benefit, within a budget and without leveling down."""

import numpy as np
import polars as pl
import pytest

from paritywatch.fairness.metrics.counts import Counts
from paritywatch.mitigation import Constraint
from paritywatch.studies import load_model
from paritywatch.studies.results.objective import choose_model
from tests.studies.cohorts import GIVEN, study, where

SPEC = {
    "subject": None,
    "protocol": GIVEN,
    "training": {"epochs": 8, "batch_size": 512, "learning_rate": 0.1},
    "arms": [{"kind": "group_thresholds"}],
    "seeds": [1],
    "checks": [],
}


def screening(rows=30_000, prevalence=0.05, shift=0.7, separation=(1.6, 1.6)):
    """Women's symptom reads `shift` too low. The `separation` is of women's classes, and men's."""
    random = np.random.default_rng(0)
    female, ill = random.random(rows) < 0.4, random.random(rows) < prevalence
    symptom = np.where(female, *separation) * ill - shift * female + random.normal(size=rows)
    split = np.resize(["train", "valid", "test"], rows)
    return pl.DataFrame(
        {"sex": np.where(female, "f", "m"), "ill": 1 * ill, "symptom": symptom, "split": split}
    )


SCREENING = screening()


def sensitivities(result, arm):
    ill = result.predictions.frame.filter(ill=1)
    return np.array([ill.filter(sex=sex)[f"{arm}_prediction"].mean() for sex in "fm"])


def net_benefit(frame, arm, cost):
    selected = frame.filter(pl.col(f"{arm}_prediction") == 1)["ill"]
    return 1000 * (selected.sum() - (1 - selected).sum() / cost) / len(frame)


@pytest.fixture(scope="module")
def screened():
    return study(SCREENING, **SPEC, threshold=0.05)


def test_a_screening_model_is_made_fair_without_giving_up_its_cases(screened):
    before, after = (sensitivities(screened, arm) for arm in ("baseline", "group_thresholds"))
    assert screened.report.recommended == "group_thresholds"
    assert screened.report.miss_cost == pytest.approx(0.95 / 0.05, rel=0.3)
    assert before[0] + 0.05 < after[0] > 0.8 * after[1]
    assert after.min() > 0.6


def test_net_benefit_and_the_reason_count_the_held_out_rows(screened):
    report, frame = screened.report, screened.predictions.frame
    before, after = (net_benefit(frame, arm.name, report.miss_cost) for arm in report.arms)
    arm = report.arms[1]
    assert (arm.net_benefit.value, arm.net_benefit_change.value) == pytest.approx(
        (after, after - before)
    )
    gained = pl.col("group_thresholds_prediction") - pl.col("baseline_prediction")
    women = frame.filter(sex="f", ill=1).select(gained.sum()).item()
    assert {each.group: each.true_cases for each in arm.impact}["f"] == women
    assert f"{women} more in 'f'" in report.reason
    assert f"({frame['group_thresholds_prediction'].sum():,} in place of" in report.reason


def test_a_dearer_miss_reaches_more_cases(screened):
    dearer = study(SCREENING, **SPEC, threshold=0.05, miss_cost=100)
    assert dearer.report.miss_cost == 100
    found = (sensitivities(each, "group_thresholds") for each in (dearer, screened))
    assert (np.subtract(*found) > 0.1).all()


def test_no_test_label_moves_a_threshold_though_the_cost_is_estimated(screened):
    flipped = SCREENING.with_columns(where(pl.col("split") == "test", 1 - pl.col("ill"), "ill"))
    assert study(flipped, **SPEC, threshold=0.05).models == screened.models


@pytest.mark.parametrize("unit", ["row", "subject"])
def test_thresholds_are_searched_within_top_and_use_it(unit):
    table = SCREENING.with_columns(
        person=pl.struct("split", pl.row_index().sqrt() * 40 // 1).hash()
    )
    fields = SPEC | {"subject": "person", "unit": unit, "criterion": "statistical_parity"}
    result = study(table, **fields, top=0.1)
    arm, frame = result.report.arms[1], result.predictions.frame
    assert (result.report.recommended, arm.within_band) == ("group_thresholds", True)
    assert 900 < arm.budget.used == frame["group_thresholds_prediction"].sum() <= 1000
    assert f"{arm.budget.used:,} of the 1,000 positive decisions" in result.report.reason


def test_where_only_leveling_down_gives_parity_nothing_is_recommended():
    table = screening(prevalence=0.3, shift=0, separation=(0.7, 3))
    result = study(table, **SPEC, criterion="equal_accuracy")
    assert result.report.recommended == "baseline"
    assert "Only leveling down reaches the band" in result.report.reason


def test_a_group_that_is_not_shown_to_differ_keeps_the_references_threshold():
    few = (pl.col("sex") == "m") & (pl.row_index() % 50 == 0)
    result = study(SCREENING.with_columns(where(few, pl.lit("x"), "sex")), **SPEC, threshold=0.05)
    policy = load_model(result.models["group_thresholds"]).card.policy
    women, men, others = (group.threshold for group in policy.groups)
    assert women < men == others


def two_groups(fp, tp):
    """Each has 100 negatives and 100 positives, and no row's group is unknown."""
    fp, tp, size = np.array([[0, *fp], [0, *tp], [0, 100, 100]], float)
    return Counts(0 * fp, 0 * fp, size - fp, fp, size - tp, tp)


BIASED = two_groups([10, 10], [90, 50])


@pytest.mark.parametrize(("miss_cost", "best"), [(1, 1), (10, 2), (np.inf, 2)])
def test_the_strength_with_most_net_benefit_is_chosen(miss_cost, best):
    models = [BIASED, two_groups([10, 10], [70, 70]), two_groups([40, 40], [90, 90])]
    goal = Constraint("equal_opportunity", 0, miss_cost=miss_cost)
    assert choose_model(models, goal, "mf") == (best, True)


@pytest.mark.parametrize(
    "fair",
    [two_groups([98, 98], [100, 100]), two_groups([1, 1], [45, 45])],
    ids=["selects nearly everyone", "levels down"],
)
def test_a_strength_that_buys_parity_with_harm_is_passed_over(fair):
    models = [BIASED, fair, two_groups([10, 10], [88, 60])]
    assert choose_model(models, Constraint("equal_opportunity", 0), "mf") == (2, False)
