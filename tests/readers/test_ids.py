import pytest

from paritywatch.errors import InputError
from paritywatch.inputs.ids import read_ids
from paritywatch.table import Table


def ids(*cells):
    read = read_ids(Table.of({"id": list(cells)}), "id")
    assert read.names.is_sorted()
    return read.names.gather(read.codes).to_list()


def test_ids_are_text():
    assert ids("007", "7", " 7 ", "ab", "AB", "1e5") == ["007", "7", "7", "ab", "AB", "1e5"]
    assert ids(2**62 + 1, 2**62) == ["4611686018427387905", "4611686018427387904"]


def test_spellings_that_look_alike_are_one_person():
    assert set(ids("Zoë A", "Zoe\u0308 A", "Zoë\u00a0A")) == {"Zoë A"}


@pytest.mark.parametrize("cell", [None, " ", "NA", "#N/A", "null"])
def test_a_row_without_an_id_is_refused(cell):
    with pytest.raises(InputError, match=r"at row 3, but needs an id"):
        ids("a", "a", cell)


@pytest.mark.parametrize("cell", ["1.23457E+17", "1,23457E+17", 1.2345678901234566e17])
def test_an_id_that_a_spreadsheet_rounded_is_refused(cell):
    with pytest.raises(InputError, match="at row 2, a long number that was rounded"):
        ids(1, cell)
