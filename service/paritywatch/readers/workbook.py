"""This module reads an Excel sheet as the text that its CSV would hold, at full precision."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import chain, islice
from pathlib import Path

import polars as pl
from python_calamine import CalamineSheet, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from paritywatch.errors import InputError
from paritywatch.frames import column_key
from paritywatch.limits import SEND_LESS, Limits
from paritywatch.readers.archives import Archive
from paritywatch.readers.batches import trimmed
from paritywatch.readers.formulas import WORKBOOK, read_formulas
from paritywatch.readers.grid import SAMPLE_ROWS, find_header, read_grid
from paritywatch.readers.subprocess_reader import BATCH_CELLS, DecodeRequest, decode_in_subprocess
from paritywatch.series import cell_text
from paritywatch.table import Table

_LISTED = 20


def is_workbook(archive: Archive) -> bool:
    """Tell whether a zip archive is an xlsx workbook."""
    return WORKBOOK in map(str, archive.files)


def read_workbook(path: Path, archive: Archive, sheet: str | None, limits: Limits) -> Table:
    """Read one sheet of a workbook, decoding it in a child process."""
    largest = max(entry.file_size for entry in archive.files.values())
    limits.enforce("table_bytes", largest, "A part of the workbook unpacks to {} bytes", SEND_LESS)
    request = DecodeRequest(kind="workbook", sheet=sheet, limits=limits)
    with decode_in_subprocess(sheet_batches, path, request) as batches:
        first = next(batches, None)
        if first is None:
            raise InputError("The sheet is empty. Give it a header, and a row for each case.")
        rows = first.frame[:SAMPLE_ROWS, 1:].fill_null("").rows()
        index = find_header(rows)
        frames = chain([first.frame[index + 1 :]], (batch.frame for batch in batches))
        blocks = ((frame[:, 1:], frame[:, 0]) for frame in frames)
        return read_grid(
            rows[index], first.frame[index, 0], blocks, "row", limits, first.unreadable
        )


def sheet_batches(path: Path, request: DecodeRequest) -> Iterator[Table]:
    """Yield the rows that are not empty, each after its number. This runs in the child process."""
    limits = request.limits
    with path.open("rb") as file:
        sheet = _choose(CalamineWorkbook.from_filelike(file), request.sheet)
    if sheet.start is None:
        return
    hint = "Clear stray cells far from the table, or save it as CSV."
    limits.enforce("sheet_cells", sheet.height * sheet.width, "The sheet spans {} cells", hint)
    limits.enforce_shape(sheet.height, sheet.width)
    left, formulas = sheet.start[1], read_formulas(path, sheet.name)
    unreadable = {
        str(column - left + 1): f"The formula at row {row + 1}, column {column + 1} has never been "
        "calculated. Open the workbook in a spreadsheet program, and save it again."
        for column, row in formulas.uncalculated.items()
    }
    rows = _rows(sheet, left, formulas.errors)
    while batch := list(islice(rows, BATCH_CELLS // sheet.width + 1)):
        numbers, *columns = zip(*batch, strict=True)
        cells = [pl.Series(str(i), column, pl.String) for i, column in enumerate(columns, 1)]
        # Excel shows nothing for an escaped NUL character, and Postgres cannot hold one.
        cells = [column.str.replace_all("\0", "", literal=True) for column in cells]
        frame = trimmed(pl.DataFrame([pl.Series("row", numbers), *cells]))
        frame = frame.filter(pl.any_horizontal(pl.col(pl.String).is_not_null()))
        if frame.height:
            yield Table(frame, unreadable=unreadable)


def _choose(workbook: CalamineWorkbook, name: str | None) -> CalamineSheet:
    """Return the sheet that was named, or else the only visible one that holds a table."""
    sheets = [sheet for sheet in workbook.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
    listed = ", ".join(repr(sheet.name[:40]) for sheet in sheets[:_LISTED])
    if name is not None:
        for sheet in sheets:
            if column_key(sheet.name) == column_key(name):
                return workbook.get_sheet_by_name(sheet.name)
        raise InputError(f"There is no sheet {name!r}. The sheets are: {listed}.")
    visible = [sheet.name for sheet in sheets if sheet.visible == SheetVisibleEnum.Visible]
    loaded = map(workbook.get_sheet_by_name, visible)
    tables = list(islice((sheet for sheet in loaded if min(sheet.height, sheet.width) > 1), 2))
    if len(tables) > 1 or not visible:
        raise InputError(f"Name the `sheet` to read. The workbook's sheets are: {listed}.")
    return tables[0] if tables else workbook.get_sheet_by_name(visible[0])


def _rows(
    sheet: CalamineSheet, left: int, errors: dict[int, dict[int, str]]
) -> Iterator[tuple[object, ...]]:
    """Yield each row after its number. Cells that are merged down a column all get its value."""
    merges = defaultdict(list)
    for (top, column), (bottom, right) in sheet.merged_cell_ranges or []:
        if column == right and 0 <= column - left < sheet.width:
            merges[top].append((column - left, bottom))
    merged: dict[int, tuple[int, str | None]] = {}
    # calamine starts at the sheet's first row, but at its first filled column.
    for index, row in enumerate(sheet.iter_rows()):
        if not (merged or index in errors) and row.count("") == len(row):
            continue
        cells = list(map(cell_text, row))
        for column, error in errors.get(index, {}).items():
            cells[column - left] = error
        merged |= {column: (bottom, cells[column]) for column, bottom in merges.get(index, [])}
        for column, (bottom, value) in list(merged.items()):
            cells[column] = value
            if bottom <= index:
                del merged[column]
        yield index + 1, *cells
