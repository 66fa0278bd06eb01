"""This module finds formulas that failed or were never calculated. calamine reads both as ''."""

import re
from collections import defaultdict
from functools import partial
from pathlib import Path
from typing import IO
from xml.etree import ElementTree
from zipfile import ZipFile

from paritywatch.errors import InputError

WORKBOOK = "xl/workbook.xml"
_FORMULA_OR_ERROR = re.compile(rb'f>|t="e"')
_CHUNK_BYTES = 2**20


def formula_errors(path: Path, sheet: str) -> dict[int, dict[int, str]]:
    """Return errors such as #DIV/0! by row and column, from 0. Refuse a formula with no result."""
    with ZipFile(path) as archive:
        with archive.open(WORKBOOK) as file:
            workbook = ElementTree.parse(file).getroot()
        part = _sheet_path(archive, workbook, sheet)
        with archive.open(part) as file:
            if not _has_formulas(file):
                return {}
        with archive.open(part) as file:
            return _errors(file, _placeholders(workbook))


def _placeholders(workbook: ElementTree.Element) -> set[str | None]:
    """Return the results that mean 'not calculated'. XlsxWriter stores 0 and sets a flag."""
    asks = any(
        entry.get("fullCalcOnLoad") in ("1", "true") for entry in workbook.iterfind("{*}calcPr")
    )
    return {None, "", "0"} if asks else {None, ""}


def _sheet_path(archive: ZipFile, workbook: ElementTree.Element, sheet: str) -> str:
    """Return the name of the sheet's XML in the archive (ECMA-376, part 2, on relationships)."""
    entry = next(entry for entry in workbook.iterfind(".//{*}sheet") if entry.get("name") == sheet)
    link = next(value for key, value in entry.items() if key.endswith("}id"))
    with archive.open("xl/_rels/workbook.xml.rels") as file:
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


def _errors(file: IO[bytes], placeholders: set[str | None]) -> dict[int, dict[int, str]]:
    errors: defaultdict[int, dict[int, str]] = defaultdict(dict)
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
                errors[row - 1][column - 1] = result or "#N/A"
            elif result in placeholders and kind in (None, "n") and cell.find(formula) is not None:
                raise InputError(
                    f"The formula at row {row}, column {column} has never been calculated. Open "
                    "the workbook in a spreadsheet program, and save it again."
                )
        element.clear()
    return errors


def _column_number(reference: str) -> int:
    """Return the column of a cell's reference, from 1, as in 28 for AB12."""
    number = 0
    for letter in reference.rstrip("0123456789"):
        number = 26 * number + ord(letter) - ord("A") + 1
    return number
