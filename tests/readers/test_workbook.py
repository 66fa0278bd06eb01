from datetime import date, datetime

import pytest

from tests.readers.files import unzipped, workbook, zipped

TABLE = [["id", "score"], ["a", 1], ["b", 0]]


def test_a_sheet_as_people_lay_it_out_gives_what_its_cells_show(read):
    rows = [
        [],
        [None, "Screening results"],
        [None, " id ", "ward", "score", "seen", "ill"],
        [None, "007", None, 1, date(2024, 1, 31), True],
        [None, 7, None, 0.7300000000000001, datetime.fromisoformat("2024-02-01T14:30"), False],
        [None, " "],
        [None, 123456789012, " Sør ", None, None, None],
    ]

    def edit(book):
        sheet = book.worksheets()[1]
        sheet.merge_range("C4:C5", "North")
        sheet.write_formula("D7", "=1/0", None, "#DIV/0!")
        sheet.write_formula("F7", "=2/4", None, 0.5)
        book.worksheets()[2].hide()

    table = read(workbook({"Notes": [["Read me"]], "Data": rows, "Lookup": TABLE}, edit))
    assert table.columns == ["id", "ward", "score", "seen", "ill"]
    assert table.frame.rows() == [
        ("007", "North", "1", "2024-01-31", "true"),
        ("7", "North", "0.7300000000000001", "2024-02-01 14:30:00", "false"),
        ("123456789012", "Sør", "#DIV/0!", None, "0.5"),
    ]
    assert table.locate(2) == "row 7"


def test_one_of_several_tables_must_be_named(read, refusal):
    content = workbook({"2023": TABLE, "Last year": TABLE[:2]})
    assert "Name the `sheet` to read. The workbook's sheets are: '2023', 'Last" in refusal(content)
    assert "no sheet '2025'" in refusal(content, sheet="2025")
    assert read(content, sheet="last YEAR").rows == 1


@pytest.mark.parametrize("stored", [b"<v>0</v>", b"<v/>"], ids=["XlsxWriter", "openpyxl"])
def test_a_formula_that_was_never_calculated_is_refused(refusal, stored):
    parts = unzipped(workbook({"Data": [*TABLE[:2], ["b", "=B2/2"]]}))
    sheet = "xl/worksheets/sheet1.xml"
    content = zipped(parts | {sheet: parts[sheet].replace(b"<v>0</v>", stored)})
    assert "formula at row 3, column 2 has never been calculated" in refusal(content)


def test_a_formula_that_was_calculated_as_zero_is_zero(read):
    parts = unzipped(workbook({"Data": [*TABLE[:2], ["b", "=B2-1"]]}))
    parts["xl/workbook.xml"] = parts["xl/workbook.xml"].replace(b' fullCalcOnLoad="1"', b"")
    assert read(zipped(parts)).frame.row(-1) == ("b", "0")


@pytest.mark.parametrize(
    ("rows", "cause"), [([*TABLE, [], ["Total", 1]], "Row 5 looks like totals"), ([], "is empty")]
)
def test_a_sheet_is_refused_as_its_csv_would_be(refusal, rows, cause):
    assert cause in refusal(workbook({"Data": rows}))


def test_a_workbook_that_is_cut_short_is_refused(refusal):
    assert "damaged or cut short" in refusal(workbook({"Data": TABLE})[:-50])


def test_a_workbook_whose_parts_have_backslashes_is_read(read):
    parts = unzipped(workbook({"Data": TABLE}))
    content = zipped({name.replace("/", "\\"): part for name, part in parts.items()})
    assert read(content).frame.rows() == [("a", "1"), ("b", "0")]


def test_a_formula_without_a_result_spoils_only_its_own_column(read):
    table = read(workbook({"Data": [[None, "id", "half", "score"], [None, "a", "=D2/2", 1]]}))
    assert (list(table.unreadable), table.column("score").to_list()) == (["half"], ["1"])
