"""Values into the engine, through the C table."""

import struct
from ctypes import byref, c_void_p
from typing import Any

import numpy as np

from qavren_jvm._backends.jvm.capi import strings
from qavren_jvm._backends.jvm.capi.table import ONNX_MAP, ONNX_SEQUENCE, CApi, Value
from qavren_jvm._model import STRING, Array, ElementType, ValueType
from qavren_jvm._model.memory import address_of, alias, bytes_of
from qavren_jvm.errors import UnsupportedError


def wrap(api: CApi, value_type: ValueType, value: Any) -> Value:
    """A conformed value as the engine takes it. A numeric tensor shares the array's memory."""
    if value_type.kind == "tensor":
        return wrap_tensor(api, value_type.element, value)
    if value_type.key:
        columns = (value_type.key, list(value)), (value_type.element, list(value.values()))
        parts = [wrap_tensor(api, kind, np.array(items, kind.dtype)) for kind, items in columns]
    elif value_type.item and value:
        parts = [wrap(api, value_type.item, item) for item in value]
    else:
        raise UnsupportedError(
            "ONNX Runtime's Java and C APIs cannot build an empty sequence of maps.",
            hint="Use backend='native'.",
        )
    handles = struct.pack(f"{len(parts)}P", *(part.handle for part in parts))
    kind = ONNX_MAP if value_type.key else ONNX_SEQUENCE
    return Value(api, api.get("CreateValue", handles, len(parts), kind), parts)


def wrap_tensor(api: CApi, element: ElementType, array: Array) -> Value:
    if element is STRING:
        return copy_tensor(api, element, array)
    memory = element.pack(array)
    return tensor_at(api, element, address_of(memory), array.shape, memory)


def tensor_at(
    api: CApi, element: ElementType, address: int, shape: tuple[int, ...], owner: object = None
) -> Value:
    out, size = c_void_p(), element.stored_size(shape)
    create, sizes = api.raw["CreateTensorWithDataAsOrtValue"], _sizes(shape)
    if status := create(api.cpu_memory, address, size, sizes, len(shape), element.id, byref(out)):
        api.fail(status)
    return Value(api, out.value or 0, owner)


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


def _sizes(shape: tuple[int, ...]) -> bytes:
    return struct.pack(f"{len(shape)}q", *shape)
