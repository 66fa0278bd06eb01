"""A column is read alike by a study and by a diagnosis."""

import numpy as np
import polars as pl
import pytest

import paritywatch
from paritywatch.diagnosis import DiagnosisSpec, prepare
from paritywatch.errors import InputError
from paritywatch.inputs.features import Categories, Numbers
from paritywatch.studies import StudyOverrides, plan_study, resolve_spec
from paritywatch.table import Table
from tests.diagnosis.running import check

ROWS = 400
ROLES = {"label": "y", "sensitive": ["g"], "features": ["x"]}
PEOPLE = {"y": np.arange(ROWS) // 2 % 2, "g": np.resize(["a", "b"], ROWS)}


def in_a_study(table, **spec):
    return plan_study(table, resolve_spec(None, StudyOverrides(**ROLES, **spec))).features[0]


def in_a_diagnosis(table, **spec):
    return prepare(table, DiagnosisSpec(**ROLES, **spec)).features[0]


@pytest.fixture(params=[in_a_study, in_a_diagnosis])
def read(request):
    def repeating(cells, dtype=None, **spec):
        column = pl.Series(cells, dtype=dtype).gather(np.arange(ROWS) % len(cells))
        return request.param(Table.of(PEOPLE | {"x": column}), **spec)

    return repeating


SPELLINGS = [(-99.9, "-99.90"), (-99.9, " -99.9"), (999, "999.000"), (999, "999.0"), ("?", " ? ")]


@pytest.mark.parametrize(("code", "cell"), SPELLINGS)
@pytest.mark.parametrize(("categorical", "kind"), [([], Numbers), (["x"], Categories)])
def test_a_missing_value_is_found_however_it_is_spelled(read, code, cell, categorical, kind):
    feature = read(["1.5", "2", "3", cell], missing_values=[code], categorical=categorical)
    assert isinstance(feature, kind)
    assert feature.missing[:4].tolist() == [False, False, False, True]


@pytest.mark.parametrize("code", [-99.9, "-99,9"])
def test_a_missing_value_is_found_among_decimal_commas(read, code):
    assert read(["1,5", "2", "3", "-99,90"], missing_values=[code]).missing.sum() == ROWS / 4


def test_a_missing_value_is_found_in_single_precision(read):
    assert read([1, 2, 3, -99.9], pl.Float32, missing_values=[-99.9]).missing.sum() == ROWS / 4


def test_a_thousand_is_not_taken_for_a_missing_code_of_one(read):
    feature = read(["1", "1,000", "2"], missing_values=[1], categorical=["x"])
    assert set(feature.names) == {"1,000", "2"}


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        ([f"{n} kg" for n in range(60, 90)], "'60 kg' at row 1"),
        (["5.1mmol/L", "6.2mmol/L"], "'5.1mmol/L' at row 1"),
        ([*"0123" * 24, "unknown", "?", "-", "n.a."], "'unknown' at row 97"),
        ([*map(str, range(20)), *["not done"] * 80], "'not done' at row 21"),
        ([*map(str, range(5, 9)), *["<5"] * 80], "'<5' at row 5"),
    ],
)
def test_a_measurement_does_not_become_categories(read, cells, message):
    with pytest.raises(InputError, match=f"{message}.*`categorical`"):
        read(cells)


@pytest.mark.parametrize(
    "cells",
    [
        ["11th", "1st-4th", "9th", "HS-grad", "Masters"],
        ["1st", "2nd", "3rd"],
        ["30-34", "35-39", "40-44"],
        ["<18", ">65"],
        ["<18", "18-64", "65+"],
    ],
)
def test_ordinals_and_ranges_are_categories(read, cells):
    assert set(read(cells).names) == set(cells)


def test_spellings_are_merged_under_the_most_frequent(read):
    feature = read(["Oslo", "Oslo", " OSLO", "Rome", None])
    assert (feature.names, feature.codes[:5].tolist()) == (("Oslo", "Rome"), [0, 0, 0, 1, -1])


@pytest.mark.parametrize("cell", ["-99.9", "-99.90"])
def test_a_diagnosis_names_the_gap_in_missing_values_and_not_their_spread(cell):
    random = np.random.default_rng(0)
    gone = (PEOPLE["g"] == "b") & (random.random(ROWS) < 0.3)
    cells = np.where(gone, cell, random.normal(size=ROWS).round(4).astype(str))
    found = check("measurement", PEOPLE | {"x": cells}, features=["x"], missing_values=[-99.9])
    assert [each.measure for each in found.evidence if each.status == "found"] == [
        "missing_rate_gap"
    ]


def test_a_binned_sensitive_column_finds_its_missing_values_alike():
    table = {"age": ["20", "70", "-99.90"] * 4, "decision": [0, 1] * 6}
    spec = {"sensitive": ["age"], "bins": {"age": [40]}, "missing_values": [-99.9]}
    assert paritywatch.audit(table, prediction="decision", **spec).attributes[0].unknown_rows == 4


@pytest.mark.parametrize(
    ("reader", "offered", "not_offered"),
    [(in_a_study, "recode the column", "`score`"), (in_a_diagnosis, "`score`", "`classes`")],
)
def test_an_error_offers_only_fields_that_the_spec_has(reader, offered, not_offered):
    with pytest.raises(InputError, match=f"a third value.*{offered}") as refusal:
        reader(Table.of(PEOPLE | {"y": np.arange(ROWS) % 3, "x": np.arange(ROWS)}))
    assert not_offered not in str(refusal.value)
