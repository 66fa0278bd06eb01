import gzip
import json
import os
import re
import struct
import subprocess
import sys
from zipfile import ZIP_BZIP2, ZIP_STORED

import numpy as np
import pyarrow as pa
import pytest

from paritywatch.errors import InputError
from paritywatch.limits import Limits
from paritywatch.readers.subprocess_reader import DecodeRequest, decode_in_subprocess
from paritywatch.readers.workbook import sheet_batches
from tests.readers.files import DEPRESJON, VLOGS, npy, parquet, unzipped, workbook, zipped

TABLE = [["a", "b", "c"], [1, 2, 3], [4, 5, 6]]
CSV = "a,b,c\n1,2,3\n4,5,6\n"
LONGER = CSV + "7,8,9\n" * 100
JSON = '{"a": 1, "b": 2, "c": 3}\n' * 2
CAP_BYTES = 2**30
UNDER_A_CAP = f"""
import json, resource, sys
from pathlib import Path
resource.setrlimit(resource.RLIMIT_DATA, ({CAP_BYTES}, {CAP_BYTES}))
from paritywatch import InputError, readers
for path in Path(sys.argv[1]).iterdir():
    try:
        if readers.holds_sequences(path):
            readers.read_sequences(path, path.parent.parent)
        else:
            readers.read_table(path)
    except InputError as error:
        print(json.dumps([path.name, str(error)]))
"""


def patched(archive, offset, value):
    """The archive with a field of its last directory entry changed (APPNOTE, 4.3.12)."""
    start = archive.rindex(b"PK\x01\x02") + offset
    return archive[:start] + value + archive[start + len(value) :]


def claiming(size, entries):
    return patched(zipped(entries), 24, struct.pack("<I", size))


@pytest.mark.parametrize(
    ("content", "limit", "amount"),
    [
        (CSV, "columns", 3),
        (JSON, "columns", 3),
        (CSV, "cells", 6),
        (JSON, "cells", 6),
        (CSV, "table_bytes", 18),
        (parquet(dict.fromkeys("abc", (1, 2))), "cells", 6),
        *(
            (packed, limit, len(LONGER))
            for packed in (gzip.compress(LONGER.encode(), mtime=0), zipped({"a.csv": LONGER}))
            for limit in ("packed_table_bytes", "unpacked_bytes", "table_bytes")
        ),
        (workbook({"Data": TABLE}), "sheet_cells", 9),
        (zipped(DEPRESJON), "archive_entries", 3),
        (zipped(DEPRESJON), "unpacked_bytes", sum(map(len, DEPRESJON.values()))),
        (zipped(DEPRESJON), "packed_table_bytes", max(map(len, DEPRESJON.values()))),
    ],
    ids=lambda value: str(value)[:18],
)
def test_a_file_is_read_at_a_limit_and_refused_just_past_it(read, refusal, content, limit, amount):
    assert read(content, **{limit: amount}).rows >= 2
    message = refusal(content, **{limit: amount - 1})
    assert re.search(f"more than {amount - 1} .*limit `{limit}`", message)


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces the cap")
def test_small_files_that_ask_for_gigabytes_are_refused_under_a_cap_on_memory(tmp_path):
    sheet, parts = "xl/worksheets/sheet1.xml", unzipped(workbook({"Data": TABLE}))
    far_corner = parts[sheet].replace(b'<c r="C3"', b'<c r="XFD1048576"')
    one_long_text = pa.DictionaryArray.from_arrays(np.zeros(10**5, "i4"), ["x" * 10**5])
    # Each empty entry has 2 packed bytes, then its unpacked size, then a name of 5 letters.
    five = {f"{index}.csv": "" for index in range(5)}
    bomb = zipped(five).replace(b"\2\0\0\0\0\0\0\0\5\0", b"\2\0\0\0\0\0\0\xf0\5\0")
    huge = npy(np.zeros((1, 3))).replace(b"(1, 3), }         ", b"(9999999999, 3), }")
    files = {
        "unpacked_bytes": bomb,
        "packed_table_bytes": claiming(2**31, dict(reversed(DEPRESJON.items()))),
        "packed_table_bytes.gz": gzip.compress(bytes(2**24)) * 1024,
        "packed_table_bytes.zip": claiming(2**31, {"table.csv": CSV}),
        "archive_entries": zipped(dict.fromkeys(map(str, range(100_001)), ""), ZIP_STORED),
        "array_bytes": zipped(VLOGS | {"7/7_visual.npy": huge}),
        "json_depth": b'{"a":' * 10**7,
        "columns": b"a," * 10**5 + b"\n1\n",
        "row_bytes": b'a,b\n1,"' + b"x\n" * 10**7,
        "decoding_bytes": zipped(parts | {sheet: far_corner}),
        "decoding_bytes.parquet": parquet({"note": one_long_text}, store_schema=False),
        "table_bytes.csv": CSV.encode(),
    }
    (folder := tmp_path / "files").mkdir()
    for name, content in files.items():
        (folder / name).write_bytes(content)
    os.truncate(folder / "table_bytes.csv", 5 * 2**30)
    few_threads = os.environ | {"POLARS_MAX_THREADS": "2", "OPENBLAS_NUM_THREADS": "1"}
    command = [sys.executable, "-c", UNDER_A_CAP, folder]
    lines = subprocess.check_output(command, env=few_threads).splitlines()
    named = {
        name: re.findall(r"limit `(\w+)`", message) for name, message in map(json.loads, lines)
    }
    assert named == {name: [name.split(".")[0]] for name in files}


def test_a_decoder_that_takes_too_long_is_ended(tmp_path):
    os.mkfifo(never_opens := tmp_path / "pipe")
    request = DecodeRequest(kind="workbook", limits=Limits(decoding_seconds=1))
    with (
        pytest.raises(InputError, match="limit `decoding_seconds`"),
        decode_in_subprocess(sheet_batches, never_opens, request) as batches,
    ):
        next(batches)


@pytest.mark.parametrize("name", ["../x.csv", "a/../../x.csv", "/x.csv", "..\\x.csv", "C:\\x.csv"])
def test_a_path_that_leads_out_of_the_archive_is_refused(refusal, name):
    assert "leads out of the archive" in refusal(zipped(DEPRESJON | {name: "x"}))


def test_an_entry_cannot_unpack_to_more_than_it_declares(refusal):
    assert "is damaged" in refusal(claiming(30, DEPRESJON))


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (zipped(DEPRESJON, ZIP_BZIP2), "not packed with Deflate"),
        (patched(zipped(DEPRESJON), 8, b"\1"), "needs a password"),
        (zipped(DEPRESJON | {"./scores.csv": "x"}), "twice"),
        (zipped(DEPRESJON)[:-30], "cut short"),
    ],
    ids=["bzip2", "password", "twice", "cut"],
)
def test_an_archive_that_cannot_be_read_safely_is_refused(refusal, content, cause):
    assert cause in refusal(content)
