"""What a graph reveals about the values and sizes that its inputs may take."""

import logging
import math
from collections import defaultdict
from collections.abc import Mapping
from functools import cache
from typing import Any

import numpy as np

from qavren_jvm._model import Array, ModelProto, NodeProto, declared_signature, parse_type
from qavren_jvm._model.graph import subgraphs
from qavren_jvm._model.reading import GraphProto
from qavren_jvm.parity.inputs.generated.lineage import Column, Lane, Lineage, Trace
from qavren_jvm.parity.inputs.generated.trees import splits_by_feature

_log = logging.getLogger(__name__)
_VOCABULARIES = ("cats_", "keys_", "pool_", "string_vocabulary", "int64_vocabulary")
_PREDICTORS = ("Linear", "SVM", "TreeEnsemble")
_MOST_WORDS = 10_000
_MOST_VOCABULARIES = 8
"""For one column."""


class Clues:
    """Gathered in one pass over the nodes, those of subgraphs included."""

    def __init__(self, model: ModelProto | None) -> None:
        self.index_limits: dict[str, int] = {}
        """For an input that indexes tables, the rows of the smallest."""
        self.vocabularies: defaultdict[Column, list[Array]] = defaultdict(list)
        """In the input's own type. Columns that feed one encoder share one array."""
        self.closed: set[Column] = set()
        """Columns for which an encoder refuses whatever is not in its vocabulary."""
        self.thresholds: defaultdict[Column, set[float]] = defaultdict(set)
        self.scalings: dict[Column, Lane] = {}
        self.is_tabular = False
        self.sizes: dict[tuple[str, int], int] = {}
        """By input and axis, where a layer's weights leave no choice. The last axis is -1."""
        self.likely_sizes: list[int] = []
        """What the graph reshapes its values to."""
        self.unranked: set[str] = set()
        if model is not None:
            self._read(model)

    def _read(self, model: ModelProto) -> None:
        self._inputs = declared_signature(model).inputs
        self._lineage = Lineage(self._inputs.values())
        self._aliases = {name: name for name in self._inputs}
        self.unranked = {
            value.name
            for value in model.graph.input
            if value.type.HasField("tensor_type") and not value.type.tensor_type.HasField("shape")
        }
        self._walk(model.graph)
        del self._lineage  # it would keep the whole model in memory

    def _walk(self, graph: GraphProto) -> None:
        self._lineage.constants |= {tensor.name: tensor for tensor in graph.initializer}
        for node in graph.node:
            try:
                self._study(node)
            except (LookupError, TypeError, ValueError):
                # A custom operator may have a standard one's name. It just gives no clue.
                _log.debug("No clue from %s %r", node.op_type, node.name, exc_info=True)
            for inner in subgraphs(node):
                self._walk(inner)

    def _study(self, node: NodeProto) -> None:
        attributes = {attribute.name: attribute for attribute in node.attribute}
        first, second = [*node.input, "", ""][:2]
        self._lineage.follow(node, attributes)
        self.is_tabular |= node.domain == "ai.onnx.ml" and node.op_type.startswith(_PREDICTORS)
        match node.op_type:
            case "Cast" | "Identity" if first in self._aliases:
                self._aliases[node.output[0]] = self._aliases[first]
            case "Gather" | "GatherBlockQuantized" if first in self._lineage.constants:
                axis = attributes["axis"].i if "axis" in attributes else 0
                self._note_table(self._lineage.constants[first].dims[axis], self._lineage[second])
            case "Conv" | "MatMul" if first in self._aliases and second in self._lineage.constants:
                self._note_weights(node, attributes)
            case "Reshape" if (shape := self._lineage.numbers(second)) is not None:
                self.likely_sizes.append(math.prod(size for size in shape.tolist() if size > 0))
            case "Scaler" | "Sub" | "Div":
                self._note_scaling(self._lineage[node.output[0]])
            case "Add" if any(lane.scale != 1 for lane in self._lineage[first].known):
                # A product and then a sum is how a MinMaxScaler is exported.
                self._note_scaling(self._lineage[node.output[0]])
            case "TreeEnsemble" | "TreeEnsembleClassifier" | "TreeEnsembleRegressor":
                self._note_splits(self._lineage[first], attributes)
            case _:
                self._note_encoder(self._lineage[first], attributes)

    def _note_table(self, rows: int, indices: Trace) -> None:
        for name in {lane.column[0] for lane in indices.known if lane.is_unscaled}:
            self.index_limits[name] = min(rows, self.index_limits.get(name, rows))

    def _note_weights(self, node: NodeProto, attributes: Mapping[str, Any]) -> None:
        name, sizes = self._aliases[node.input[0]], self._lineage.constants[node.input[1]].dims
        if node.op_type == "Conv":
            self.sizes[name, 1] = sizes[1] * (attributes["group"].i if "group" in attributes else 1)
        else:
            self.sizes[name, -1] = sizes[-2:][0]

    def _note_scaling(self, scaled: Trace) -> None:
        self.scalings |= {lane.column: lane for lane in scaled.known}

    def _note_splits(self, features: Trace, attributes: Mapping[str, Any]) -> None:
        for feature, splits in splits_by_feature(attributes).items():
            if not (lane := features.at(feature)):
                continue
            thresholds = lane.unscaled(np.array(list(splits.thresholds)))
            if finite := thresholds[np.isfinite(thresholds)].tolist():
                self.thresholds[lane.column].update(finite)
            elif splits.categories:
                # One more, which no tree knows, takes the other branch of each.
                categories = [*sorted(splits.categories), max(splits.categories) + 1]
                self._note_vocabulary([lane], np.array(categories))

    def _note_encoder(self, trace: Trace, attributes: Mapping[str, Any]) -> None:
        for name, attribute in attributes.items():
            if name.startswith(_VOCABULARIES):
                self._note_vocabulary(trace.known, _words(attribute))
                if "zeros" in attributes and not attributes["zeros"].i:
                    self.closed.update(lane.column for lane in trace.known)

    def _note_vocabulary(self, lanes: list[Lane], words: Array) -> None:
        held_by = cache(lambda dtype: _held_by(dtype, words))
        for lane in lanes:
            value_type = parse_type(self._inputs[lane.column[0]].type)
            if not (value_type and lane.is_unscaled):
                continue
            held = held_by((value_type.key or value_type.element).dtype)
            if held.size and len(self.vocabularies[lane.column]) < _MOST_VOCABULARIES:
                self.vocabularies[lane.column].append(held)


def _words(attribute: Any) -> Array:
    """Those of a large vocabulary are taken at even steps."""
    words = attribute.strings or attribute.ints or attribute.floats
    sample = words[:: max(1, math.ceil(len(words) / _MOST_WORDS))]
    if attribute.strings:
        return np.array([word.decode(errors="replace") for word in sample], object)
    return np.array(sample)


def _held_by(dtype: np.dtype[Any], words: Array) -> Array:
    """The words that this type holds unchanged."""
    if (words.dtype.kind == "O") != (dtype.kind == "O"):
        return words[:0]
    with np.errstate(all="ignore"):
        converted = words.astype(dtype)
    held: Array = converted[converted.astype(object) == words.astype(object)]
    return held
