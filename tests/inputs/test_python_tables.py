"""Columns and tables as a notebook has them."""

from uuid import UUID

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import torch

import paritywatch
from paritywatch import InputError
from paritywatch.library import studies
from paritywatch.table import Table

GROUPS, SCORES = list("aabb"), [0.9, 0.1, 0.9, 0.9]
SPEC = {"score": "s", "threshold": 0.9, "sensitive": "g"}
RATES = {"a": 0.5, "b": 1}


def rates(table, **spec):
    (attribute,) = paritywatch.audit(table, **SPEC | spec).attributes
    return {group.name: group.rates.selection_rate.value for group in attribute.groups}


SHAPES = {
    "a pandas table": pd.DataFrame({"x": SCORES}),
    "a polars table": pl.DataFrame({"x": SCORES}),
    "an Arrow table": pa.table({"x": SCORES}),
    "an (n, 1) array": np.array(SCORES)[:, None],
    "a polars array": pl.Series(np.array(SCORES)[:, None]),
    "a tensor": torch.tensor(SCORES),
    "a tensor with a gradient": torch.tensor(SCORES, requires_grad=True)[:, None],
    "a list of tensors": list(torch.tensor(SCORES)),
    "bfloat16": torch.tensor(SCORES, dtype=torch.bfloat16),
    "float16 in torch": torch.tensor(SCORES, dtype=torch.float16),
    "float16 in NumPy": np.array(SCORES, np.float16),
    "float16 in a list": list(np.array(SCORES, np.float16)),
    "float16 in pandas": pd.Series(SCORES, dtype="float16"),
    "float16 in Arrow": pa.array(np.array(SCORES, np.float16)),
    "sparse": pd.Series(SCORES, dtype="Sparse[float]"),
    "pandas on Arrow": pd.Series(SCORES, dtype="float[pyarrow]"),
}


@pytest.mark.parametrize("kind", SHAPES)
def test_a_score_of_any_shape_and_precision_reaches_the_threshold_that_it_prints_as(kind):
    assert rates({"g": GROUPS, "s": SHAPES[kind]}) == RATES


def test_half_precision_keeps_every_value_apart_and_in_order():
    halves = np.arange(0x7C00, dtype=np.uint16).view(np.float16)
    read = Table.of({"s": halves}).column("s").to_numpy()
    assert (np.diff(read) > 0).all()
    assert (read.astype(np.float16) == halves).all()


def test_a_masked_cell_is_missing():
    scores = np.ma.masked_equal([0.9, -1, 0.9, 0.9], -1)
    assert rates({"g": GROUPS, "s": scores}) == {"a": 1, "b": 1}


PROBABILITIES = np.column_stack([1 - np.array(SCORES), SCORES])


@pytest.mark.parametrize(
    "convert", [np.asarray, pd.DataFrame, pl.Series, torch.tensor, list, np.ndarray.tolist]
)
def test_both_classes_probabilities_are_refused_with_the_way_to_take_one(convert):
    with pytest.raises(InputError, match=r"'s'.*predict_proba.*\[:, 1\]"):
        rates({"g": GROUPS, "s": convert(PROBABILITIES)})


def test_series_are_refused_unless_their_indexes_are_equal():
    shuffled = pd.Series(GROUPS, index=[0, 2, 1, 3])
    for scores in pd.Series(SCORES), pd.DataFrame(SCORES):
        with pytest.raises(InputError, match="indexes of columns 'g' and 's' differ"):
            rates({"g": shuffled, "s": scores})
    assert rates({"g": shuffled, "s": pd.Series(SCORES, shuffled.index)}) == RATES
    assert rates({"g": shuffled, "s": SCORES, "unused": pd.Series(SCORES)}) == RATES


def test_a_policy_refuses_series_whose_indexes_differ():
    random = np.random.default_rng(0)
    rows = {"g": GROUPS * 50, "s": random.random(200), "y": random.integers(0, 2, 200)}
    report = paritywatch.mitigate(rows, label="y", score="s", sensitive="g", repeats=1)
    policy = next(each.policy for each in report.candidates if each.policy.sensitive)
    with pytest.raises(InputError, match=r"indexes .* differ"):
        policy.decide({"s": pd.Series(SCORES), "g": pd.Series(GROUPS, index=[0, 2, 1, 3])})


def test_a_named_level_of_the_index_can_have_a_role():
    frame = pd.DataFrame({"g": GROUPS, "who": [1, 2, 3, 3], "s": SCORES})
    assert rates(frame.set_index("g")) == RATES
    assert rates(frame.set_index("g", drop=False).rename(index={"a": "b"})) == RATES
    indexed = frame.set_index(["who", "g"])
    assert paritywatch.audit(indexed, **SPEC, subject="who").overall.subjects == 3


def test_a_study_takes_no_feature_from_the_index_unasked():
    frame = pd.DataFrame({"g": GROUPS, "order": range(4), "y": [0, 1] * 2, "x": SCORES})
    spec = studies.read_spec(None, {"label": "y", "sensitive": ["g"]})
    table = Table.of(frame.set_index(["order", "g"]), studies.columns_read(spec))
    assert table.columns == ["y", "x", "g"]


@pytest.mark.parametrize("convert", [pd.DataFrame, pa.Table.from_pandas])
def test_ranges_and_periods_are_groups_under_the_names_that_pandas_prints(convert):
    ages, quarters = (
        pd.cut([1, 2, 8, 9], [0, 5, 10]),
        pd.PeriodIndex(["2024Q1"] * 2 + ["2024Q2"] * 2, freq="Q"),
    )
    table = convert(pd.DataFrame({"age": ages, "quarter": quarters, "s": SCORES}))
    assert rates(table, sensitive="age") == {"(0, 5]": 0.5, "(5, 10]": 1}
    assert rates(table, sensitive="quarter") == {"2024Q1": 0.5, "2024Q2": 1}


IDS = [UUID(int=2**127 + number) for number in (1, 2, 3, 3)]


@pytest.mark.parametrize("ids", [IDS, pd.Series(IDS), pa.array([i.bytes for i in IDS], pa.uuid())])
def test_uuids_are_ids(ids):
    assert Table.of({"who": ids}).column("who").to_list() == list(map(str, IDS))


def test_a_time_keeps_its_instant_at_an_offset_of_half_an_hour():
    times = pd.Series(pd.to_datetime(["2026-03-14T21:00+05:30"]))
    assert Table.of({"at": times}).column("at")[0] == pd.Timestamp("2026-03-14T15:30Z")


def test_integers_name_columns_and_a_numpy_boolean_names_a_group():
    frame = pd.DataFrame({0: np.array([True, True, False, False]), 1: SCORES})
    report = paritywatch.audit(frame, score=1, sensitive=[0], reference={0: np.True_})
    assert report.attributes[0].reference == "true"


def test_no_type_or_name_of_an_unused_column_refuses_a_table():
    frame = pd.DataFrame({"g": GROUPS, "s": SCORES, "x": [1, 2, 3, 4]})
    odd = pd.DataFrame({"id": [[1]] * 4, "model": [object()] * 4, "^a$": 1j, "\0": b"\xff", "x": 0})
    table = pd.concat([frame, odd, frame["s"]], axis=1)
    assert Table.of(pa.table([[1], [1.0]], ["n", "n"])).column("n").to_list() == [1]
    assert rates(table) == rates(Table.of(table)) == RATES
    assert rates({"g": GROUPS, "s": SCORES, "id": pd.MultiIndex.from_frame(frame)}) == RATES
    with pytest.raises(InputError, match="Two columns are named 'x', and they differ at row 1"):
        rates(table, sensitive="x")
