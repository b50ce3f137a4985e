"""Parses a model's file, and tells what it declares."""

import importlib.machinery
import importlib.util
from collections.abc import Mapping
from functools import cache
from typing import TYPE_CHECKING, Any

from qavren_jvm._model.dtypes import element_name
from qavren_jvm._model.signature import Shape, Signature, ValueInfo
from qavren_jvm._model.source import PROTOBUF_LIMIT, ModelSource

if TYPE_CHECKING:
    from onnx import GraphProto, ModelProto, NodeProto, TensorProto, TypeProto
else:  # so that annotations need no import of onnx
    GraphProto = ModelProto = NodeProto = TensorProto = TypeProto = object


@cache
def schema() -> Any:
    """ONNX's protobuf classes alone. `import onnx` takes most of a second: too long for a run."""
    package: Any = importlib.util.find_spec("onnx")
    folders = package.submodule_search_locations
    spec: Any = importlib.machinery.PathFinder.find_spec("onnx.onnx_ml_pb2", folders)
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def read_model(source: ModelSource) -> ModelProto | None:
    """The model without its external data. None for one that is not ONNX protobuf, as `.ort` is."""
    from google.protobuf.message import DecodeError

    content = source.read() if source.size <= PROTOBUF_LIMIT else None
    try:
        model: ModelProto = schema().ModelProto.FromString(content or b"")
    except DecodeError:
        return None
    return model if model.HasField("graph") else None


def declared_signature(model: ModelProto) -> Signature:
    """As the file declares it, before any override or inference."""
    weights = {tensor.name for tensor in model.graph.initializer}
    inputs, outputs = (
        {value.name: ValueInfo(value.name, *_described(value.type)) for value in values}
        for values in (model.graph.input, model.graph.output)
    )
    overridable = {name: inputs.pop(name) for name in list(inputs) if name in weights}
    return Signature(inputs, outputs, overridable)


def _described(declared: TypeProto) -> tuple[str, Shape]:
    match declared.WhichOneof("value"):
        case "tensor_type":
            shape = tuple(map(_size, declared.tensor_type.shape.dim))
            return f"tensor({element_name(declared.tensor_type.elem_type)})", shape
        case "sequence_type":
            return f"seq({_described(declared.sequence_type.elem_type)[0]})", ()
        case "map_type":
            key = element_name(declared.map_type.key_type)
            return f"map({key},{_described(declared.map_type.value_type)[0]})", ()
        case "optional_type":
            inner, inner_shape = _described(declared.optional_type.elem_type)
            return f"optional({inner})", inner_shape
        case other:
            return str(other).removesuffix("_type"), ()


def _size(dimension: Any) -> int | str | None:
    is_fixed = dimension.HasField("dim_value") and dimension.dim_value >= 0
    return dimension.dim_value if is_fixed else dimension.dim_param or None


def effective_overrides(source: ModelSource, overrides: Mapping[str, int]) -> dict[str, int]:
    """Without those that name no dimension, which the engine's own APIs pass over in silence."""
    model = read_model(source) if overrides else None
    known = dimension_names(model) if model else overrides.keys()
    return {name: size for name, size in overrides.items() if name in known}


def dimension_names(model: ModelProto) -> set[str]:
    shapes = (value.type.tensor_type.shape for value in model.graph.input)
    return {size.dim_param for shape in shapes for size in shape.dim} - {""}
