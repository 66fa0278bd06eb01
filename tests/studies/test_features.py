import numpy as np
import polars as pl
import pytest
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from paritywatch.errors import InputError
from paritywatch.readers import read_table
from paritywatch.studies.data.encoding import encode, fit_encodings
from tests.studies.cohorts import BASELINE, GIVEN, PEOPLE, SPLIT, findings, plan, study, where

ROW = pl.row_index()


def inputs(table, train, **spec):
    features = plan(table, **spec).features
    return encode(fit_encodings(features, np.array(train)), features)


def test_features_default_to_the_columns_without_a_role_or_an_ids_name():
    table = SPLIT.with_columns(patient_id=pl.col("person") + 100, site=pl.col("person") % 2)
    outcome = study(table, protocol=GIVEN, sensitive=["sex", "site"], arms=BASELINE)
    assert outcome.report.provenance.spec.features == ["symptom", "sleep", "build"]
    assert "'patient_id'" in findings(outcome)["id_left_out"]


def test_a_sensitive_column_is_a_feature_when_asked_for():
    assert inputs(PEOPLE, range(360), features=["SEX"])[2:4].tolist() == [[1, 0], [0, 1]]


def test_scaling_and_categories_come_from_the_training_rows_as_in_scikit_learn():
    table = PEOPLE.with_columns(ward=pl.format("w{}", ROW // 100))
    numbers, wards = table["symptom", "sleep"].to_numpy(), table[["ward"]].to_numpy()
    encoder = OneHotEncoder(handle_unknown="ignore", sparse_output=False).fit(wards[:250])
    expected = np.hstack(
        [StandardScaler().fit(numbers[:250]).transform(numbers), encoder.transform(wards)]
    )
    found = inputs(table, range(250), features=["symptom", "sleep", "ward"])
    np.testing.assert_allclose(found, expected, atol=1e-6)


@pytest.mark.parametrize("gap", [None, "NA", " ? ", "-99.9", "-99.90"])
def test_a_missing_number_takes_the_training_mean_and_is_marked(gap):
    table = PEOPLE.with_columns(x=pl.Series(["1", "3", gap] * 120))
    found = inputs(table, [0, 1, 2], features=["x"], missing_values=["?", -99.9])
    assert found[:3].tolist() == [[-1, 0], [1, 0], [0, 1]]


def test_a_missing_category_is_a_category_and_spellings_are_merged():
    table = PEOPLE.with_columns(x=pl.Series(["Oslo", " OSLO", "?", None] * 90))
    found = inputs(table, range(4), features=["x"], missing_values=["?"])
    assert found[:4].tolist() == [[0, 1], [0, 1], [1, 0], [1, 0]]


def test_numbers_listed_as_categorical_get_an_input_each():
    table = PEOPLE.with_columns(x=ROW % 3)
    assert (inputs(table, range(3), features=["x"], categorical=["x"])[:3] == np.eye(3)).all()


@pytest.mark.parametrize("unit", [1e-200, 1e200])
def test_a_features_unit_does_not_matter(unit):
    scaled = inputs(PEOPLE.with_columns(pl.col("symptom") * unit), range(200))
    np.testing.assert_allclose(scaled, inputs(PEOPLE, range(200)), atol=1e-6)


def test_a_file_as_a_spreadsheet_saves_it_gives_the_same_predictions(tmp_path):
    typed = PEOPLE.with_columns(
        pl.col("ill").replace_strict({0: "No", 1: " yes"}),
        where(ROW % 7 == 0, pl.col("sex").str.to_uppercase(), "sex"),
    ).rename(str.title)
    typed.write_csv(tmp_path / "t.csv", separator=";", decimal_comma=True, include_bom=True)
    saved, clean = study(read_table(tmp_path / "t.csv")), study()
    assert saved.predictions.frame["mixup_score"].equals(clean.predictions.frame["mixup_score"])
    assert [arm.mean for arm in saved.report.arms] == [arm.mean for arm in clean.report.arms]


@pytest.mark.parametrize(
    ("column", "spec", "message"),
    [
        (
            pl.when(ROW == 9).then(pl.lit("tbd")).otherwise(pl.col("sleep").cast(str)),
            {},
            "'x' holds 'tbd' at row 10.*`missing_values`",
        ),
        (pl.when(ROW == 9).then(np.inf).otherwise("sleep"), {}, "'inf' at row 10"),
        (pl.format("note {}", ROW), {}, "360 different values in 360 rows, as an id"),
        (pl.lit(1), {"features": ["x"]}, "all alike in 'x'"),
        (pl.lit(None), {"features": ["x"]}, "all alike in 'x'"),
        (ROW % 2, {"features": ["sleep"], "categorical": ["x"]}, "model does not read"),
        (ROW % 2, {"features": ["slep"]}, "no column 'slep'"),
    ],
)
def test_a_feature_that_cannot_be_used_is_refused(column, spec, message):
    with pytest.raises(InputError, match=message):
        plan(PEOPLE.with_columns(x=column), **spec)


@pytest.mark.parametrize("name", ["record_id", "Encounter ID", "sample.id", "SampleId", "visitID"])
def test_a_column_named_like_any_id_is_left_out_and_reported(name):
    table = PEOPLE.with_columns((pl.col("ill") * 5000 + ROW * 3).alias(name))
    outcome = study(table, arms=BASELINE, checks=[])
    assert outcome.report.provenance.spec.features == ["symptom", "sleep", "build"]
    assert repr(name) in findings(outcome)["id_left_out"]


def test_a_word_that_ends_in_id_and_an_id_with_a_role_are_not_reported():
    columns = ["lipid", "COVID", "uric_acid", "idle", "race_id", "split_id", "person", "row_id"]
    table = SPLIT.rename({"sex": "race_id", "split": "split_id"})
    spec = plan(table, sensitive=["race_id"], protocol={"column": "split_id"}).spec
    assert spec.ids_in(columns) == ["row_id"]
