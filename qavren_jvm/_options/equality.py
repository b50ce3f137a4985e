"""Compares and hashes the values of options, which may hold a model's weights."""

from collections.abc import Hashable, Mapping
from typing import Any

import numpy as np

from qavren_jvm._model import Array
from qavren_jvm._model.memory import bytes_of
from qavren_jvm._options.providers import Provider

_HASHED_BYTES = 64
_CHUNK_BYTES = 1 << 18


def comparable(value: Any) -> Hashable:
    """What stands for a value in `==` and in `hash`. It copies no array."""
    match value:
        case np.ndarray():
            return _Bits(value)
        case Provider():
            return value.name, comparable(value.options), value.required
        case Mapping():
            return frozenset((name, comparable(item)) for name, item in value.items())
        case tuple():
            return tuple(map(comparable, value))
    plain: Hashable = value
    return plain


class _Bits:
    """Equal for arrays of one type, shape and content, bit for bit: NaN equals NaN."""

    def __init__(self, array: Array) -> None:
        self._array, self._bytes = array, bytes_of(array)
        ends = self._bytes[:_HASHED_BYTES].tobytes(), self._bytes[-_HASHED_BYTES:].tobytes()
        self._summary = array.dtype.name, array.shape, ends

    def __hash__(self) -> int:
        return hash(self._summary)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, _Bits) or self._summary != other._summary:
            return False
        starts = range(0, self._bytes.size, _CHUNK_BYTES)
        chunks = (slice(start, start + _CHUNK_BYTES) for start in starts)
        return self._array is other._array or all(
            np.array_equal(self._bytes[chunk], other._bytes[chunk]) for chunk in chunks
        )
