"""Questions that only a model's graph can answer."""

import importlib.machinery
import importlib.util
from collections.abc import Iterable, Iterator, Mapping
from functools import cache
from graphlib import TopologicalSorter
from itertools import chain
from pathlib import Path, PureWindowsPath
from typing import TYPE_CHECKING, Any

from qavren_jvm.dtypes import element_name
from qavren_jvm.model import PROTOBUF_LIMIT, ModelSource
from qavren_jvm.signature import Shape, Signature, ValueInfo

if TYPE_CHECKING:
    from onnx import GraphProto, ModelProto, NodeProto, TensorProto, TypeProto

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
    """ONNX's protobuf classes alone. `import onnx` takes most of a second: too long for a run."""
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


def with_nested(node: "NodeProto", model: "ModelProto | None" = None) -> Iterator["NodeProto"]:
    """The node, those in its subgraphs and, given the model, those in a function it calls."""
    yield node
    functions = model.functions if model else []
    called = [each for each in functions if (each.domain, each.name) == (node.domain, node.op_type)]
    bodies: list[Any] = [*subgraphs(node), *called]
    for body in bodies:
        for inner in body.node:
            yield from with_nested(inner, model)


def consumed(node: "NodeProto") -> set[str]:
    """The values that a node reads, those that its subgraphs take from outside included."""
    names = set(node.input)
    for graph in subgraphs(node):
        own = {value.name for value in graph.input} | {tensor.name for tensor in graph.initializer}
        own.update(name for inner in graph.node for name in inner.output)
        names |= {name for inner in graph.node for name in consumed(inner)} - own
    return names - {""}


def ancestors(model: "ModelProto", values: Iterable[str]) -> list["NodeProto"]:
    """The nodes on which these values depend, each after those that feed it."""
    nodes = model.graph.node
    producers = {name: index for index, node in enumerate(nodes) for name in node.output}
    feeders: dict[int, list[int]] = {}
    pending = [producers[name] for name in values if name in producers]
    while pending:
        if (index := pending.pop()) not in feeders:
            feeders[index] = [
                producers[name] for name in consumed(nodes[index]) if name in producers
            ]
            pending += feeders[index]
    in_order = all(feeder < index for index, each in feeders.items() for feeder in each)
    order = sorted(feeders) if in_order else TopologicalSorter(feeders).static_order()
    return [nodes[index] for index in order]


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
        is_random(node) or node.domain not in domains or next(subgraphs(node), None) is not None
        for node in all_nodes(model)
    )


def signature(model: "ModelProto") -> Signature:
    """As the file declares it, before any override or inference."""
    weights = {tensor.name for tensor in model.graph.initializer}
    inputs, outputs = (
        {value.name: ValueInfo(value.name, *_described(value.type)) for value in values}
        for values in (model.graph.input, model.graph.output)
    )
    overridable = {name: inputs.pop(name) for name in list(inputs) if name in weights}
    return Signature(inputs, outputs, overridable)


def _described(declared: "TypeProto") -> tuple[str, Shape]:
    match declared.WhichOneof("value"):
        case "tensor_type":
            shape = tuple(
                size.dim_value
                if size.HasField("dim_value") and size.dim_value >= 0
                else size.dim_param or None
                for size in declared.tensor_type.shape.dim
            )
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


def input_dimension_names(model: "ModelProto") -> set[str]:
    return {
        dimension.dim_param
        for value in model.graph.input
        for dimension in value.type.tensor_type.shape.dim
        if dimension.dim_param
    }


def effective_overrides(source: ModelSource, overrides: Mapping[str, int]) -> dict[str, int]:
    """Without those that name no dimension, which the engine's own APIs pass over in silence."""
    model = read_model(source) if overrides else None
    known = input_dimension_names(model) if model else overrides.keys()
    return {name: size for name, size in overrides.items() if name in known}


def all_tensors(model: "ModelProto") -> Iterator["TensorProto"]:
    yield from model.graph.initializer
    for node in all_nodes(model):
        yield from (attribute.t for attribute in node.attribute if attribute.HasField("t"))
        for graph in subgraphs(node):
            yield from graph.initializer


def may_have_external_data(path: Path) -> bool:
    """Answers without parsing, which would take as much memory as the model."""
    key = b"\x0a\x08location"  # the entry that every external tensor has, as protobuf writes it
    with path.open("rb") as file:
        tail = b""
        while chunk := file.read(1 << 20):
            if key in tail + chunk:
                return True
            tail = chunk[-len(key) :]
    return False


def all_strings(model: "ModelProto") -> Iterator[str]:
    attributes = (each.strings for node in all_nodes(model) for each in node.attribute)
    for group in chain(attributes, (tensor.string_data for tensor in all_tensors(model))):
        yield from (text.decode(errors="replace") for text in group)


def external_locations(model: "ModelProto") -> list[str]:
    return sorted(
        {
            entry.value
            for tensor in all_tensors(model)
            if tensor.data_location == tensor.EXTERNAL
            for entry in tensor.external_data
            if entry.key == "location"
        }
    )


def external_data(model: "ModelProto", source: ModelSource) -> dict[str, Path]:
    """The files of external data that are in the model's folder, by their relative path."""
    if not isinstance(source.location, Path):
        return {}
    inside = (name for name in external_locations(model) if stays_inside(name))
    files = {name: source.location.parent / name for name in inside}
    return {name: file for name, file in files.items() if file.is_file()}


def stays_inside(relative: str) -> bool:
    path = PureWindowsPath(relative)  # which knows both separators
    return bool(path.parts) and not path.anchor and ".." not in path.parts
