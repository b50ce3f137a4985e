"""Values out of the engine, through the C table."""

import ctypes
from typing import Any

import numpy as np

from qavren_jvm._backends.jvm.capi import strings
from qavren_jvm._backends.jvm.capi.table import CApi, Value
from qavren_jvm._model import STRING, Array, ElementType, ValueType
from qavren_jvm._model.memory import address_of, array_at
from qavren_jvm.errors import UnsupportedError

MAX_RANK = 64  # NumPy's
_BYTE = np.dtype(np.uint8)


class Reader:
    """Gives values as Python's onnxruntime does. For one thread at a time.

    Reading is most of a small run, so this calls the table directly, into cells that it reuses.
    """

    def __init__(self, api: CApi) -> None:
        self._api, raw = api, api.raw
        self._get_shape = raw["GetTensorTypeAndShape"]
        self._release_shape = raw["ReleaseTensorTypeAndShapeInfo"]
        self._get_rank, self._get_sizes = raw["GetDimensionsCount"], raw["GetDimensions"]
        self._get_data, self._get_part = raw["GetTensorMutableData"], raw["GetValue"]
        self._pointer, self._rank = ctypes.c_void_p(), ctypes.c_size_t()
        self._pointer_out, self._rank_out = ctypes.byref(self._pointer), ctypes.byref(self._rank)
        self._sizes = (ctypes.c_int64 * MAX_RANK)()
        self._last_view: tuple[object, Array] = None, np.empty(0)

    def read(self, value_type: ValueType, handle: int) -> Any:
        """A copy of any value."""
        if value_type.kind == "tensor":
            return self._tensor(value_type.element, handle)
        if value_type.key:
            keys = self._part(ValueType("tensor", value_type.key), handle, 0)
            values = self._part(ValueType("tensor", value_type.element), handle, 1)
            return dict(zip(keys.tolist(), values.tolist(), strict=True))
        assert value_type.item
        count = self._api.get("GetValueCount", handle)
        return [self._part(value_type.item, handle, index) for index in range(count)]

    def view(self, handle: int, shape: list[int], dtype: np.dtype[Any]) -> Array:
        """A numeric tensor's own memory, which is valid only until the tensor is released."""
        if status := self._get_data(handle, self._pointer_out):
            self._api.fail(status)
        place, (last_place, view) = (self._pointer.value, shape, dtype), self._last_view
        if place != last_place:  # the arena mostly hands out the same memory again
            if len(shape) > MAX_RANK:
                raise _too_many_axes(len(shape))
            self._last_view = place, (view := array_at(*place))
        return view

    def _tensor(self, element: ElementType, handle: int) -> Array:
        pointer, sizes = self._pointer, self._sizes
        if status := self._get_shape(handle, self._pointer_out):
            self._api.fail(status)
        self._get_rank(pointer, self._rank_out)  # these three cannot fail
        self._get_sizes(pointer, sizes, MAX_RANK)
        self._release_shape(pointer)
        if self._rank.value > MAX_RANK:
            raise _too_many_axes(self._rank.value)
        shape = sizes[: self._rank.value]
        if element is STRING:
            return strings.read(self._api, handle, shape)
        return element.copy_from(self.view(handle, [element.stored_size(shape)], _BYTE), shape)

    def zipmap(self, value_type: ValueType, handle: int) -> list[dict[Any, float]]:
        """A sequence of maps that all have the same keys, which is all that ZipMap can make."""
        assert value_type.item
        api, release = self._api, self._api.raw["ReleaseValue"]
        if not (count := api.get("GetValueCount", handle)):
            return []
        first = self._part(value_type.item, handle, 0)
        if count == 1:
            return [first]
        keys = list(first)
        table = np.empty((count, len(keys)), value_type.element.dtype)
        pointer, out, allocator = self._pointer, self._pointer_out, api.allocator
        start, row_bytes = address_of(table), table.strides[0]
        for index in range(count):
            if status := self._get_part(handle, index, allocator, out):
                api.fail(status)
            row = pointer.value
            status = self._get_part(row, 1, allocator, out)
            release(row)
            values = pointer.value
            if status := status or self._get_data(values, out):
                api.fail(status)
            ctypes.memmove(start + index * row_bytes, pointer, row_bytes)
            release(values)
        return [dict(zip(keys, row)) for row in table.tolist()]  # noqa: B905 - a third faster

    def _part(self, value_type: ValueType, container: int, index: int) -> Any:
        part = Value(self._api, self._api.get("GetValue", container, index, self._api.allocator))
        return self.read(value_type, part.handle)


def _too_many_axes(rank: int) -> UnsupportedError:
    return UnsupportedError(f"An output has rank {rank}; NumPy allows {MAX_RANK}.")
