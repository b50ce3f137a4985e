"""Values into the engine, through the C table."""

import struct
from collections.abc import Collection
from ctypes import byref, c_void_p
from typing import Any

from qavren_jvm._backends.jvm.capi import strings
from qavren_jvm._backends.jvm.capi.table import ONNX_MAP, ONNX_SEQUENCE, CApi, Value
from qavren_jvm._model import STRING, Array, ElementType, ValueType
from qavren_jvm._model.map_items import packed_numbers
from qavren_jvm._model.memory import address_of, alias, bytes_of
from qavren_jvm.errors import UnsupportedError


def wrap(api: CApi, value_type: ValueType, value: Any) -> Value:
    """A conformed value as the engine takes it. A numeric tensor shares the array's memory."""
    if value_type.kind == "tensor":
        return wrap_tensor(api, value_type.element, value)
    if value_type.key:
        keys, values = value_type.key, value_type.element
        parts = [_column(api, keys, value), _column(api, values, value.values())]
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


def _column(api: CApi, element: ElementType, items: Collection[Any]) -> Value:
    if element is STRING:
        return text_tensor(api, list(items), (len(items),))
    content = packed_numbers(element, items)
    return tensor_at(api, element, content, (len(items),), content)


def wrap_tensor(api: CApi, element: ElementType, array: Array) -> Value:
    if element is STRING:
        return copy_tensor(api, element, array)
    memory = element.pack(array)
    return tensor_at(api, element, address_of(memory), array.shape, memory)


def tensor_at(
    api: CApi,
    element: ElementType,
    address: int | bytes,
    shape: tuple[int, ...],
    owner: object = None,
) -> Value:
    out, size = c_void_p(), element.stored_size(shape)
    create, sizes = api.raw["CreateTensorWithDataAsOrtValue"], _sizes(shape)
    if status := create(api.cpu_memory, address, size, sizes, len(shape), element.id, byref(out)):
        api.fail(status)
    return Value(api, out.value or 0, owner)


def copy_tensor(api: CApi, element: ElementType, array: Array) -> Value:
    """A tensor in memory of the engine's own."""
    if element is STRING:
        return text_tensor(api, array.ravel().tolist(), array.shape)
    tensor = _allocate(api, element, array.shape)
    if array.size:
        content = bytes_of(element.pack(array))
        alias(api.get("GetTensorMutableData", tensor.handle), content.size)[:] = content.data
    return tensor


def text_tensor(api: CApi, texts: list[str], shape: tuple[int, ...]) -> Value:
    tensor = _allocate(api, STRING, shape)
    strings.fill(api, tensor.handle, texts)
    return tensor


def _allocate(api: CApi, element: ElementType, shape: tuple[int, ...]) -> Value:
    out, create = c_void_p(), api.raw["CreateTensorAsOrtValue"]
    if status := create(api.allocator, _sizes(shape), len(shape), element.id, byref(out)):
        api.fail(status)
    return Value(api, out.value or 0)


def _sizes(shape: tuple[int, ...]) -> bytes:
    return struct.pack(f"{len(shape)}q", *shape)
