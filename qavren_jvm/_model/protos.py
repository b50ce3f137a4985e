"""Values as files of ONNX's `TensorProto`, `SequenceProto` and `MapProto`."""

from pathlib import Path
from typing import Any

import numpy as np

from qavren_jvm._model.dtypes import BY_ID, STRING, Array
from qavren_jvm._model.reading import TensorProto, schema
from qavren_jvm._model.signature import ValueType
from qavren_jvm.errors import InputError


def encode(name: str, value_type: ValueType, value: Any) -> bytes:
    (message := _message(value_type, value)).name = name
    return bytes(message.SerializeToString())


def read_file(
    path: Path, value_type: ValueType | None = None, content: bytes | None = None
) -> tuple[str, Any]:
    """The name and the value in a file, which holds a tensor unless `value_type` says otherwise.

    `content` is for a caller that has read the file already.
    """
    from google.protobuf.message import DecodeError

    try:
        content = path.read_bytes() if content is None else content
        if value_type is None or value_type.kind == "tensor":
            tensor = schema().TensorProto.FromString(content)
            return tensor.name, to_array(tensor)
        import onnx

        message = (onnx.MapProto if value_type.key else onnx.SequenceProto)()
        message.ParseFromString(content)
        return message.name, _container(message)
    except (OSError, DecodeError, KeyError, TypeError, ValueError, IndexError) as problem:
        raise InputError(f"{path} is damaged, or not of the model's type: {problem!r}") from problem


def to_array(tensor: TensorProto) -> Array:
    """The usual forms are read here, because importing onnx takes longer than a whole replay."""
    element, shape = BY_ID[tensor.data_type], tuple(tensor.dims)
    if tensor.data_location == tensor.EXTERNAL or min(shape, default=0) < 0:
        raise ValueError("it points to another file, or has a negative size")
    if element is STRING:
        return np.array([text.decode() for text in tensor.string_data], object).reshape(shape)
    if len(content := tensor.raw_data) == element.stored_size(shape):
        return element.copy_from(content, shape)
    if element.name in ("float", "double", "int32", "int64"):
        return np.array(getattr(tensor, f"{element.name}_data"), element.dtype).reshape(shape)
    from onnx import numpy_helper

    return numpy_helper.to_array(tensor)


def _container(message: Any) -> Any:
    """Unlike `numpy_helper.to_list`, it follows no tensor to another file."""
    if message.DESCRIPTOR.name == "SequenceProto":
        return [*map(to_array, message.tensor_values), *map(_container, message.map_values)]
    keys = [*message.keys, *(key.decode() for key in message.string_keys)]
    return dict(zip(keys, (item.item() for item in _container(message.values)), strict=True))


def _message(value_type: ValueType, value: Any) -> Any:
    from onnx import SequenceProto, helper, numpy_helper

    if item := value_type.item:
        kind = SequenceProto.MAP if item.key else SequenceProto.TENSOR
        return helper.make_sequence("", kind, [_message(item, each) for each in value])
    if value_type.key:
        keys = [key.encode() if isinstance(key, str) else key for key in value]
        values = [np.array(each, value_type.element.dtype) for each in value.values()]
        return helper.make_map("", value_type.key.id, keys, numpy_helper.from_list(values))
    return numpy_helper.from_array(value)
