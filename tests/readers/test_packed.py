import gzip

import pytest

from tests.readers.files import parquet, workbook, zipped

CSV = "sex;score\nØ;0,5\nM;1\n"
GZIPPED = gzip.compress(CSV.encode())


@pytest.mark.parametrize(
    "content",
    [
        GZIPPED,
        gzip.compress(CSV[:7].encode()) + gzip.compress(CSV[7:].encode()),
        zipped({"scores.csv": CSV}),
        zipped({"export": CSV, "__MACOSX/._export": "x"}),
        zipped({"data/README.txt": "Read me", "data/Table.CSV": CSV}),
    ],
    ids=["gzip", "two gzip members", "zip", "zip from macOS", "zip with a README"],
)
def test_a_packed_table_is_the_table_itself(read, content):
    table = read(content)
    assert table.frame.rows() == [("Ø", "0,5"), ("M", "1")]
    assert (table.decimal_mark, table.locate(1)) == (",", "line 3")


def test_any_format_can_be_packed_and_keeps_its_options(read):
    assert read(gzip.compress(CSV.encode("cp1252")), "cp1252").column("sex")[0] == "Ø"
    assert read(gzip.compress(b'{"a": 1}\n')).frame.rows() == [("1",)]
    assert read(gzip.compress(parquet({"a": [1]}))).frame.rows() == [(1,)]
    book = workbook({"One": [["a", "b"], [1, 2]], "Two": [["a", "b"], [3, 4]]})
    assert read(zipped({"a.xlsx": book}), sheet="Two").frame.rows() == [("3", "4")]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (GZIPPED[:-5], "damaged or cut short"),
        (GZIPPED[:-8] + bytes(8), "damaged or cut short"),
        (gzip.compress(GZIPPED), "packed twice"),
        (zipped({"a.csv.gz": GZIPPED}), "packed twice"),
        (gzip.compress(zipped({"a.csv": CSV})), "packed twice"),
        (zipped({"a.csv": CSV, "b.csv": CSV}), "2 tables, such as 'a.csv', 'b.csv'"),
        (zipped({}), "holds no table"),
        (zipped({"a.csv": CSV + "F\n"}), "In 'a.csv': Line 4 has 1 cell"),
        (gzip.compress(b"X\n\0\0\0\3"), "from R"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_is_not_one_packed_table_is_refused_with_its_cause(refusal, content, cause):
    assert cause in refusal(content)
