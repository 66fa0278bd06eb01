import csv
import io

import polars as pl
import pytest

from paritywatch.readers import write_csv
from paritywatch.table import Table


def exported(table, separator=","):
    written = b"".join(write_csv(table)).decode()
    return list(csv.reader(io.StringIO(written, newline=""), delimiter=separator))


@pytest.mark.parametrize("dtype", [pl.String, pl.Categorical(pl.Categories.random())])
@pytest.mark.parametrize("cell", ["=1+1", "+A1", "-2+3", "@SUM(A1)", "＝1+1"])
def test_a_formula_stays_text_in_a_cell_and_in_the_header(cell, dtype):
    assert exported(Table(pl.Series(cell, [cell], dtype).to_frame())) == [[f"'{cell}"]] * 2


@pytest.mark.parametrize("separator", ";\t")
def test_no_formula_starts_where_another_locale_splits_the_row(separator):
    rows = exported(Table.of({"id": [1], "note": [f"a{separator}=1+1"]}), separator)
    assert rows[1][1].startswith("'=1+1")


def test_numbers_and_other_text_are_unchanged():
    cells = ["-1.5", "+3", "-0,5", "-1e-3", "007", "25 - 45", 'a "b", c\nd', "<b>Sør</b>"]
    rows = exported(Table.of({"text": cells, "number": [-0.1] * 7 + [None]}))
    assert rows == [["text", "number"], *([cell, "-0.1"] for cell in cells[:7]), [cells[7], ""]]


def test_a_long_table_comes_in_pieces_with_one_header():
    pieces = list(write_csv(Table(pl.int_range(600_000, eager=True).to_frame("n"))))
    assert max(map(len, pieces)) < sum(map(len, pieces)) / 2
    assert b"".join(pieces).decode().split() == ["n", *map(str, range(600_000))]
