"""Excel workbooks. Cells become the text that a CSV of the sheet would hold, at full precision."""

from itertools import chain
from pathlib import Path

from paritywatch.errors import InputError
from paritywatch.limits import SEND_LESS, Limits
from paritywatch.readers.archives import Archive
from paritywatch.readers.batches import trimmed
from paritywatch.readers.grid import read_grid
from paritywatch.readers.header import SAMPLE_ROWS, find_header
from paritywatch.readers.isolation import DecodingOrder, decoding
from paritywatch.table import Table

WORKBOOK = "xl/workbook.xml"


def is_workbook(archive: Archive) -> bool:
    return WORKBOOK in map(str, archive.files)


def read_workbook(path: Path, archive: Archive, sheet: str | None, limits: Limits) -> Table:
    largest = max(entry.file_size for entry in archive.files.values())
    limits.enforce("table_bytes", largest, "A part of the workbook unpacks to {} bytes", SEND_LESS)
    with decoding(DecodingOrder(kind="workbook", path=path, sheet=sheet, limits=limits)) as batches:
        # A batch holds rows that are not empty, each after its number in the sheet.
        first = next(batches, None)
        if first is None:
            raise InputError("The sheet is empty. Give it a header, and a row for each case.")
        rows = trimmed(first[:SAMPLE_ROWS, 1:]).fill_null("").rows()
        index = find_header(rows)
        blocks = ((batch[:, 1:], batch[:, 0]) for batch in chain([first[index + 1 :]], batches))
        return read_grid(rows[index], first[index, 0], blocks, "row", limits)
