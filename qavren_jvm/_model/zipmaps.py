"""ZipMap turns a classifier's scores into a map for each row. Python can do that for far less.

Taking such maps from the engine costs several calls and two copies for each row.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from qavren_jvm._model.dtypes import BY_NAME, Array
from qavren_jvm._model.external_data import external_locations
from qavren_jvm._model.graph import all_nodes, consumed
from qavren_jvm._model.operators import STANDARD_DOMAINS, graph_can_pin
from qavren_jvm._model.reading import ModelProto, NodeProto, declared_signature, read_model
from qavren_jvm._model.signature import Signature, ValueInfo
from qavren_jvm._model.source import PROTOBUF_LIMIT, ModelSource
from qavren_jvm.errors import RunError

_DOMAIN = "ai.onnx.ml"
_TAIL_BYTES = 64 << 10


@dataclass(frozen=True)
class MapTable:
    """Stands for a list of maps that all have the same keys."""

    keys: list[Any]
    values: Array
    """A row for each map, and a column for each key."""

    def maps(self) -> list[dict[Any, float]]:
        return _maps(self.keys, self.values)


class ZipMap:
    def __init__(self, output: str, labels: Sequence[int] | Sequence[str]) -> None:
        key = "string" if isinstance(labels[0], str) else "int64"
        self.info = ValueInfo(output, f"seq(map({key},tensor(float)))", ())
        order = sorted(range(len(labels)), key=labels.__getitem__)  # as the engine's maps are
        self.keys = [labels[column] for column in order]
        self._order = None if self.keys == list(labels) else order

    def maps(self, scores: Array) -> list[dict[Any, float]]:
        return _maps(self.keys, self._in_key_order(scores))

    def table(self, scores: Array) -> MapTable:
        return MapTable(self.keys, self._in_key_order(scores))

    def _in_key_order(self, scores: Array) -> Array:
        if not 1 <= scores.ndim <= 2 or scores.shape[-1] != len(self.keys):
            raise RunError(
                f"The ZipMap that makes {self.info.name!r} has {len(self.keys)} labels, but was "
                f"given scores of shape {scores.shape}.",
                code="ORT_INVALID_ARGUMENT",
            )
        table = scores if scores.ndim == 2 else scores[None]
        return table[:, self._order] if self._order else table


def _maps(keys: list[Any], table: Array) -> list[dict[Any, float]]:
    if len(keys) != 2:
        return [dict(zip(keys, row)) for row in table.tolist()]  # noqa: B905 - a third faster
    (first, second), maps = keys, []  # the commonest case, at a third of the cost
    for left, right in table.tolist():
        maps.append({first: left, second: right})
    return maps


@dataclass(frozen=True)
class Unzipped:
    """A model that gives, under the name of each ZipMap's output, the scores that went into it."""

    content: bytes
    original: bytes
    zipmaps: Mapping[str, ZipMap]
    can_pin: bool

    def original_signature(self, own: Signature) -> Signature:
        outputs = {**own.outputs, **{name: each.info for name, each in self.zipmaps.items()}}
        return Signature(own.inputs, outputs, own.overridable_initializers)


def unzipped(source: ModelSource) -> Unzipped | None:
    """None for a model with no ZipMap that can be replaced exactly."""
    original = source.read() if _imports_the_domain(source) else None
    if not (original and b"ZipMap" in original and (model := read_model(ModelSource.of(original)))):
        return None
    if external_locations(model) or not _import_standard_operators(model):
        return None  # external data cannot be found from bytes
    declared = declared_signature(model).outputs
    used = {name for node in model.graph.node for name in consumed(node)}
    zipmaps = {}
    for node in model.graph.node:
        zipmap = _zipmap_of(node)
        if zipmap and declared.get(name := zipmap.info.name) == zipmap.info and name not in used:
            zipmaps[name] = zipmap
            _pass_scores_through(model, node)
    if not zipmaps:
        return None
    return Unzipped(model.SerializeToString(), original, zipmaps, graph_can_pin(model))


def _imports_the_domain(source: ModelSource) -> bool:
    """A guess that spares other models a read: protobuf writes the imports after the graph."""
    if not 0 < source.size <= PROTOBUF_LIMIT:  # a pipe has no size, and can be read only once
        return False
    with source.open() as file:
        file.seek(max(0, source.size - _TAIL_BYTES))
        return _DOMAIN.encode() in file.read()


def _import_standard_operators(model: ModelProto) -> bool:
    """False if that would choose their version for nodes that leave it to the engine."""
    if any(each.domain in STANDARD_DOMAINS for each in model.opset_import):
        return True
    model.opset_import.add(domain="", version=13)
    return not any(node.domain in STANDARD_DOMAINS for node in all_nodes(model))


def _zipmap_of(node: NodeProto) -> ZipMap | None:
    """None for any other node, and for one that is malformed or repeats a label."""
    ends = len(node.input), len(node.output), len(node.attribute)
    if (node.domain, node.op_type, *ends) != (_DOMAIN, "ZipMap", 1, 1, 1):
        return None
    (given,) = node.attribute
    try:
        texts = [text.decode() for text in given.strings]
    except UnicodeDecodeError:
        return None
    labels: Any = {"classlabels_int64s": given.ints, "classlabels_strings": texts}.get(given.name)
    return ZipMap(node.output[0], labels) if labels and len(set(labels)) == len(labels) else None


def _pass_scores_through(model: ModelProto, node: NodeProto) -> None:
    makers = (each for each in model.graph.node if node.input[0] in each.output)
    del node.attribute[:]
    node.domain, node.op_type = "", "Identity"
    # Identity is optimised away, and the optimiser treats a graph's output specially. That changes
    # nothing for the classical operators. Any other gets a node that stays, as the ZipMap did.
    if all(each.domain != _DOMAIN for each in makers):
        node.op_type, axis = "Concat", node.attribute.add(name="axis", i=0)
        axis.type = axis.INT
    for value in (*model.graph.output, *model.graph.value_info):
        if value.name == node.output[0]:
            value.type.tensor_type.elem_type = BY_NAME["float"].id
