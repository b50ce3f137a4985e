"""Values out of the engine, through the C table."""

import ctypes
from typing import Any

import numpy as np

from qavren_jvm._backends.jvm.capi import strings
from qavren_jvm._backends.jvm.capi.table import CApi, Value
from qavren_jvm._model import STRING, Array, ElementType, ValueType
from qavren_jvm._model.memory import OwnedMemory, address_of, alias
from qavren_jvm.errors import UnsupportedError

VIEW_FROM_BYTES = 128 << 10
"""Smaller results are copied, because one view keeps its session's whole arena alive."""

_MAX_RANK = 64  # NumPy's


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
        self._sizes = (ctypes.c_int64 * _MAX_RANK)()

    def read(self, value_type: ValueType, handle: int, owner: Value | None = None) -> Any:
        """With `owner`, a large tensor is a view that keeps it alive, and not a copy."""
        if value_type.kind == "tensor":
            return self.tensor(value_type.element, handle, owner)
        if value_type.key:
            keys = self._part(ValueType("tensor", value_type.key), handle, 0)
            values = self._part(ValueType("tensor", value_type.element), handle, 1)
            return dict(zip(keys.tolist(), values.tolist(), strict=True))
        assert value_type.item
        count = self._api.get("GetValueCount", handle)
        return [self._part(value_type.item, handle, index) for index in range(count)]

    def tensor(self, element: ElementType, handle: int, owner: Value | None) -> Array:
        pointer, sizes = self._pointer, self._sizes
        if status := self._get_shape(handle, self._pointer_out):
            self._api.fail(status)
        self._get_rank(pointer, self._rank_out)  # these three cannot fail
        self._get_sizes(pointer, sizes, _MAX_RANK)
        self._release_shape(pointer)
        if self._rank.value > _MAX_RANK:
            raise UnsupportedError(
                f"An output has rank {self._rank.value}; NumPy allows {_MAX_RANK}."
            )
        shape = sizes[: self._rank.value]
        if element is STRING:
            return strings.read(self._api, handle, shape)
        if status := self._get_data(handle, self._pointer_out):
            self._api.fail(status)
        size = element.stored_size(shape)
        if size < VIEW_FROM_BYTES or owner is None or element.is_packed:
            return element.copy_from(alias(pointer.value or 0, size), shape)
        memory = np.asarray(OwnedMemory(pointer.value or 0, size, owner))
        return np.ndarray(shape, element.dtype, memory)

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
        return self.read(value_type, part.handle, part)
