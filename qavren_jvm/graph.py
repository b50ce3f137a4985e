"""Questions that only a model's graph can answer."""

import importlib.machinery
import importlib.util
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

from qavren_jvm.model import PROTOBUF_LIMIT, ModelSource

if TYPE_CHECKING:
    from onnx import GraphProto, ModelProto, NodeProto, TensorProto

_RANDOM_OPERATORS = {
    "Bernoulli",
    "BiasDropout",
    "BitmaskBiasDropout",
    "BitmaskDropout",
    "Multinomial",
    "RandomNormal",
    "RandomNormalLike",
    "RandomUniform",
    "RandomUniformLike",
    "Sampling",
}
_ENGINE_DOMAINS = {"", "ai.onnx", "ai.onnx.ml", "com.microsoft", "com.microsoft.nchwc"}


@cache
def schema() -> Any:
    """ONNX's protobuf classes alone: `import onnx` takes most of a second, too long inside a run."""
    package = importlib.util.find_spec("onnx")
    assert package is not None
    folders = package.submodule_search_locations
    spec = importlib.machinery.PathFinder.find_spec("onnx.onnx_ml_pb2", folders)
    assert spec is not None
    assert spec.loader is not None
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def read_model(source: ModelSource) -> "ModelProto | None":
    """The model without its external data. None for one that is not ONNX protobuf, as `.ort` is."""
    from google.protobuf.message import DecodeError

    content = source.read() if source.size <= PROTOBUF_LIMIT else None
    try:
        model: ModelProto = schema().ModelProto.FromString(content or b"")
    except DecodeError:
        return None
    return model if model.HasField("graph") else None


def subgraphs(node: "NodeProto") -> Iterator["GraphProto"]:
    for attribute in node.attribute:
        if attribute.HasField("g"):
            yield attribute.g
        yield from attribute.graphs


def with_nested(node: "NodeProto") -> Iterator["NodeProto"]:
    yield node
    for graph in subgraphs(node):
        for inner in graph.node:
            yield from with_nested(inner)


def all_nodes(model: "ModelProto") -> Iterator["NodeProto"]:
    bodies: list[Any] = [model.graph, *model.functions]
    for body in bodies:
        for node in body.node:
            yield from with_nested(node)


def is_random(node: "NodeProto") -> bool:
    may_train = node.op_type == "Dropout" and len(node.input) > 2 and node.input[2] != ""
    return may_train or node.op_type in _RANDOM_OPERATORS


def can_pin(source: ModelSource | None) -> bool | None:
    """Whether outputs may be written into memory chosen before the run; None if unknown.

    Control flow can leave such memory unwritten. A wrong guess of its shape costs a second run,
    which changes what random operators give, and perhaps what custom ones do.
    """
    if source is None or (model := read_model(source)) is None:
        return None
    domains = _ENGINE_DOMAINS | {function.domain for function in model.functions}
    return not any(
        is_random(node)
        or node.domain not in domains
        or next(subgraphs(node), None) is not None
        for node in all_nodes(model)
    )


def input_dimension_names(model: "ModelProto") -> set[str]:
    return {
        dimension.dim_param
        for value in model.graph.input
        for dimension in value.type.tensor_type.shape.dim
        if dimension.dim_param
    }


def all_tensors(model: "ModelProto") -> Iterator["TensorProto"]:
    yield from model.graph.initializer
    for node in all_nodes(model):
        yield from (attribute.t for attribute in node.attribute if attribute.HasField("t"))
        for graph in subgraphs(node):
            yield from graph.initializer


def external_files(model: "ModelProto", folder: Path) -> list[Path]:
    locations = {
        entry.value
        for tensor in all_tensors(model)
        if tensor.data_location == tensor.EXTERNAL
        for entry in tensor.external_data
        if entry.key == "location"
    }
    return [folder / location for location in sorted(locations)]
