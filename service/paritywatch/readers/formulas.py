"""This module finds formulas that failed or were never calculated. calamine reads both as ''."""

import re
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import IO
from xml.etree import ElementTree
from zipfile import ZipFile

WORKBOOK = "xl/workbook.xml"
_FORMULA_OR_ERROR = re.compile(rb'f>|t="e"')
_CHUNK_BYTES = 2**20


@dataclass(frozen=True)
class Formulas:
    """These are a sheet's formulas that have no result. Rows and columns count from 0."""

    errors: dict[int, dict[int, str]] = field(default_factory=lambda: defaultdict(dict))
    """These are errors such as #DIV/0!, by row and column."""
    uncalculated: dict[int, int] = field(default_factory=dict)
    """Each column with a formula that was never calculated has the first such row here."""


def read_formulas(path: Path, sheet: str) -> Formulas:
    """Find the formulas of one sheet that have no result."""
    with ZipFile(path) as archive:
        # Some writers put backslashes in a part's name, and letter case does not count in it.
        parts = {name.replace("\\", "/").lower(): name for name in archive.namelist()}

        def open_part(name: str) -> IO[bytes]:
            return archive.open(parts[name.replace("\\", "/").lower()])

        with open_part(WORKBOOK) as file:
            workbook = ElementTree.parse(file).getroot()
        part = _sheet_path(open_part, workbook, sheet)
        with open_part(part) as file:
            if not _has_formulas(file):
                return Formulas()
        with open_part(part) as file:
            return _without_result(file, _placeholders(workbook))


def _placeholders(workbook: ElementTree.Element) -> set[str | None]:
    """Return the results that mean 'not calculated'. XlsxWriter stores 0 and sets a flag."""
    asks = any(
        entry.get("fullCalcOnLoad") in ("1", "true") for entry in workbook.iterfind("{*}calcPr")
    )
    return {None, "", "0"} if asks else {None, ""}


def _sheet_path(
    open_part: Callable[[str], IO[bytes]], workbook: ElementTree.Element, sheet: str
) -> str:
    """Return the name of the sheet's XML in the archive (ECMA-376, part 2, on relationships)."""
    entry = next(entry for entry in workbook.iterfind(".//{*}sheet") if entry.get("name") == sheet)
    link = next(value for key, value in entry.items() if key.endswith("}id"))
    with open_part("xl/_rels/workbook.xml.rels") as file:
        links = ElementTree.parse(file).getroot()
    target = next(entry.attrib["Target"] for entry in links if entry.get("Id") == link)
    return target[1:] if target.startswith("/") else f"xl/{target}"


def _has_formulas(file: IO[bytes]) -> bool:
    before = b""
    for chunk in iter(partial(file.read, _CHUNK_BYTES), b""):
        if _FORMULA_OR_ERROR.search(before + chunk):
            return True
        before = chunk[-4:]
    return False


def _without_result(file: IO[bytes], placeholders: set[str | None]) -> Formulas:
    found = Formulas()
    row = 0
    for _, element in ElementTree.iterparse(file):
        namespace, _, tag = element.tag.rpartition("}")
        if tag != "row":
            continue
        # A row or a cell that does not give its place follows the one before it.
        row, column = int(element.get("r", row + 1)), 0
        value, formula = f"{namespace}}}v", f"{namespace}}}f"
        for cell in element:
            column = _column_number(cell.get("r", "")) or column + 1
            kind, result = cell.get("t"), cell.findtext(value)
            if kind == "e":
                found.errors[row - 1][column - 1] = result or "#N/A"
            elif result in placeholders and kind in (None, "n") and cell.find(formula) is not None:
                found.uncalculated.setdefault(column - 1, row - 1)
        element.clear()
    return found


def _column_number(reference: str) -> int:
    """Return the column of a cell's reference, from 1, as in 28 for AB12."""
    number = 0
    for letter in reference.rstrip("0123456789"):
        number = 26 * number + ord(letter) - ord("A") + 1
    return number
