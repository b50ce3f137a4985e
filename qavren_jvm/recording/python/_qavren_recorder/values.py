"""What onnxruntime takes and gives, as ONNX's TensorProto, SequenceProto and MapProto."""

from __future__ import annotations

import ctypes
import math
import re
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

# Each at its number in TensorProto.DataType, and spelt as in "tensor(float)".
_TYPES = re.findall(
    r"\w+",
    """undefined float uint8 int8 uint16 int16 int32 int64 string bool float16 double uint32 uint64
    complex64 complex128 bfloat16 float8e4m3fn float8e4m3fnuz float8e5m2 float8e5m2fnuz uint4 int4
    float4e2m1 float8e8m0 uint2 int2""",
)
_NUMPY_NAMES = {"float": "float32", "double": "float64", "string": "object"}
_ONNX_NAMES = {numpy: onnx for onnx, numpy in _NUMPY_NAMES.items()}
_BITS = {"float": 32, "double": 64, "bool": 8}  # the other names hold their size

_DIMS, _DATA_TYPE, _STRING_DATA, _TENSOR_NAME, _RAW_DATA = 1, 2, 6, 8, 9
_NAME, _ELEM_TYPE, _TENSOR_VALUES, _MAP_VALUES = 1, 2, 3, 6
_KEY_TYPE, _KEYS, _STRING_KEYS, _VALUES = 2, 3, 4, 5
_OF_TENSORS, _OF_MAPS = 1, 4


class Memory(NamedTuple):
    """A tensor that is known by its address."""

    device: str
    element_type: Any
    """ONNX's name or number for it, or NumPy's type."""
    shape: Sequence[int]
    address: int


class Message:
    """A protobuf message in parts, of which the large ones are the value's own memory."""

    def __init__(self, kind: str) -> None:
        self.kind = kind
        self.parts: list[Any] = [bytearray()]

    @property
    def size(self) -> int:
        return sum(map(len, self.parts))

    def number(self, field: int, value: int) -> Message:
        self._varint(field << 3)
        self._varint(value & (1 << 64) - 1)
        return self

    def content(self, field: int, *parts: Any) -> Message:
        self._varint(field << 3 | 2)
        self._varint(sum(map(len, parts)))
        for part in parts:
            if len(part) > 1024:
                self.parts += [part, bytearray()]
            else:
                self.parts[-1] += memoryview(part)
        return self

    def _varint(self, value: int) -> None:
        while value > 0x7F:
            self.parts[-1].append(value & 0x7F | 0x80)
            value >>= 7
        self.parts[-1].append(value)


def encode(name: str, value: Any, declared: str = "") -> Message:
    """`declared` is the model's type for it, to which onnxruntime converts plain lists."""
    if isinstance(value, Memory):
        return _from_memory(name, value)
    if hasattr(value, "is_tensor"):
        return _from_ort_value(name, value)
    if isinstance(value, dict):
        return _map(name, value, declared)
    if isinstance(value, (list, tuple)) and "seq(" in declared:
        return _sequence(name, value, declared)
    if not isinstance(value, (np.ndarray, np.generic)):
        element = _innermost(declared)
        value = np.array(value, _NUMPY_NAMES.get(element, element) or None)
    return _from_array(name, np.asarray(value))


def address_of(value: Any) -> int | None:
    if isinstance(value, Memory):
        return value.address
    if isinstance(value, np.ndarray):
        return value.ctypes.data
    return value.data_ptr() if hasattr(value, "is_tensor") and value.is_tensor() else None


def _innermost(declared: str) -> str:
    return declared.rstrip(")").rpartition("(")[2]


def _header(name: str, element: str, shape: Sequence[int]) -> Message:
    if element not in _TYPES:
        raise TypeError(f"{name!r} holds {element}, which is no type of ONNX")
    message = Message("tensor")
    for size in shape:
        message.number(_DIMS, int(size))
    return message.number(_DATA_TYPE, _TYPES.index(element)).content(_TENSOR_NAME, name.encode())


def _element_of(dtype: np.dtype[Any]) -> str:
    return _ONNX_NAMES.get(dtype.name, dtype.name.replace("_", ""))


def _from_array(name: str, array: Any) -> Message:
    if array.dtype.kind in "OSU":
        message = _header(name, "string", array.shape)
        for item in array.flat:
            text = item.decode() if array.dtype.kind == "S" else str(item)
            message.content(_STRING_DATA, text.encode())
        return message
    # The engine's own bytes, whatever byte order the application meant them to have.
    content = np.ascontiguousarray(array).reshape(-1).view(np.uint8)
    return _header(name, _element_of(array.dtype), array.shape).content(_RAW_DATA, content)


def _from_ort_value(name: str, value: Any) -> Message:
    if not value.is_tensor():
        raise TypeError(f"{name!r} is an OrtValue that holds no tensor")
    element, shape = _innermost(value.data_type()).lower(), value.shape()
    if element == "string" or value.device_name().lower() != "cpu":
        return _from_array(name, value.numpy())
    address = value.data_ptr() if math.prod(shape) else 0
    return _from_memory(name, Memory("cpu", element, shape, address))


def _from_memory(name: str, memory: Memory) -> Message:
    if memory.device != "cpu":
        raise TypeError(f"{name!r} is bound to memory on the device {memory.device!r}")
    element = memory.element_type
    if not isinstance(element, str):
        element = _TYPES[element] if isinstance(element, int) else _element_of(np.dtype(element))
    message = _header(name, element, memory.shape)
    bits = _BITS.get(element) or int(re.findall(r"\d+", element)[0])
    size = (math.prod(map(int, memory.shape)) * bits + 7) // 8
    content: Any = (ctypes.c_ubyte * size).from_address(memory.address) if size else b""
    return message.content(_RAW_DATA, np.frombuffer(content, np.uint8))


def _sequence(name: str, items: Sequence[Any], declared: str) -> Message:
    of_maps = "map(" in declared
    message = Message("sequence").content(_NAME, name.encode())
    message.number(_ELEM_TYPE, _OF_MAPS if of_maps else _OF_TENSORS)
    for item in items:
        inner = encode("", item, declared.partition("seq(")[2])
        message.content(_MAP_VALUES if of_maps else _TENSOR_VALUES, *inner.parts)
    return message


def _map(name: str, entries: dict[Any, Any], declared: str) -> Message:
    message = Message("map").content(_NAME, name.encode())
    values = Message("sequence").number(_ELEM_TYPE, _OF_TENSORS)
    has_text_keys = "map(string" in declared or any(isinstance(key, str) for key in entries)
    for key, value in entries.items():
        if has_text_keys:
            message.content(_STRING_KEYS, str(key).encode())
        else:
            message.number(_KEYS, int(key))
        values.content(_TENSOR_VALUES, *encode("", value, declared).parts)
    message.number(_KEY_TYPE, _TYPES.index("string" if has_text_keys else "int64"))
    return message.content(_VALUES, *values.parts)
