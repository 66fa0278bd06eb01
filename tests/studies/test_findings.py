"""Awkward data gives a message and a whole report."""

import numpy as np
import polars as pl
import pytest

from benchmarks.study_runs import ALL_ARMS
from paritywatch.errors import InputError
from paritywatch.shard_format import TrainingError
from paritywatch.studies import StudyReport
from tests.studies.cohorts import BASELINE, GIVEN, PEOPLE, SPLIT, findings, plan, study, where

ROW, ILL, WOMAN = pl.row_index(), pl.col("ill") == 1, pl.col("sex") == "f"


def test_a_sound_study_has_no_findings():
    assert findings(study()) == {}


@pytest.mark.parametrize(
    ("change", "code", "message"),
    [
        (pl.lit(0.1).alias("x"), "constant_feature", "alike in 'x'"),
        (pl.lit(None).alias("x"), "constant_feature", "alike in 'x'"),
        (where(WOMAN, 0, "ill"), "group_lacks_class", "no positive row of 'f'"),
        (where(~WOMAN, 1, "ill"), "group_lacks_class", "no negative row of 'm'"),
        (where(ROW == 0, pl.lit("x"), "sex"), "group_lacks_class", "row of 'x'"),
        (where(ROW < 30, None, "sex"), "unknown_group", "30 of 360 training rows"),
        (where(ROW < 30, None, "ill"), "unlabeled_rows", "30 rows have no label"),
        (where(ROW < 30, None, "sleep"), "missing_features", "no value in 'sleep'"),
        (ROW.alias("x"), "feature_counts_rows", "'x' just number the rows"),
        (pl.when(ILL).then("sleep").alias("x"), "feature_gives_label", "off 'x' alone"),
        ((ILL * 9 + ROW % 3).alias("x"), "feature_gives_label", "off 'x' alone"),
        (pl.format("{} {}a", ILL, ROW % 2).alias("x"), "feature_gives_label", "off 'x' alone"),
        ((ROW % 2).alias("ill"), "no_skill", "no better than chance"),
    ],
)
def test_awkward_data_is_named_and_every_arm_still_reports(change, code, message):
    outcome = study(PEOPLE.with_columns(change), arms=ALL_ARMS, seeds=[1])
    assert message in findings(outcome)[code]
    # The report's types refuse NaN, which JSON would turn into null.
    assert StudyReport.model_validate(outcome.report.model_dump()).arms == outcome.report.arms
    assert outcome.predictions.frame.select(pl.col("^.*_score$").is_finite().all()).row(0) == (
        True,
    ) * len(ALL_ARMS)


def test_a_constant_feature_changes_nothing():
    with_it, without = study(PEOPLE.with_columns(x=7)), study()
    assert with_it.predictions.frame.equals(without.predictions.frame)


def test_a_rate_without_a_denominator_is_null_in_the_table():
    mean = study(PEOPLE.with_columns(where(WOMAN, 0, "ill"))).report.arms[0].mean
    assert (mean.equal_opportunity, mean.equalized_odds) == (None, None)
    assert mean.statistical_parity > 0


def test_test_rows_of_one_class_give_null_where_it_is_needed():
    table = SPLIT.with_columns(where(pl.col("split") == "test", 0, "ill"))
    report = study(table, protocol=GIVEN, arms=ALL_ARMS).report
    assert (report.recommended, report.arms[0].mean.recall) == ("baseline", None)


def test_a_wild_value_in_a_held_out_row_saturates_its_score():
    table = SPLIT.with_columns(where(ROW == 0, 1e300, "symptom"))
    assert study(table, protocol=GIVEN).predictions.frame["baseline_score"][0] == 1


def test_an_unnamed_subject_column_is_warned_of():
    assert "Name that column as `subject`" in findings(study(subject=None))["subject_unnamed"]


def test_a_loss_that_diverges_names_the_setting_to_lower():
    with pytest.raises(
        TrainingError, match=r"diverged at a learning rate of 1000 .*Lower training"
    ):
        study(training={"epochs": 2, "learning_rate": 1000})


def test_a_grid_passes_over_settings_that_diverge():
    outcome = study(arms=BASELINE, grid={"learning_rate": [1000, 0.08]})
    wild, tame = outcome.report.grid
    assert (wild.loss, wild.folds, tame.folds, tame.stored) == (None, 0, 3, True)
    assert "learning rates of 1000" in findings(outcome)["diverged"]


def test_a_grid_that_diverges_everywhere_is_refused():
    with pytest.raises(InputError, match=r"Add a lower value to grid\.learning_rate"):
        study(arms=BASELINE, grid={"learning_rate": [1000, 5000]})


@pytest.mark.parametrize("stray", ["2", "0.5"])
def test_a_third_label_is_refused_with_advice_that_a_study_can_follow(stray):
    table = PEOPLE.with_columns(where(ROW == 4, pl.lit(stray), "ill"))
    with pytest.raises(InputError, match=f"'{stray}' at row 5.*label has two values") as refusal:
        plan(table)
    assert not [name for name in ("`classes`", "`score`", "`task") if name in str(refusal.value)]


@pytest.mark.parametrize(
    ("sites", "given", "reference", "undefined"),
    [
        (["b", "b", "c"], {}, "b", False),
        (["b", "b", "c"], {"SITE": "c"}, "c", False),
        (["b", "b", "c"], {"site": "a"}, "a", True),
        (["b", "b", "b"], {}, "b", True),
        ([None, None, None], {}, None, True),
    ],
)
def test_a_later_sensitive_column_need_not_have_its_training_groups_among_the_test_rows(
    sites, given, reference, undefined
):
    tested = pl.Series(sites * 120, dtype=pl.String)
    trained = pl.when(ROW < 30).then(pl.lit("b")).otherwise(pl.lit("a"))
    table = SPLIT.with_columns(
        site=pl.when(pl.col("split") == "test").then(tested).otherwise(trained)
    )
    report = study(table, protocol=GIVEN, sensitive=["sex", "site"], reference=given).report
    sex, site = report.arms[0].audit.attributes
    assert (sex.reference, site.reference) == ("m", reference)
    assert all(each.verdict == "undefined" for each in site.comparisons) == undefined
    alone = study(SPLIT, protocol=GIVEN).report
    assert [arm.mean for arm in report.arms] == [arm.mean for arm in alone.arms]
    assert report.recommended == alone.recommended


def test_a_baseline_that_is_left_alone_is_not_presented_as_fair():
    """The groups' errors are equal, and one has the outcome three times as often."""
    rng, size = np.random.default_rng(0), 4000
    women = np.arange(size) < 1500
    ill = rng.random(size) < np.where(women, 0.2, 0.6)
    table = {"sex": np.where(women, "f", "m"), "ill": ill, "x": rng.normal(4 * ill)}
    report = study(pl.DataFrame(table), subject=None, arms=BASELINE, checks=[]).report
    assert report.reason.startswith("Leave the model as it is: equal opportunity is already within")
    assert "The decisions remain unfair by statistical parity in sex" in report.reason
    assert "<h1>No change from the baseline is recommended</h1>" in report.to_html()
