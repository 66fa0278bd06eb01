"""Any file gives the rows that were written, or an InputError.

PARITYWATCH_FUZZ=20 tries twenty times as many files, and new ones on each run.
"""

import csv
import io
import json
import os
from contextlib import suppress
from datetime import date
from unittest.mock import patch
from zipfile import ZIP_STORED

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from paritywatch.errors import InputError
from paritywatch.inputs.numbers import read_numbers
from paritywatch.inputs.times import read_times
from paritywatch.readers import read_sequences, text, write_csv
from paritywatch.table import Table
from tests.readers.files import DEPRESJON, VLOGS, arrow, parquet, unzipped, workbook, zipped
from tests.readers.forked_decoder import ForkedDecoder

EFFORT = int(os.environ.get("PARITYWATCH_FUZZ", "1"))
CELLS = st.text('ab1é語 ,;|\t"\n\\{}[]:', max_size=5)
WORKBOOK = unzipped(workbook({"Data": [["id", "x"], ["a", 1.5], ["b", date(2024, 1, 31)]]}))
TYPED = {"a": ["x", None], "b": [1.5, 2], "c": [date(2024, 1, 31)] * 2}
PARQUET, ARROW = parquet(TYPED), arrow(TYPED)


def fuzz(examples):
    return settings(
        max_examples=examples * EFFORT,
        derandomize=EFFORT == 1,
        deadline=None,
        database=None,
        suppress_health_check=list(HealthCheck),
    )


def strung(*pieces):
    return st.lists(st.sampled_from(pieces), max_size=30).map("".join)


@st.composite
def damaged(draw, content):
    data = bytearray(content.encode() if isinstance(content, str) else content)
    random = draw(st.randoms(use_true_random=True))
    for _ in range(draw(st.integers(1, 3))):
        place = random.randrange(len(data))
        byte = random.choice([*b'09-,"\n\0\xff', random.randrange(256)])
        data[place : place + random.choice([0, 1, 1, 1, 2])] = [byte]
    return bytes(data)


def with_a_damaged_entry(entries):
    def damage(name):
        return damaged(entries[name]).map(lambda content: zipped(entries | {name: content}))

    return st.sampled_from(sorted(entries)).flatmap(damage)


@pytest.fixture(scope="module")
def survives(read, tmp_path_factory):
    """What is accepted can be stored, loaded and read back, and keeps every row."""
    path = tmp_path_factory.mktemp("fuzzing") / "table.parquet"

    def survives(content):
        try:
            table = read(content)
        except InputError:
            return None
        table.save(path)
        loaded = Table.load(path)
        assert (loaded.columns, loaded.frame.rows()) == (table.columns, table.frame.rows())
        written = io.StringIO(b"".join(write_csv(loaded)).decode(), newline="")
        assert len(list(csv.reader(written))) == table.rows + 1
        return table

    return survives


@fuzz(80)
@given(
    st.lists(st.tuples(CELLS, CELLS), max_size=8),
    st.sampled_from(",;\t|"),
    st.sampled_from(["\n", "\r\n"]),
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    st.integers(120, 150) | st.just(text.BLOCK_CHARACTERS),
)
def test_csv_gives_what_python_wrote_wherever_blocks_end(read, cells, mark, end, quoting, block):
    # A real first block holds enough rows to show the separator.
    plain = [("x", "y")] * (8 if block < text.BLOCK_CHARACTERS else 1)
    rows = [(f"p{index}", *pair, "1") for index, pair in enumerate(plain + cells)]
    file, lines = io.StringIO(), []
    writer = csv.writer(file, delimiter=mark, lineterminator=end, quoting=quoting)
    for row in [("id", "a", "b", "ill"), *rows]:
        lines.append(file.getvalue().count("\n") + 1)
        writer.writerow(row)
    with patch.object(text, "BLOCK_CHARACTERS", block):
        table = read(file.getvalue())
    assert table.frame.rows() == [tuple(cell.strip() or None for cell in row) for row in rows]
    assert table.lines.to_list() == lines[1:]


@fuzz(60)
@given(
    st.lists(st.fixed_dictionaries({"a": CELLS, 'b"}': st.integers()}), min_size=1, max_size=6),
    st.sampled_from([None, 1, "lines"]),
    st.integers(8, 90),
)
def test_json_gives_what_python_wrote_wherever_blocks_end(read, records, layout, block):
    lines = "\n".join(map(json.dumps, records))
    with patch.object(text, "BLOCK_CHARACTERS", block):
        table = read(lines if layout == "lines" else json.dumps(records, indent=layout))
    expected = [{"a": one["a"].strip() or None, 'b"}': str(one['b"}'])} for one in records]
    assert table.frame.to_dicts() == expected


@fuzz(80)
@given(
    strung("a,b\n", "1,2\n", *'\n\n,,,;\t"" 1aé\r\u00a0', "Total", "sep=;\n", "^a.*$", "*")
    | st.binary(max_size=40)
)
def test_any_text_is_read_or_refused(survives, content):
    survives(content)


@fuzz(60)
@given(damaged('[{"a": 1, "b": "x\\"]"},\n{"": null, "^a$": true}, {"a": -2.5e3}]'))
def test_a_json_list_is_accepted_only_with_the_records_that_python_finds(survives, content):
    if content.startswith(b"[{") and (table := survives(content)):
        assert table.rows == len(json.loads(content))


@fuzz(40)
@given(damaged(zipped(DEPRESJON)) | with_a_damaged_entry(DEPRESJON))
def test_a_damaged_actigraphy_archive_is_read_or_refused(survives, content):
    survives(content)


@pytest.mark.filterwarnings("ignore:.*created on Python 2")
@fuzz(100)
@given(damaged(zipped(VLOGS, ZIP_STORED)) | with_a_damaged_entry(VLOGS))
def test_damaged_sequences_are_finite_or_refused(saved, tmp_path, content):
    with suppress(InputError):
        labels, sequences = read_sequences(saved(content), tmp_path)
        assert sequences.samples == labels.rows
        assert all(np.isfinite(stream.values).all() for stream in sequences.streams)


@pytest.mark.parametrize(
    ("intact", "files"),
    [
        (zipped(WORKBOOK), with_a_damaged_entry(WORKBOOK)),
        (PARQUET, damaged(PARQUET)),
        (ARROW, damaged(ARROW)),
    ],
    ids=["workbook", "parquet", "arrow"],
)
def test_a_damaged_binary_table_is_read_or_refused(survives, monkeypatch, intact, files):
    monkeypatch.setattr("subprocess.Popen", ForkedDecoder)
    assert survives(intact).rows == 2
    refused = set()

    @fuzz(60)
    @given(files)
    def check(content):
        refused.add(survives(content) is None)

    check()
    assert refused == {True, False}


@fuzz(60)
@given(st.floats(allow_nan=False, allow_infinity=False), st.sampled_from(".,"))
def test_any_float_survives_either_decimal_mark(number, mark):
    cells = [cell.replace(".", mark) for cell in (repr(number), "0.5")]
    assert read_numbers(Table.of({"x": cells}), "x")[0] == number


@fuzz(30)
@given(
    st.lists(damaged("2024-01-31T14:30:00.5+01:00") | damaged("31 Jan 2024 2:30 pm"), max_size=2)
)
def test_any_time_is_a_python_datetime_or_is_refused(cells):
    with suppress(InputError):
        table = Table.of({"at": [cell.decode("latin-1") for cell in cells]})
        assert None not in read_times(table, "at", "Europe/Oslo").to_list()
