import bz2
import pickle

import polars as pl
import pytest

import paritywatch
from paritywatch.inputs.numbers import read_numbers
from paritywatch.readers import read_table, text
from tests.readers.files import stata, zipped

CLEAN = "id,sex,score\n007,F,1\n7,Mâle,0.73\n"
ROWS = [("007", "F", "1"), ("7", "Mâle", "0.73")]


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        CLEAN.rstrip(),
        "\ufeff" + CLEAN,
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace("\n", "\r\r\n"),
        CLEAN.replace(",", ";"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", "|"),
        CLEAN.replace(",", " ,\u00a0"),
        CLEAN.replace("\n", ",,\n"),
        CLEAN.replace("\n", ",\n", 1),
        CLEAN.replace("\n", "\n\n  \n,,\n\u00a0\n"),
        "sep=;\n" + CLEAN.replace(",", ";"),
        "Screening results\n\n" + CLEAN,
        "Screening results,,\nExported:,2024,\n,,\n" + CLEAN,
        "Title\n" * 6 + CLEAN,
        "Oslo, spring\n" + CLEAN.replace(",", ";"),
        ",,,\n,id,sex,score\n,007,F,1\n,7,Mâle,0.73\n",
        '"id", "sex" ,"score"\n"007", "F", "1"\n7," Mâle ",0.73\n',
    ],
)
def test_a_file_as_people_save_it_gives_the_clean_rows(read, content):
    table = read(content)
    assert (table.columns, table.frame.rows()) == (["id", "sex", "score"], ROWS)


def test_compas_gives_the_counts_that_propublica_published(real_data, read):
    european = "COMPAS;;\r\n\r\n" + (real_data / "compas.csv").read_text().upper().replace(",", ";")
    for table in read_table(real_data / "compas.csv"), read(european):
        spec = {"label": "two_year_recid", "score": "decile_score", "threshold": 5}
        counts = paritywatch.audit(table, **spec, sensitive=["race"]).overall.counts
        assert (counts.tn, counts.fp, counts.fn, counts.tp) == (2681, 1282, 1216, 2035)


def test_decimal_commas_are_learned_from_any_column(read):
    table = read("score;weight\n0,5;1,250\n0,25;2,000\n")
    assert read_numbers(table, "weight").tolist() == [1.25, 2]


def test_a_late_fraction_survives_a_column_that_is_coded(read, monkeypatch):
    monkeypatch.setattr(text, "BLOCK_CHARACTERS", 10_000)
    table = read("sex,score\n" + "F,1\n" * 9_000 + "M,0.73\n")
    assert isinstance(table.frame["score"].dtype, pl.Categorical)
    assert table.column("score").dtype == pl.String
    assert read_numbers(table, "score").tolist() == [1] * 9_000 + [0.73]
    assert table.locate(9_000) == "line 9002"


def test_quotes_hold_separators_and_line_ends_and_inches_are_text(read):
    table = read('id,note\n1,"a, ""b""\r\nc"\n\n2,5\'11"\n3,6\'1"\n4,""\n')
    assert table.column("note").to_list() == ['a, "b"\nc', "5'11\"", "6'1\"", None]
    assert table.lines.to_list() == [2, 5, 6, 7]


@pytest.mark.parametrize("cell", ['" a"', '"a "', '"\na"', '"a\u00a0"', " a", "a\t", '""'])
@pytest.mark.parametrize("position", range(3))
def test_one_padded_cell_among_quoted_ones_is_trimmed(read, cell, position):
    row, expected = ['"x y"'] * 3, ["x y"] * 3
    row[position], expected[position] = cell, "a" if "a" in cell else None
    table = read(f'id,note,site\n{",".join(row)}\n"p2","b","c"\n')
    assert table.frame.row(0) == tuple(expected)


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("ILL,id,Sex", "The header is repeated at line 2002"),
        ("Total,,2000", "Line 2002 looks like totals"),
        (",Total,2000", "Line 2002 looks like totals"),
    ],
)
def test_rows_that_are_not_data_are_found_in_coded_columns(read, refusal, row, cause):
    rows = "".join(f"p{index},{'FM'[index % 2]},1\n" for index in range(2_000))
    assert isinstance(read(f"id,sex,ill\n{rows}").frame["sex"].dtype, pl.Categorical)
    assert cause in refusal(f"id,sex,ill\n{rows}{row}\n{rows}")


def test_the_index_that_pandas_writes_is_a_column_named_for_its_place(read):
    assert read(",label,sex\n0,1,F\n1,0,M\n").columns == ["column 1", "label", "sex"]


@pytest.mark.parametrize(
    "content",
    [
        "smoker,sex\nsmoker,F\nnever,M\n",
        "surgery,sex,ill\ntotal,F,1\ntotal,M,0\n",
        "ill,rating\n1,good\n0,average\n",
        "id,2023,2024\na,1,2\nb,3,4\n",
        "a.*,*\n1,2\n3,4\n",
        "PAR1,b\n1,2\n3,4\n",
        'id,sex,note\n1,F,"seen\ntired, pale, thin"\n2,M,\n',
    ],
)
def test_data_that_resembles_a_stray_row_is_kept(read, content):
    table = read(content)
    assert (table.columns, table.rows) == (content.split("\n")[0].split(","), 2)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (CLEAN + "8,F\n", "Line 4 has 2 cells, where the table under the header at line 1 has 3"),
        (CLEAN + "8,F,0,5\n", "Line 4 has 4 cells"),
        ("ill,score\n1,0,5\n0,0,7\n", "Line 2 has 3 cells"),
        ("ill,sex\nyes,F,a\nno,F,b\n", "Line 2 has 3 cells"),
        ('Title\n\nid,note\n1,"a\nb"\n\n2\n3,c\n4,d\n', "Line 7 has 1 cell"),
        ("id,sex\n1,F\n" + CLEAN + "8,F,1\n", "Line 3 has 3 cells"),
        ("a,b,\n1,2,\n3,4,late\n", "Line 3 holds 'late' to the right"),
        (CLEAN + CLEAN, "header is repeated at line 4"),
        (CLEAN + "\ufeffSCORE,id,Sex\n1,8,F\n", "header is repeated at line 4"),
        (CLEAN + "Total,,1.73\n", "Line 4 looks like totals"),
        (CLEAN + "Subtotal,,1.73\n8,F,1\n", "Line 4 looks like totals"),
        (CLEAN + "All patients,,0.8\n", "Line 4 looks like totals"),
        ("ill,sex\n1,F\n0,M\n1,Total\n", "Line 4 looks like totals"),
        (CLEAN + "8,F,0.5\n,,2.23\n", "Line 5 looks like totals"),
        (CLEAN + "Source: the ward,,\n", "Line 4 has one filled cell"),
        (CLEAN + '8,"F,1\n9,M,0\n', "quote in the row at line 4 is never closed"),
        (CLEAN + '8,"F"x",1\n', "quote at line 4 does not enclose"),
        (CLEAN + '8,",1\n9,",0\n', "quote at line 4 runs on to line 5"),
        (CLEAN + '8,"F,1\n9,M,0\n10,M",1\n', "quote at line 4 runs on to line 6"),
        ("id,sex,id\n1,F,2\n", "Two columns are named 'id', and they differ at line 2"),
        ("id,^a$\n1,F\n", "Rename"),
        ("1,0,0.5\n0,1,0.7\n", "starts with numbers at line 1"),
        ("F,1,1\nF,1,0\nF,1,1\nM,0,1\n", "row of data at line 1, and has no header"),
        ("p01,F,2024-01-31,0.5\np02,F,2024-02-01,1\n", "has no header"),
        ('a,b\nSex,Ill\n"{""ImportId"":""QID1""}",\nF,1\n', "extra header rows down to line 3"),
        (CLEAN + "8,F\0,1\n", "Line 4 holds a NUL"),
        ("id,sex\n", "no rows"),
        ("\n \n", "no rows"),
        ("", "no rows"),
    ],
)
def test_a_row_that_is_no_case_is_refused_by_its_line(refusal, content, cause):
    assert cause in refusal(content)


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16", "utf-16-le"])
def test_another_encoding_is_read_only_when_it_is_named(read, refusal, encoding):
    assert read(CLEAN.encode(encoding), encoding).frame.rows() == ROWS
    assert "`encoding`" in refusal(CLEAN.encode(encoding))


def test_bytes_that_do_not_decode_are_found_by_line(refusal):
    assert "not utf-8 text at line 3" in refusal(CLEAN.encode("cp1252"))


@pytest.mark.parametrize("encoding", ["klingon", "zlib", "", "utf\0"])
def test_what_is_no_text_encoding_is_refused(refusal, encoding):
    assert "not a text `encoding`" in refusal(CLEAN, encoding=encoding)


@pytest.mark.parametrize(
    ("content", "kind"),
    [
        (bz2.compress(CLEAN.encode()), "compressed with bzip2"),
        (stata(114), "from Stata"),
        (stata(118), "from Stata"),
        (b"HEADER RECORD*******LIBRARY HEADER RECORD!!!!!!!", "from SAS"),
        (b"HEADER RECORD*******LIBV8   HEADER RECORD!!!!!!!", "from SAS"),
        (zipped({"META-INF/manifest.xml": "", "content.xml": ""}), "OpenDocument"),
        (pickle.dumps(ROWS), "pickle"),
        (b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1", ".xls workbook"),
        (b"%PDF-1.7", "PDF"),
        (b"<!DOCTYPE html><p>Sign in", "web page"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_format_that_is_not_read_is_named(refusal, content, kind):
    assert kind in refusal(content)


SCORES = [0.11, 0.12, 0.13, 0.14, 0.15, 0.16, 0.17, 0.18]
NUMBERED = [str(n) for n in range(1, 9)]
CODED = [f"p{n}" for n in range(1, 9)]
STATES = ["AK", "AL", "CA", "MN", "ND", "NY", "OH", "TX"]


def with_footer(ids, footer):
    rows = (f"{id},{'FM'[n % 2]},{n % 2},{SCORES[n]}\n" for n, id in enumerate(ids))
    return f"id,sex,y,s\n{''.join(rows)}{footer}\n"


@pytest.mark.parametrize("ids", [NUMBERED, CODED, STATES])
@pytest.mark.parametrize(
    "footer",
    [
        "Mean,,,0.145\nSD,,,0.02",
        "Mean,,0.5,0.145\nVarianz,,0.3,0.0006",
        "Gesamtergebnis,,,1.16",
        "N=8,,,1.16",
        ",,,1.16\nMittelwert,,,0.145",
        "SD,,,0.024",
        "Median,,,0.145",
        "Min,,,0.11\nMax,,,0.18",
        "Max,,,0.18",
    ],
)
def test_a_footer_of_statistics_is_refused_at_its_first_line(refusal, ids, footer):
    assert "Line 10 looks like totals" in refusal(with_footer(ids, footer))


@pytest.mark.parametrize(
    ("ids", "last"),
    [
        (STATES, "SD,F,1,0.02"),
        (STATES, "SD,,,0.4"),
        (STATES, "SD,,1,0.4\nWY,,0,0.3"),
        (STATES, "Max,,1,0.4"),
        (STATES, "WY,1,1,1.16"),
        (STATES, "ALL,,1,0.4\nWY,F,0,0.3"),
        (CODED, "p9,,,1.16"),
        (NUMBERED, "9,,,1.16"),
    ],
)
def test_a_case_that_resembles_a_footer_is_kept(read, ids, last):
    assert read(with_footer(ids, last)).rows == 8 + len(last.split())


def test_a_footer_is_found_under_a_column_that_is_coded(refusal):
    assert "Line 12002 looks like totals" in refusal(
        "sex,s\n" + "F,1\nM,0\n" * 6_000 + "Mean,0.5\n"
    )
