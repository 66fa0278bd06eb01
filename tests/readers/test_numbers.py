from dataclasses import replace
from decimal import Decimal

import numpy as np
import pytest

from paritywatch.errors import InputError
from paritywatch.inputs.numbers import read_numbers
from paritywatch.table import Table


def numbers(*cells, mark="."):
    return read_numbers(replace(Table.of({"x": list(cells)}), decimal_mark=mark), "x").tolist()


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["0.5", " -2 ", "1e-3", "+.5", "007"], [0.5, -2, 0.001, 0.5, 7]),
        (["0,5", "−2,25", "1,5E-3", "0,123"], [0.5, -2.25, 0.0015, 0.123]),
        (["1.234"], [1.234]),
        (["1,234", "0,5"], [1.234, 0.5]),
        (["1,234", "1,234.5", "0.5"], [1234, 1234.5, 0.5]),
        (["1,234", "1,234,567"], [1234, 1234567]),
        (["1.234", "1.234,5", "1,234"], [1234, 1234.5, 1.234]),
        (["1 234,5", "1\u202f234", "1'234.5"], [1234.5, 1234, 1234.5]),
        (["0.5", "0,25"], [0.5, 0.25]),
        ([True, False], [1, 0]),
        ([Decimal("1.5"), 2, "3"], [1.5, 2, 3]),
    ],
)
def test_numbers_are_read_as_people_write_them(cells, expected):
    assert numbers(*cells) == expected


def test_a_missing_number_is_nan():
    assert np.isnan(numbers(None, "", " ", "NA", "n/a", "NaN", "NULL", "#N/A")).all()


@pytest.mark.parametrize(
    ("cells", "mark"),
    [
        (["7", "1,234"], "."),
        (["0.5", "1,234"], "."),
        (["0,5", "1.234"], "."),
        (["7", "1.234"], ","),
        (["7", "1.234"], ""),
        (["7", "1,234"], ""),
    ],
)
def test_a_number_with_two_readings_is_refused(cells, mark):
    with pytest.raises(InputError, match=f"'{cells[1]}' at row 2.*decimals or thousands"):
        numbers(*cells, mark=mark)


def test_the_rest_of_the_file_settles_a_decimal_comma():
    assert numbers("1,234", mark=",") == [1.234]


@pytest.mark.parametrize("cell", ["high", "73%", "1,2,3", "1 2", "10²", "inf", "1e999", "#DIV/0!"])
def test_anything_else_is_refused_by_row(cell):
    with pytest.raises(InputError, match=f"'x' holds '{cell}' at row 2"):
        numbers("1", cell)
