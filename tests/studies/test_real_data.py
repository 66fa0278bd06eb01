"""The presets on the archives as published, and a study of the Adult census."""

import polars as pl
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import f1_score
from sklearn.model_selection import LeaveOneGroupOut, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from benchmarks.study_runs import run_study
from paritywatch.readers import read_table


def test_depresjon_gives_the_papers_four_arms_at_about_its_accuracy(real_data):
    report = run_study(read_table(real_data / "depresjon.zip"), "depresjon").report
    baseline = report.arms[0]
    assert [arm.name for arm in report.arms] == [
        "baseline",
        "mixup",
        "reweighting",
        "reject_option",
    ]
    # Three trained arms and three seeds, in each fold and once more on all rows.
    assert (report.folds, report.provenance.networks) == (55, 495 + 9)
    groups = {
        group.name: (group.rows, group.subjects) for group in baseline.audit.attributes[0].groups
    }
    assert groups == {"female": (383, 30), "male": (310, 25)}
    assert 0.63 <= baseline.mean.accuracy <= 0.74
    assert baseline.mean.weighted_f1 == pytest.approx(0.69, abs=0.03)


def test_psykose_matches_a_peer_and_has_no_false_positive_rates(real_data):
    table = read_table(real_data / "psykose.zip")
    outcome = run_study(table, "psykose")
    days = table.frame
    peer = cross_val_predict(
        make_pipeline(StandardScaler(), LogisticRegression()),
        days["activity_mean", "activity_sd", "zero_share"].to_numpy(),
        days["label"].to_numpy(),
        groups=days["subject"].to_numpy(),
        cv=LeaveOneGroupOut(),
    )
    expected = f1_score(days["label"], peer, average="weighted")
    assert outcome.report.arms[0].mean.weighted_f1 == pytest.approx(expected, abs=0.02)
    for arm in outcome.report.arms:
        assert arm.mean.equalized_odds is None
        assert arm.mean.statistical_parity == arm.mean.equal_opportunity
        assert arm.audit.attributes[0].unknown_rows == 402
    # Three women cannot show that a mitigation helps.
    assert outcome.report.recommended == "baseline"


def test_on_adult_the_recommended_arm_brings_statistical_parity_into_the_band(real_data):
    outcome = run_study(
        read_table(real_data / "adult.parquet"),
        label="income",
        positive=">50K",
        sensitive="sex",
        criterion="statistical_parity",
        model={"kind": "logistic"},
        training={"epochs": 10, "batch_size": 256, "learning_rate": 0.005},
        protocol={"kind": "given_split"},
        arms=[{"kind": "reweighting"}, {"kind": "group_thresholds"}],
        seeds=[1],
        checks=[],
    )

    def ratio_and_accuracy(arm):
        decided, rows = pl.col(f"{arm}_prediction"), outcome.predictions.frame
        women, men = (
            rows.filter(sex=sex).select(decided.eq(">50K").mean()).item()
            for sex in ("Female", "Male")
        )
        return women / men, rows.select(decided.eq(pl.col("income")).mean()).item()

    before, after = map(ratio_and_accuracy, ["baseline", outcome.report.recommended])
    assert before == pytest.approx((0.3, 0.85), abs=0.03)
    assert 0.8 <= after[0] <= 1.2
    assert after[1] > before[1] - 0.025
