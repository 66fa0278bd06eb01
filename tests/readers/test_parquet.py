import io
from datetime import UTC, datetime
from decimal import Decimal
from uuid import UUID

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from paritywatch.errors import InputError
from paritywatch.limits import Limits
from paritywatch.readers import read_table
from paritywatch.readers.folders import content_sha256
from tests.readers.files import parquet


def test_adult_equals_what_arrow_reads(real_data):
    path = real_data / "adult.parquet"
    assert read_table(path).frame.to_dict(as_series=False) == pq.read_table(path).to_pydict()


def test_columns_keep_their_types_and_text_is_trimmed(read):
    noon = datetime(2024, 1, 31, 12, tzinfo=UTC)
    columns = {
        " id": [2**63 - 1, None],
        "sex": pa.array([" F", ""]).dictionary_encode(),
        "ward": [b"North", "Sør".encode()],
        "score": [0.1, float("nan")],
        "weight": [Decimal("1.50"), None],
        "seen": [noon, None],
    }
    table = read(parquet(columns))
    assert table.columns == ["id", "sex", "ward", "score", "weight", "seen"]
    assert table.frame.rows() == [
        (2**63 - 1, "F", "North", 0.1, Decimal("1.5"), noon),
        (None, None, "Sør", None, None, None),
    ]


def test_types_and_encodings_of_other_writers_keep_their_values(read):
    columns = {
        "uuid": pa.array([UUID(int=2**127).bytes], pa.uuid()),
        "zoned": pa.array([0], pa.timestamp("ms", "+05:30")),
        "half": np.array([0.9], np.float16),
        "split": pa.array([Decimal("1.5")], pa.decimal128(7, 3)),
        "wide": pa.array([Decimal("2.5")], pa.decimal256(50, 1)),
    }
    table = read(parquet(columns, use_dictionary=False, use_byte_stream_split=["split"]))
    epoch = datetime(1970, 1, 1, tzinfo=UTC)
    assert table.frame.rows() == [(str(UUID(int=2**127)), epoch, 0.9, Decimal("1.5"), "2.5")]


def test_int96_times_beyond_the_range_of_nanoseconds_are_right(read):
    times = [datetime.fromisoformat(day) for day in ("9999-12-31", "0001-01-01", "2024-01-31")]
    content = parquet({"at": times}, use_deprecated_int96_timestamps=True, store_schema=False)
    assert read(content).column("at").to_list() == times


def test_int96_times_are_instants_where_the_writer_says_so(read):
    noon = datetime(2026, 3, 7, 12, tzinfo=UTC)
    local, options = noon.replace(tzinfo=None), {"use_deprecated_int96_timestamps": True}
    zoned = pa.array([noon], pa.timestamp("us", "America/New_York"))
    table = read(parquet({"zoned": zoned, "local": [local]}, **options))
    assert table.frame.rows() == [(noon, local)]

    file, times = io.BytesIO(), pa.table({"at": [local]})
    with pq.ParquetWriter(file, times.schema, store_schema=False, **options) as writer:
        writer.write_table(times)
        writer.add_key_value_metadata({"org.apache.spark.version": "3.5.1"})
    assert read(file.getvalue()).frame.rows() == [(noon,)]


def test_a_column_that_no_report_could_hold_is_refused_only_when_it_is_used(read):
    causes = [
        ("list", [[1], [2]], "'list' holds lists or objects"),
        ("vector", [{"values": [0.1, 0.9]}] * 2, r"\[:, 1\]"),
        ("bytes", [b"\xff"] * 2, "'bytes' holds bytes that are not text"),
        ("latin", pa.array([b"\xd8"] * 2).view(pa.string()), "text that is not UTF-8"),
        ("never", pa.array([None, 2**62], pa.timestamp("ms")), "years 1 to 9999 at row 2"),
        ("nul", ["a", "b\0"], "NUL character at row 2"),
        ("far", pa.array([0, 5_000_000], pa.date32()), "outside the years 1 to 9999 at row 2"),
        ("twin", [1, 2], "Two columns are named 'twin', and they differ at row 2"),
        ("^a$", [1, 2], "read as a pattern"),
    ]
    names, cells, _ = zip(*causes, strict=True)
    stored = pa.table([*cells, [1, 3], [7, 8], [7, 8]], [*names, "twin", "id", "id"])
    table = read(parquet(stored))
    assert table.column("id").to_list() == [7, 8]
    for name, _, cause in causes:
        with pytest.raises(InputError, match=cause):
            table.column(name)


def test_a_file_without_rows_is_refused(refusal):
    assert "no rows" in refusal(parquet({"x": pa.array([], pa.int64())}))


def test_a_file_that_is_cut_short_is_refused(refusal):
    assert "Parquet file is damaged" in refusal(parquet({"x": [1, 2]})[:-20])


@pytest.fixture
def folder(tmp_path):
    rows = {"site": ["007", "a/b c", None], "year": [2024] * 3, "score": [1, 2, 3]}
    pq.write_to_dataset(pa.table(rows), tmp_path, ["site", "year"])
    (tmp_path / "_SUCCESS").touch()
    (tmp_path / ".part-0.parquet.crc").write_text("crc")
    return tmp_path


def test_a_folder_is_one_table_with_its_partitions_as_text(folder):
    (folder / "_temporary").mkdir()
    (folder / "_temporary/part").write_bytes(parquet({"score": [9]}))
    assert sorted(read_table(folder).frame.rows()) == [
        (1, "007", "2024"),
        (2, "a/b c", "2024"),
        (3, None, "2024"),
    ]


def test_a_column_whose_type_differs_between_parts_is_widened_or_refused(tmp_path):
    (tmp_path / "0").write_bytes(parquet({"score": [1], "late": [None], "mixed": [1]}))
    (tmp_path / "1").write_bytes(parquet({"score": [0.5], "late": [2], "mixed": ["a"]}))
    table = read_table(tmp_path)
    assert table.frame.drop("mixed").rows() == [(1.0, None), (0.5, 2)]
    with pytest.raises(InputError, match="'mixed' has different types"):
        table.column("mixed")


@pytest.mark.parametrize(
    ("stray", "cause"),
    [("_delta_log/0.json", "Delta Lake"), ("more.csv", "'more.csv', which is not")],
)
def test_a_folder_whose_parquet_files_may_not_be_the_table_is_refused(folder, stray, cause):
    (folder / stray).parent.mkdir(exist_ok=True)
    (folder / stray).write_text("a")
    with pytest.raises(InputError, match=cause):
        read_table(folder)


@pytest.mark.parametrize("limit", ["archive_entries", "cells"])
def test_a_folder_is_held_to_the_limits_as_a_whole(folder, limit):
    with pytest.raises(InputError, match=f"limit `{limit}`"):
        read_table(folder, limits=Limits(**{limit: 2}))


def test_a_folder_has_another_hash_once_a_partition_is_renamed(folder):
    before = content_sha256(folder, Limits())
    (folder / "site=007").rename(folder / "site=008")
    assert content_sha256(folder, Limits()) != before
