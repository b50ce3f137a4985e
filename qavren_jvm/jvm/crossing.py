"""Values into and out of the engine, through the C table."""

import ctypes
import struct
from typing import Any

import numpy as np

from qavren_jvm.dtypes import STRING, Array, ElementType
from qavren_jvm.errors import UnsupportedError
from qavren_jvm.jvm import strings
from qavren_jvm.jvm.capi import ONNX_MAP, ONNX_SEQUENCE, CApi, Value
from qavren_jvm.memory import Loan, address_of, alias, bytes_of
from qavren_jvm.signature import ValueType

VIEW_FROM_BYTES = 128 << 10
"""Smaller results are copied, because one view keeps its session's whole arena alive."""


def lend(api: CApi, value_type: ValueType, value: Any) -> Value:
    """A conformed value as the engine takes it. Numeric tensors keep their memory."""
    if value_type.kind == "tensor":
        return lend_tensor(api, value_type.element, value)
    if value_type.key:
        keys = np.array(list(value), value_type.key.dtype)
        values = np.array(list(value.values()), value_type.element.dtype)
        parts = [
            lend_tensor(api, value_type.key, keys),
            lend_tensor(api, value_type.element, values),
        ]
    elif value_type.item and value:
        parts = [lend(api, value_type.item, item) for item in value]
    else:
        raise UnsupportedError(
            "ONNX Runtime's Java and C APIs cannot build an empty sequence of maps.",
            hint="Use backend='native'.",
        )
    handles = struct.pack(f"{len(parts)}P", *(part.handle for part in parts))
    kind = ONNX_MAP if value_type.key else ONNX_SEQUENCE
    return Value(api, api.get("CreateValue", handles, len(parts), kind), parts)


def lend_tensor(api: CApi, element: ElementType, array: Array) -> Value:
    if element is STRING:
        return copy_tensor(api, element, array)
    memory = element.pack(array)
    return tensor_at(api, element, address_of(memory), array.shape, memory)


def tensor_at(
    api: CApi, element: ElementType, address: int, shape: tuple[int, ...], owner: object = None
) -> Value:
    arguments = (address, element.stored_size(shape), _sizes(shape), len(shape), element.id)
    return Value(api, api.get("CreateTensorWithDataAsOrtValue", api.cpu_memory, *arguments), owner)


def copy_tensor(api: CApi, element: ElementType, array: Array) -> Value:
    """A tensor in memory of the engine's own."""
    sizes = _sizes(array.shape)
    handle = api.get("CreateTensorAsOrtValue", api.allocator, sizes, array.ndim, element.id)
    tensor = Value(api, handle)
    if element is STRING:
        strings.fill(api, handle, array.ravel().tolist())
    elif array.size:
        content = bytes_of(element.pack(array))
        alias(api.get("GetTensorMutableData", handle), content.size)[:] = content.data
    return tensor


def take(api: CApi, value_type: ValueType, value: Value) -> Any:
    return read(api, value_type, value.handle, value)


def copy_out(api: CApi, value_type: ValueType, value: Value) -> Any:
    return read(api, value_type, value.handle)


def read(api: CApi, value_type: ValueType, handle: int, owner: Value | None = None) -> Any:
    """A value as Python's onnxruntime gives it. With `owner`, a large tensor is not copied."""
    if value_type.kind == "tensor":
        return _read_tensor(api, value_type.element, handle, owner)
    if value_type.key:
        keys = _read_part(api, ValueType("tensor", value_type.key), handle, 0)
        values = _read_part(api, ValueType("tensor", value_type.element), handle, 1)
        return dict(zip(keys.tolist(), values.tolist(), strict=True))
    assert value_type.item
    count = api.get("GetValueCount", handle)
    return [_read_part(api, value_type.item, handle, index) for index in range(count)]


def take_zipmap(api: CApi, value_type: ValueType, owner: Value) -> list[dict[Any, float]]:
    """A sequence of maps that all have the same keys, which is all that ZipMap can make."""
    assert value_type.item
    count = api.get("GetValueCount", owner.handle)
    if not count:
        return []
    keys = list(_read_part(api, value_type.item, owner.handle, 0))
    table = np.empty((count, len(keys)), value_type.element.dtype)
    # This loop is most of a classifier's run, so it spells out what CApi.get would do.
    get_part, get_data = api.raw["GetValue"], api.raw["GetTensorMutableData"]
    release, allocator, sequence = api.raw["ReleaseValue"], api.allocator, owner.handle
    row, values, data = ctypes.c_void_p(), ctypes.c_void_p(), ctypes.c_void_p()
    row_out, values_out, data_out = map(ctypes.byref, (row, values, data))
    start, row_bytes = address_of(table), table.strides[0]
    for index in range(count):
        if status := get_part(sequence, index, allocator, row_out):
            api.fail(status)
        status = get_part(row, 1, allocator, values_out)
        release(row)
        if status := status or get_data(values, data_out):
            api.fail(status)
        ctypes.memmove(start + index * row_bytes, data, row_bytes)
        release(values)
    return [dict(zip(keys, scores)) for scores in table.tolist()]  # noqa: B905 - costs a third more


def _read_part(api: CApi, value_type: ValueType, container: int, index: int) -> Any:
    return take(api, value_type, Value(api, api.get("GetValue", container, index, api.allocator)))


def _read_tensor(api: CApi, element: ElementType, handle: int, owner: Value | None) -> Array:
    shape_info = api.get("GetTensorTypeAndShape", handle)
    shape = api.dimensions(shape_info)
    api.raw["ReleaseTensorTypeAndShapeInfo"](shape_info)
    if element is STRING:
        return strings.read(api, handle, shape)
    size, address = element.stored_size(shape), api.get("GetTensorMutableData", handle)
    if owner is None or size < VIEW_FROM_BYTES or element.is_packed:
        return element.copy_from(alias(address, size), shape)
    return np.ndarray(shape, element.dtype, np.asarray(Loan(address, size, owner)))


def _sizes(shape: tuple[int, ...]) -> bytes:
    return struct.pack(f"{len(shape)}q", *shape)
