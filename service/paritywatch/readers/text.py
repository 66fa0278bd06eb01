"""This module reads text a block at a time, so that memory does not grow with a file's size."""

import io
from collections.abc import Iterator
from typing import IO

import numpy as np
from numpy.typing import NDArray

from paritywatch.errors import InputError

BLOCK_CHARACTERS = 2**21
NEWLINE, QUOTE = b'\n"'

Positions = NDArray[np.intp]

_ENCODING_HINT = (
    "Save it as UTF-8, or name its `encoding`: Excel writes cp1252 for CSV, and utf-16 for "
    "Unicode Text."
)


def text_blocks(file: IO[bytes], encoding: str) -> Iterator[bytes]:
    """Yield the text as blocks of UTF-8, cut anywhere. Every line ends in LF, the last one too."""
    try:
        # Bytes that do not decode are let through as surrogates, so that their line can be named.
        text = io.TextIOWrapper(file, encoding, "surrogateescape")
    except (LookupError, ValueError):
        raise InputError(
            f"{encoding!r} is not a text `encoding`. Give one like utf-8, cp1252 or utf-16."
        ) from None
    line, ended = 1, True
    while True:
        try:
            # Files that were joined end to end have a byte-order mark at each seam.
            block = (read := text.read(BLOCK_CHARACTERS)).replace("\ufeff", "").encode()
        except UnicodeEncodeError as error:
            line += error.object.count("\n", 0, error.start)
            raise InputError(
                f"The file is not {encoding} text at line {line}. {_ENCODING_HINT}"
            ) from None
        except UnicodeError:
            raise InputError(f"The file is not {encoding} text. {_ENCODING_HINT}") from None
        if (nul := block.find(0)) >= 0:
            line += block.count(NEWLINE, 0, nul)
            raise InputError(
                f"Line {line} holds a NUL character. Remove it, or if the file is UTF-16, name "
                "that as its `encoding`."
            )
        if block:
            ended = block[-1] == NEWLINE
        if len(read) < BLOCK_CHARACTERS:
            yield block if ended else block + b"\n"
            return
        yield block
        line += int(np.count_nonzero(np.frombuffer(block, np.uint8) == NEWLINE))


def find(data: bytes, byte: int) -> Positions:
    """Return every position of a byte."""
    if byte not in data:
        return np.empty(0, np.intp)
    return np.flatnonzero(np.frombuffer(data, np.uint8) == byte)


def unquoted(positions: Positions, text: bytes) -> Positions:
    """Keep the positions that are outside quotes, with an even number of quotes before them."""
    if QUOTE not in text:
        return positions
    is_quote = np.frombuffer(text, np.uint8) == QUOTE
    is_odd = np.bitwise_xor.accumulate(is_quote.view(np.uint8))
    return np.compress(is_odd.take(positions) == 0, positions)
