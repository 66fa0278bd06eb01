"""This module detects a file's format from its first bytes."""

import re
from pathlib import Path
from typing import Literal

from paritywatch.errors import InputError

_UNPACK = "Unpack it, and send the table itself or a zip archive."
_SAVE = "Save the table as CSV, xlsx or Parquet."
_UNSUPPORTED = {
    rb"\xd0\xcf\x11\xe0": f"an .xls workbook, or one that needs a password. {_SAVE}",
    rb"\x1f\x8b|BZh\d1AY|\xfd7zXZ|\x28\xb5\x2f\xfd|7z\xbc\xaf|Rar!\x1a": f"compressed. {_UNPACK}",
    rb"(?s).{257}ustar[ \0]": f"a tar archive. {_UNPACK}",
    rb"%PDF-": f"a PDF. {_SAVE}",
    rb"\x93NUMPY|\x80[\x02-\x05]": f"a NumPy array or a pickle. {_SAVE}",
    rb"ARROW1\0": f"in Arrow's own format. {_SAVE}",
    rb"\$FL[23]@|<stata_dta>": f"from SPSS or Stata. {_SAVE}",
    rb"(?i)(\xef\xbb\xbf)?\s*<(\?xml|!doctype|html)": f"a web page or XML. {_SAVE}",
}


def file_kind(path: Path) -> Literal["parquet", "zip", "text"]:
    """Detect a file's format, and refuse a common but unsupported one by name."""
    with path.open("rb") as file:
        start = file.read(512)
    if start.startswith((b"PK\x03\x04", b"PK\x05\x06")):
        return "zip"
    # A header can start with PAR1 too, but no text has Parquet's control bytes soon after.
    if start.startswith(b"PAR1") and re.search(rb"[\0-\x08\x15]", start):
        return "parquet"
    for signature, description in _UNSUPPORTED.items():
        if re.match(signature, start):
            raise InputError(f"The file is {description}")
    return "text"
