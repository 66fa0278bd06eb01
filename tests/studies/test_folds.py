import numpy as np
import polars as pl
import pytest

from benchmarks.study_runs import ALL_ARMS
from paritywatch.errors import InputError
from paritywatch.limits import Limits
from paritywatch.studies import plan_study
from tests.studies.cohorts import GIVEN, PEOPLE, SPLIT, plan, where

PERSON = PEOPLE["person"].to_numpy()
LEAVE_ONE_OUT = {"kind": "leave_one_subject_out"}


@pytest.mark.parametrize(("protocol", "count"), [(LEAVE_ONE_OUT, 120), ({"folds": 7}, 7)])
def test_every_row_is_held_out_once_and_no_subject_is_on_two_sides(protocol, count):
    folds = plan(protocol=protocol, grid={"epochs": [1, 2]}).folds
    assert len(folds) == count
    assert sorted(np.concatenate([fold.test for fold in folds])) == list(range(360))
    for fold in folds:
        tested = set(PERSON[fold.test])
        assert set(PERSON[fold.split.train]) == set(PERSON) - tested
        assert len(fold.inner_folds) == 3
        for inner_fold in fold.inner_folds:
            tuning, training = set(PERSON[inner_fold.rows]), set(PERSON[inner_fold.split.train])
            assert tuning.isdisjoint(training)
            assert tested.isdisjoint(tuning | training)


def test_folds_share_out_each_group_and_label_evenly():
    folds = plan(protocol={"folds": 5}).folds
    for sex, ill in PEOPLE["sex", "ill"].unique().rows():
        counts = [PEOPLE[fold.test].filter(sex=sex, ill=ill)["person"].n_unique() for fold in folds]
        assert max(counts) - min(counts) <= 1


def test_a_given_split_trains_on_train_tunes_on_valid_and_reports_on_test():
    typed = SPLIT.with_columns(pl.col("split").replace({"test": " Test", "valid": "VAL"}))
    (fold,) = plan(typed, protocol=GIVEN, arms=ALL_ARMS).folds
    (inner_fold,) = fold.inner_folds
    rows = {"train": fold.split.train, "valid": inner_fold.rows, "test": fold.test}
    for side, found in rows.items():
        assert found.tolist() == (SPLIT["split"] == side).arg_true().to_list()
    assert inner_fold.split is fold.split


def test_a_given_split_without_valid_rows_tunes_inside_train():
    table = SPLIT.with_columns(pl.col("split").replace({"valid": "test"}))
    (fold,) = plan(table, protocol=GIVEN, arms=ALL_ARMS).folds
    tuning = np.concatenate([inner_fold.rows for inner_fold in fold.inner_folds])
    assert set(table[tuning]["split"]) == {"train"}


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (
            where(pl.row_index() == 7, pl.lit("test"), "split"),
            "puts one subject on two sides: 'train' at row 7 and 'test' at row 8",
        ),
        (where(pl.row_index() == 7, pl.lit("tset"), "split"), "holds 'tset' at row 8"),
        (where(pl.row_index() == 7, None, "split"), "holds '' at row 8"),
        (pl.col("split").replace({"test": "valid"}), "marks no row as test"),
        (where(pl.col("split") == "test", None, "ill"), "No test row has a value in 'ill'"),
        (where(pl.col("split") == "test", pl.lit("m"), "sex"), "Among the test rows"),
        (where(pl.col("split") == "train", 0, "ill"), "'split' hold no positive label"),
    ],
)
def test_a_split_that_cannot_be_trusted_is_refused(change, message):
    with pytest.raises(InputError, match=message):
        plan(SPLIT.with_columns(change), protocol=GIVEN)


def test_a_fold_with_one_class_is_refused_by_name():
    table = PEOPLE.with_columns(ill=pl.col("person") == 17)
    with pytest.raises(
        InputError, match="rows without the subject at row 52 hold no positive label"
    ):
        plan(table, protocol=LEAVE_ONE_OUT)


def test_more_folds_than_subjects_are_refused():
    with pytest.raises(InputError, match="needs 30 subjects, and there are 20"):
        plan(PEOPLE.head(60), protocol={"folds": 30})


def test_a_row_without_a_label_is_held_out_but_never_trained_on():
    planned = plan(PEOPLE.with_columns(where(pl.row_index() == 5, None, "ill")))
    assert 5 in planned.held_out
    assert not any(5 in fold.split.train for fold in [*planned.folds, planned.final])


@pytest.mark.parametrize(
    "limit",
    [
        {"study_folds": 2},
        {"study_rows": 1000},
        {"study_networks": 23},
        {"network_weights": 3},
        {"cells": 1000},
        {"groups": 1},
    ],
)
def test_a_study_past_a_limit_is_refused_before_training(limit):
    planned = plan()
    with pytest.raises(InputError, match=f"the limit `{next(iter(limit))}`"):
        plan_study(planned.cohort.table, planned.spec, Limits(**limit))
