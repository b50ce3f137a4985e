"""Values as ONNX's `TensorProto`, `SequenceProto` and `MapProto`."""

from pathlib import Path
from typing import Any

import numpy as np

from qavren_jvm import graph
from qavren_jvm.dtypes import BY_ID, STRING, Array, ElementType
from qavren_jvm.errors import InputError
from qavren_jvm.signature import ValueType

_OF_TENSORS, _OF_MAPS = 1, 4  # SequenceProto.DataType


def encode(name: str, value_type: ValueType, value: Any) -> bytes:
    message = _message(value_type, value)
    message.name = name
    return bytes(message.SerializeToString())


def read_file(path: Path, value_type: ValueType | None = None) -> tuple[str, Any]:
    """The name and the value in a file, which holds a tensor unless `value_type` says otherwise."""
    from google.protobuf.message import DecodeError

    try:
        message = _message_class(value_type).FromString(path.read_bytes())
        return message.name, _value(message)
    except (OSError, DecodeError, KeyError, TypeError, ValueError, IndexError) as problem:
        raise InputError(f"{path} is damaged, or not of the model's type: {problem!r}") from None


def _message_class(value_type: ValueType | None) -> Any:
    if value_type is None or value_type.kind == "tensor":
        return graph.schema().TensorProto
    import onnx

    return onnx.MapProto if value_type.key else onnx.SequenceProto


def _message(value_type: ValueType, value: Any) -> Any:
    make = _message_class(value_type)
    if value_type.kind == "tensor":
        return make(**_tensor_fields(value_type.element, value))
    if value_type.item:
        items = [_message(value_type.item, item) for item in value]
        if value_type.item.key:
            return make(elem_type=_OF_MAPS, map_values=items)
        return make(elem_type=_OF_TENSORS, tensor_values=items)
    assert value_type.key
    keys = {"keys": list(value)}
    if value_type.key is STRING:
        keys = {"string_keys": [key.encode() for key in value]}
    scalars = [np.array(item, value_type.element.dtype) for item in value.values()]
    tensors = [_tensor_fields(value_type.element, scalar) for scalar in scalars]
    values = {"elem_type": _OF_TENSORS, "tensor_values": tensors}
    return make(key_type=value_type.key.id, values=values, **keys)


def _tensor_fields(element: ElementType, array: Array) -> dict[str, Any]:
    fields = {"data_type": element.id, "dims": array.shape}
    if element is STRING:
        return fields | {"string_data": [text.encode() for text in array.flat]}
    return fields | {"raw_data": element.pack(np.ravel(array)).tobytes()}


def _value(message: Any) -> Any:
    match message.DESCRIPTOR.name:
        case "SequenceProto":
            return [_value(item) for item in (*message.tensor_values, *message.map_values)]
        case "MapProto":
            keys = [*message.keys, *(key.decode() for key in message.string_keys)]
            return dict(zip(keys, (item.item() for item in _value(message.values)), strict=True))
    return _tensor(message)


def _tensor(message: Any) -> Array:
    element, shape = BY_ID[message.data_type], tuple(message.dims)
    if message.data_location == message.EXTERNAL or min(shape, default=0) < 0:
        raise ValueError("it points to another file, or has a negative size")
    if element is STRING:
        return np.array([text.decode() for text in message.string_data], object).reshape(shape)
    if len(content := message.raw_data) == element.stored_size(shape):
        return element.copy_from(content, shape)
    from onnx import numpy_helper

    return numpy_helper.to_array(message)  # from the typed fields, which other tools may write
