import io
from datetime import UTC, datetime

import polars as pl
import pyarrow as pa
import pyarrow.feather as feather
import pyarrow.parquet as pq
import pytest

from tests.readers.files import arrow, zipped

NOON = datetime(2024, 1, 31, 12, tzinfo=UTC)
COLUMNS = {
    " id": [2**63 - 1, None, 7],
    "sex": pa.array([" F", "", "M"]).dictionary_encode(),
    "score": [0.1, float("nan"), 1.0],
    "seen": [NOON, None, NOON],
}
ROWS = [(2**63 - 1, "F", 0.1, NOON), (None, None, None, None), (7, "M", 1.0, NOON)]


def by_polars(write, **options):
    file = io.BytesIO()
    write(pl.from_arrow(pa.table(COLUMNS)), file, **options)
    return file.getvalue()


@pytest.mark.parametrize(
    "content",
    [
        arrow(COLUMNS),
        arrow(COLUMNS, pa.ipc.new_stream, rows=1),
        by_polars(pl.DataFrame.write_ipc_stream, compression="zstd"),
        zipped({"README.txt": "About", "rows.feather": by_polars(pl.DataFrame.write_ipc)}),
    ],
    ids=["file", "stream of single rows", "compressed stream", "zipped"],
)
def test_columns_keep_their_types_and_text_is_trimmed(read, content):
    table = read(content)
    assert (table.columns, table.frame.rows()) == (["id", "sex", "score", "seen"], ROWS)


def test_adult_as_feather_equals_what_arrow_reads(read, real_data):
    adult, file = pq.read_table(real_data / "adult.parquet"), io.BytesIO()
    feather.write_feather(adult, file)
    assert read(file.getvalue()).frame.to_dict(as_series=False) == adult.to_pydict()


def test_a_nested_column_is_refused_only_when_it_is_used(read, refusal):
    content = arrow({"ill": [1, 0], "tags": [["a"], []]})
    assert read(content).column("ill").to_list() == [1, 0]
    assert "'tags'" in refusal(content)


@pytest.mark.parametrize("writer", [pa.ipc.new_file, pa.ipc.new_stream])
def test_a_file_that_is_cut_short_is_refused(refusal, writer):
    assert "damaged" in refusal(arrow({"ill": list(range(1000))}, writer)[:-100])


def test_a_stream_that_ends_between_two_batches_is_refused(refusal):
    unfinished = io.BytesIO()
    batch = pa.record_batch({"ill": [0, 1]})
    pa.ipc.new_stream(unfinished, batch.schema).write_batch(batch)
    assert pa.ipc.open_stream(unfinished.getvalue()).read_all().num_rows == 2
    assert "cut short" in refusal(unfinished.getvalue())


def test_empty_cells_that_take_no_space_still_count_toward_the_limit(refusal):
    assert "`cells`" in refusal(arrow({"ill": pa.Array.from_buffers(pa.null(), 2**31 - 1, [None])}))
