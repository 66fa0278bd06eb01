import hashlib

import numpy as np
import polars as pl
import pytest

from paritywatch.diagnosis import assessment
from paritywatch.diagnosis.levels import quantile_codes
from paritywatch.diagnosis.subsample import generator, stratified_sample
from tests.diagnosis.running import report


@pytest.mark.parametrize("most", [1, 30, 200])
def test_a_sample_holds_the_first_rows_of_each_code_in_a_shuffled_order(most):
    codes = np.random.default_rng(0).choice([-1, 0, 1, 3], 200, p=[0.2, 0.5, 0.1, 0.2])
    shuffled = generator().permutation(np.flatnonzero(codes >= 0))
    expected = [row for code in range(4) for row in shuffled[codes[shuffled] == code][:most]]
    assert stratified_sample(codes, most).tolist() == sorted(expected)


def test_quantile_bins_keep_equal_values_together():
    values = np.array([9, 0, 0, 0, np.nan, 0, 0, 0, 5, 7, 8])
    assert quantile_codes(values, 5).tolist() == [2, 0, 0, 0, -1, 0, 0, 0, 1, 1, 2]
    assert quantile_codes(np.array([np.nan]), 5).tolist() == [-1]


def test_the_hash_of_the_columns_is_that_of_their_whole_text(monkeypatch):
    monkeypatch.setattr(assessment, "_HASHED_ROWS", 2)
    groups = pl.Series(["a", "a", None, "b,c", "b,c"], dtype=pl.Categorical)
    found = report({"g": groups, "y": [0, 1, 0, 1, None]}).provenance.data_sha256
    assert found == hashlib.sha256(b'y\n0\n1\n0\n1\n\ng\na\na\n\n"b,c"\n"b,c"\n').hexdigest()
