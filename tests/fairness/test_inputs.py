"""Tables of every kind, values as people type them, and specs that cannot be meant."""

import unicodedata

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import paritywatch
from paritywatch import InputError, fairness
from paritywatch.fairness.spec import AuditSpec
from paritywatch.inputs.groups import read_groups
from paritywatch.table import Table
from tests.fairness.reading import audit, clustered, leaves

COLUMNS = {
    "y": [1, 0, None, 1, 0, 1],
    "s": [0.9, 0.6, 0.7, None, 0.1, 0.4],
    "g": ["a", "b", "a", "b", None, "b"],
}
SPEC = {"label": "y", "score": "s", "sensitive": ["g"]}
AABB = list("aabb")
TABLES = {
    "pandas": pd.DataFrame,
    "pandas, nullable": lambda columns: pd.DataFrame(columns).convert_dtypes(),
    "pandas, objects": lambda columns: pd.DataFrame(columns, dtype=object),
    "pandas, categories": lambda columns: pd.DataFrame(columns).astype("category"),
    "pandas, indexed": lambda columns: pd.DataFrame(columns, index=[9, 3, 3, 1, 0, 5]),
    "polars": pl.DataFrame,
    "polars, lazy": pl.LazyFrame,
    "polars, text": lambda columns: pl.DataFrame(columns).cast(pl.String),
    "polars, categories": lambda c: pl.DataFrame(c).cast(pl.String).cast(pl.Categorical),
    "polars, private categories": lambda c: pl.DataFrame(c).cast(
        {"g": pl.Categorical(pl.Categories.random())}
    ),
    "polars, enum": lambda c: pl.DataFrame(c).cast({"g": pl.Enum(["unused", "b", "a"])}),
    "arrow": pa.table,
    "numpy": lambda columns: {name: np.array(cells) for name, cells in columns.items()},
    "records": lambda columns: pl.DataFrame(columns).to_dicts(),
    "headers in capitals": lambda columns: {f" {k.upper()} ": v for k, v in columns.items()},
    "an unused nested column": lambda columns: columns | {"notes": [{"seen": True}] * 6},
}


@pytest.mark.parametrize("kind", TABLES)
def test_every_kind_of_table_gives_the_same_report(kind):
    expected = paritywatch.audit(COLUMNS, **SPEC)
    assert expected.overall.counts.model_dump() == {"tp": 1, "fp": 1, "tn": 1, "fn": 1}
    assert leaves(paritywatch.audit(TABLES[kind](COLUMNS), **SPEC)) == leaves(expected)


@pytest.mark.parametrize(
    ("yes", "no", "positive"),
    [
        (1.0, 0.0, None),
        ("1.0", "0,0", None),
        (True, False, None),
        ("TRUE", "false", None),
        (" Yes", "NO ", None),
        ("Ill", "well", "ill"),
        (2, 1, "2"),
        (1, -1, 1),
        (0, 1, 0),
        ("no", "yes", False),
    ],
)
def test_any_pair_of_values_can_be_the_outcomes(yes, no, positive):
    report = audit({"positive": positive}, y=[yes, yes, no, no], p=[yes, yes, yes, no], g=AABB)
    assert report.overall.counts.model_dump() == {"tp": 2, "fp": 1, "tn": 1, "fn": 0}


@pytest.mark.parametrize("pair", [[1, 2], [1, -1], ["ill", "well"]])
def test_an_unusual_pair_needs_its_positive_value(pair):
    with pytest.raises(InputError, match="name it with `positive`"):
        audit(p=pair * 2, g=AABB)


def test_a_third_value_is_refused_by_name_and_row():
    with pytest.raises(InputError, match=r"'y' holds 'maybe' at row 3.*`classes`"):
        audit(y=["yes", "no", "maybe", "no"], p=[1, 0, 1, 0], g=AABB)


def test_a_label_with_one_value_is_accepted():
    report = audit(y=[1] * 4, s=[0.9, 0.1, 0.8, 0.7], g=AABB)
    assert report.overall.rates.true_positive_rate.value == 0.75
    assert report.overall.rates.false_positive_rate.value is report.overall.scores.auc.value is None


@pytest.mark.parametrize(
    "spelling",
    [
        " Øvre Å",
        "ØVRE å",
        "Øvre  Å",
        "Øvre\xa0Å",
        "Øｖｒｅ Å",
        unicodedata.normalize("NFD", "Øvre Å"),
    ],
)
def test_spellings_of_one_group_are_merged(spelling):
    groups = read_groups(Table.of({"g": ["Øvre Å", spelling, "Øvre Å", "b"]}), "g")
    assert (groups.names, groups.codes.tolist()) == (("b", "Øvre Å"), [1, 1, 1, 0])


@pytest.mark.parametrize("stray", ["b", "rare", None])
def test_one_odd_cell_in_a_long_column_is_found(stray):
    cells = pl.Series(["a", "b", "c"] * 20_000).scatter(1, stray)
    groups = read_groups(Table.of({"g": cells}), "g")
    assert [*np.array([*groups.names, None])[groups.codes]] == cells.to_list()


def test_a_number_in_single_precision_reaches_the_edge_that_it_prints_as():
    numbers = np.array([0.7, 0.1, 0.7, 0.69], np.float32)
    report = audit({"threshold": 0.7, "bins": {"g": [0.7]}}, s=numbers, g=numbers)
    assert [(g.rows, g.rates.selection_rate.value) for g in report.attributes[0].groups] == [
        (2, 0),
        (2, 1),
    ]


def test_weights_too_far_apart_to_compute_with_are_refused():
    with pytest.raises(InputError, match="'w' holds '1e-170' at row 1"):
        audit(p=[1, 0, 1, 0], w=[1e-170, 1e-170, 1, 1], g=AABB)


def test_ids_are_text():
    assert audit(p=[1, 0, 1, 0], g=AABB, who=["007", "7", "8", " 8"]).overall.subjects == 3


@pytest.mark.parametrize("subjects", [10, 2000], ids=["small", "dictionary-coded"])
def test_a_stored_table_gives_the_same_report(tmp_path, subjects):
    frame = pl.DataFrame(clustered(0, subjects)).cast(pl.String)
    frame = frame.with_columns(frame["g"].scatter(3, None), unused=0)
    table = Table(frame, pl.Series(np.arange(frame.height) * 2 + 5, dtype=pl.UInt32), "line")
    table.save(tmp_path / "table")
    spec = AuditSpec(**SPEC, subject="who")
    loaded = Table.load(tmp_path / "table", spec.columns)
    assert (loaded.columns, loaded.locate(2)) == (["who", "g", "y", "s"], "line 9")
    assert loaded.column("g").dtype == pl.String
    assert fairness.audit(loaded, spec) == fairness.audit(table, spec)


@pytest.mark.parametrize(
    ("table", "said"),
    [
        ("rows.csv", "There is no file 'rows.csv'"),
        (COLUMNS | {"g": ["a"]}, "'g' has 1 cells, and 'y' has 6"),
        (COLUMNS | {"g": "aabbab"}, "must be a list"),
        (COLUMNS | {"g": [["a"]] * 6}, "a list or an object at row 1"),
        (COLUMNS | {"g": ["a\0"] * 6}, "NUL character at row 1"),
        (COLUMNS | {"s": [0.1, "high", 0, 0, 0, 0]}, "'high' at row 2"),
        (COLUMNS | {"s": [None] * 6}, "No row has a value in 's'"),
        ({"y": [], "s": [], "g": []}, "no rows"),
        ({"y": [1], "s": [1]}, "no column 'g'. The columns are: y, s"),
        ([{"y": 1, "Y": 0, "s": 1, "g": "a"}], "has the key 'y' twice"),
        ([{}], "no column 'y'. The columns are: none"),
        ({"^y.*$": [1]}, "There is no column 'y'"),
        ([{"y": 1}, 5], "row 2 must be an object"),
    ],
)
def test_a_table_that_cannot_be_used_says_why(table, said):
    with pytest.raises(InputError, match=said):
        paritywatch.audit(table, **SPEC)


@pytest.mark.parametrize(
    ("change", "said"),
    [
        ({"treshold": 0.4}, "treshold: There is no such field"),
        ({"score": None}, "`prediction` column, a `score` column"),
        ({"threshold": float("nan")}, "finite"),
        ({"band": [1.2, 0.8]}, "one ratio between 0 and 1"),
        ({"confidence": 95}, "confidence"),
        ({"label": None, "criteria": ["equalized_odds"]}, "needs true outcomes"),
        ({"criteria": ["parity"]}, "statistical_parity"),
        ({"sensitive": ["g", "G"]}, "names a column twice"),
        ({"reference": {"sex": "m"}}, "not in `sensitive`"),
        ({"bins": {"g": [50, 30]}}, "ascending order"),
        ({"classes": [1, 2, 3]}, "no `score`"),
        ({"subject": "g"}, "both `subject` and `sensitive`"),
        ({"baseline_threshold": 3}, "needs a `baseline_score`"),
    ],
)
def test_a_spec_that_cannot_be_meant_says_why(change, said):
    with pytest.raises(InputError, match=said):
        paritywatch.audit(COLUMNS, **SPEC | change)


@pytest.mark.parametrize("other", [None, float("nan"), 0.7])
def test_a_list_of_single_precision_scores_reaches_the_threshold(other):
    report = audit({"threshold": 0.7}, s=[np.float32(0.7), np.float32(0.7), other], g=list("abb"))
    assert report.overall.rates.selection_rate.value == 1


@pytest.mark.parametrize("form", [pd.Series, pd.PeriodIndex, pd.Categorical])
def test_periods_are_groups_named_as_they_print(form):
    quarters = form(pd.PeriodIndex(["2024Q1", "2024Q2", "2024Q2", None], freq="Q"))
    (attribute,) = audit(p=[1, 0, 1, 0], g=quarters).attributes
    assert [(g.name, g.rows) for g in attribute.groups] == [("2024Q1", 1), ("2024Q2", 2)]
    assert attribute.unknown_rows == 1
