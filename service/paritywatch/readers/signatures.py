"""This module detects a file's format from its first bytes."""

import re
from pathlib import Path
from typing import Literal

from paritywatch.errors import InputError

SAVE = "Save the table as CSV, xlsx or Parquet."
ARROW_FILE, _ARROW_STREAM = b"ARROW1\0", b"\xff\xff\xff\xff"
_UNPACK = "Unpack it, and send the table itself, or pack that with gzip or zip."
_UNSUPPORTED = {
    rb"\xd0\xcf\x11\xe0": f"an .xls workbook, or one that needs a password. {SAVE}",
    rb"BZh\d1AY|\xfd7zXZ|\x28\xb5\x2f\xfd|7z\xbc\xaf|Rar!\x1a": (
        f"compressed with bzip2, xz, Zstandard, 7-Zip or RAR. {_UNPACK}"
    ),
    rb"(?s).{257}ustar[ \0]": f"a tar archive. {_UNPACK}",
    rb"%PDF-": f"a PDF. {SAVE}",
    rb"\x93NUMPY|\x80[\x02-\x05]": f"a NumPy array or a pickle. {SAVE}",
    rb"FEA1\0": f"in Feather's first version. {SAVE}",
    rb"\$FL[23]@": f"from SPSS. {SAVE}",
    # Before Stata 13, a file starts with its format's number, its byte order, and the type 1.
    rb"<stata_dta>|[\x66-\x73][\0-\x02]\x01": f"from Stata. {SAVE}",
    rb"HEADER RECORD\*{7}LIB|\0{12}\xc2\xea\x81\x60": f"from SAS. {SAVE}",
    rb"RD[ABX][23]\n|X\n\0\0\0[\x02\x03]": f"from R. {SAVE}",
    rb"SQLite format 3\0": f"an SQLite database. {SAVE}",
    rb"\x89HDF\r\n": f"in HDF5. {SAVE}",
    rb"Obj\x01": f"in Avro. {SAVE}",
    rb"(?i)(\xef\xbb\xbf)?\s*<(\?xml|!doctype|html)": f"a web page or XML. {SAVE}",
}


def file_kind(path: Path) -> Literal["parquet", "arrow", "zip", "gzip", "text"]:
    """Detect a file's format, and refuse a common but unsupported one by name."""
    if path.is_dir() or is_parquet(path):
        return "parquet"
    start = _start(path)
    if start.startswith((ARROW_FILE, _ARROW_STREAM)):
        return "arrow"
    if start.startswith((b"PK\x03\x04", b"PK\x05\x06")):
        return "zip"
    if start.startswith(b"\x1f\x8b"):
        return "gzip"
    for signature, description in _UNSUPPORTED.items():
        if re.match(signature, start):
            raise InputError(f"The file is {description}")
    return "text"


def is_parquet(path: Path) -> bool:
    """Tell whether a file starts as Parquet does."""
    start = _start(path)
    # A header can start with PAR1 too, but no text has Parquet's control bytes soon after.
    return start.startswith(b"PAR1") and re.search(rb"[\0-\x08\x15]", start) is not None


def _start(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(512)
