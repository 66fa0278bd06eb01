import numpy as np
import polars as pl
import pytest
from sklearn.metrics import roc_auc_score

from paritywatch.readers import read_sequences, read_table
from tests.diagnosis.running import check, counts, evidence, report

ACTIGRAPHY = {"label": "label", "sensitive": ["gender"], "subject": "subject"}


def test_psykose_has_three_women(real_data):
    features = ["activity_mean", "activity_sd", "zero_share"]
    table = read_table(real_data / "psykose.zip")
    seen = report(table, **ACTIGRAPHY, features=features, timestamp="day")
    population = seen.checks[0]
    assert population.status == "found"
    assert "'female' come from 3 subjects" in population.message
    assert counts(evidence(population, "subject_ratio")) == {"female": (3, 22), "male": (19, 22)}
    assert counts(evidence(population, "row_ratio")) == {"female": (39, 285), "male": (246, 285)}
    assert [finding.code for finding in seen.findings] == ["unknown_group"]


def test_relationship_is_adults_first_proxy_for_sex(real_data):
    adult = pl.read_parquet(real_data / "adult.parquet")
    features = adult.drop("income", "sex", "split").columns
    roles = {"label": "income", "positive": ">50K", "sensitive": ["sex"]}
    seen = check("proxy", adult, **roles, features=features, missing_values=["?"])
    assert (seen.status, seen.evidence[0].column) == ("found", "relationship")
    woman = pl.col("sex") == "Female"
    truth, share = adult.select(woman, share=woman.mean().over("relationship"))
    assert seen.effect.value == pytest.approx(roc_auc_score(truth, share), abs=0.005)
    assert evidence(seen, "joint_proxy_auc").effect.low > seen.effect.high


def test_cutting_the_spoken_digits_shortens_more_of_the_womens(real_data, tmp_path):
    table, _ = read_sequences(real_data / "spoken-digits.zip", tmp_path)
    roles = {"label": "label", "positive": "odd", "sensitive": ["gender"], "subject": "speaker"}
    seen = check("truncation", table, **roles, length=40)
    assert counts(evidence(seen, "cut_rate_ratio")) == {"f": (419, 880), "m": (171, 440)}


def test_depresjon_leaks_when_split_by_row_and_not_by_subject(real_data):
    days = read_table(real_data / "depresjon.zip").frame
    by_row = days.with_columns(side=np.arange(days.height) % 5 == 0)
    by_subject = days.with_columns(side=pl.col("subject").cast(pl.String).str.ends_with("1"))
    leaking = check("subject_leakage", by_row, **ACTIGRAPHY, split="side")
    assert leaking.status == "found"
    assert "55 of 55 subjects" in leaking.message
    assert check("subject_leakage", by_subject, **ACTIGRAPHY, split="side").status == "clear"
