"""This module reads a .npy file as one sample's steps × features. Nothing is ever unpickled."""

import io
import struct
from tokenize import TokenError
from typing import IO

import numpy as np
from numpy.lib import format as npy
from numpy.typing import NDArray

from paritywatch.errors import InputError
from paritywatch.limits import Limits
from paritywatch.sequences import VALUE

_HEADER_BYTES = 4096
_PARSE_ERRORS = (ValueError, TypeError, SyntaxError, TokenError, struct.error)


def read_shape(file: IO[bytes], size: int, limits: Limits) -> tuple[int, int]:
    """Read steps and width from the header of a file of `size` bytes. A 1-D array has width 1."""
    start = io.BytesIO(file.read(_HEADER_BYTES))
    try:
        first_version = npy.read_magic(start) == (1, 0)
        read = npy.read_array_header_1_0 if first_version else npy.read_array_header_2_0
        shape, _, dtype = read(start)
    except (*_PARSE_ERRORS, RecursionError, MemoryError):
        raise InputError("This is not a NumPy array. Save it with numpy.save.") from None
    if dtype.kind not in "biuf":
        raise InputError(f"The array holds {dtype.name} values. Save it as plain real numbers.")
    if len(shape) not in (1, 2):
        raise InputError(f"The array has {len(shape)} axes. Save it as steps × features.")
    steps, width = (*shape, 1)[:2]
    if min(steps, width) <= 0:
        raise InputError("The array is empty. Give it at least one step.")
    held = steps * width * max(dtype.itemsize, VALUE.itemsize)
    limits.enforce("array_bytes", held, "The array has {} bytes", "Shorten it.")
    if start.tell() + steps * width * dtype.itemsize != size:
        raise InputError("The file's size does not match the array's shape. Save it again.")
    return steps, width


def read_values(file: IO[bytes]) -> NDArray[np.float32]:
    """Read the values of a file that `read_shape` has accepted, refusing any that is not finite."""
    try:
        stored = npy.read_array(file, allow_pickle=False)
    except (ValueError, TypeError):
        raise InputError("The array is damaged. Save it again with numpy.save.") from None
    stored = stored.reshape(len(stored), -1)
    with np.errstate(over="ignore", invalid="ignore"):
        values = stored.astype(VALUE, copy=False)
    finite = np.isfinite(values)
    if not finite.all():
        step, feature = np.unravel_index(finite.argmin(), finite.shape)
        raise InputError(
            f"The value at [{step}, {feature}] is {stored[step, feature]}. Replace it with a "
            "finite number that fits in float32."
        )
    return values
