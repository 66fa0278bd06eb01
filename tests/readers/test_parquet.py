from datetime import UTC, datetime
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from paritywatch.readers import read_table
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


@pytest.mark.parametrize(
    ("cells", "cause"),
    [
        ([[1], [2]], "'x' holds lists or objects"),
        ([b"\xff"], "'x' holds bytes that are not text"),
        (["a", "b\0"], "NUL character at row 2"),
        (pa.array([0, 5_000_000], pa.date32()), "outside the years 1 to 9999 at row 2"),
        (pa.array([], pa.int64()), "no rows"),
    ],
)
def test_a_column_that_no_report_could_hold_is_refused(refusal, cells, cause):
    assert cause in refusal(parquet({"x": cells}))


def test_a_file_that_is_cut_short_is_refused(refusal):
    assert "Parquet file is damaged" in refusal(parquet({"x": [1, 2]})[:-20])
