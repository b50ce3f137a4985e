"""Between NumPy arrays and raw addresses."""

import ctypes
import sys
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from qavren_jvm._model.dtypes import Array

VIEW_FROM_BYTES = 32 << 20
"""A smaller result is never a view of the engine's memory, which keeps a whole arena alive."""

_WRITABLE = 0x200
_memory_view: Callable[[int, int, int], memoryview] = ctypes.PYFUNCTYPE(
    ctypes.py_object, ctypes.c_void_p, ctypes.c_ssize_t, ctypes.c_int
)(("PyMemoryView_FromMemory", ctypes.pythonapi))
_first_byte: Callable[[Any], ctypes.c_char] = ctypes.c_char.from_buffer
_NOTHING = memoryview(bytearray())
_FROM_ADDRESS_ONE = _memory_view(1, sys.maxsize - 1, _WRITABLE)


def address_of(array: Array) -> int:
    try:
        return ctypes.addressof(_first_byte(array))  # a third of the cost of .ctypes
    except (TypeError, ValueError, BufferError):  # read-only, empty, or of an extension type
        return array.ctypes.data


def alias(address: int, size: int) -> memoryview:
    """The bytes at `address`. The view keeps nothing alive, so it may be handed to Java."""
    return _memory_view(address, size, _WRITABLE) if size else _NOTHING


def array_at(address: int | None, shape: Sequence[int], dtype: np.dtype[Any]) -> Array:
    """Like `alias`, it keeps nothing alive. Only an empty array may have no address."""
    return np.ndarray(shape, dtype, _FROM_ADDRESS_ONE, (address or 1) - 1)


def owned_by(owner: object, array: Array) -> Array:
    """A view of the array's memory that keeps `owner` alive."""
    memory = np.asarray(_OwnedMemory(address_of(array), array.nbytes, owner))
    return np.ndarray(array.shape, array.dtype, memory)


def bytes_of(array: Array) -> Array:
    """A flat view of a contiguous array's bytes."""
    return array.reshape(-1).view(np.uint8)


class _OwnedMemory:
    """Memory for `np.asarray` to view. The view keeps `owner` alive."""

    __slots__ = ("__array_interface__", "_owner")

    def __init__(self, address: int, size: int, owner: object) -> None:
        self._owner = owner
        self.__array_interface__ = {
            "data": (address, False),
            "shape": (size,),
            "typestr": "|u1",
            "version": 3,
        }
