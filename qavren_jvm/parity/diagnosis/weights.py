"""A model's twin, in which each float weight has moved by one bit, up or down at random."""

import copy
import math
import re
from collections import defaultdict
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from qavren_jvm._model import Array, ModelProto, ModelSource, NodeProto, is_float
from qavren_jvm._model.dtypes import BY_ID
from qavren_jvm._model.external_data import copy_files, external_files
from qavren_jvm._model.graph import all_graphs, all_nodes
from qavren_jvm._model.protos import to_array
from qavren_jvm._model.reading import TensorProto
from qavren_jvm.parity.inputs.case import Case
from qavren_jvm.parity.sides import Side

_FLOAT_LISTS = {"coefficients", "intercepts", "support_vectors", "rho", "prob_a", "prob_b"}
_FLOAT_LISTS |= {"class_weights", "target_weights", "leaf_weights", "offset", "scale"}
_FLOAT_LISTS |= {"class_weights_as_tensor", "target_weights_as_tensor", "value", "value_floats"}

# Inputs at which one bit can change a decision or a shape: all of these operators' inputs,
_DECIDES = {"Binarizer", "Ceil", "Equal", "Floor", "Greater", "GreaterOrEqual", "LabelEncoder"}
_DECIDES |= {"Less", "LessOrEqual", "Mod", "OneHotEncoder", "QuantizeLinear", "Range", "Round"}
_DECIDES |= {"Sign", "TreeEnsemble", "TreeEnsembleClassifier", "TreeEnsembleRegressor"}
# and those of these operators from a position on.
_SETTINGS_FROM = {"Clip": 1, "Dropout": 1, "NonMaxSuppression": 2, "Pad": 1, "Pow": 1}
_SETTINGS_FROM |= {"Resize": 1, "Upsample": 1}
_SUMS_PRODUCTS = re.compile("MatMul|Gemm|Conv|Einsum|Attention|LSTM|GRU|RNN").search


class Weights:
    """Each call of `move` draws anew from the original values."""

    def __init__(self, model: ModelProto, source: ModelSource, folder: Path) -> None:
        self._model, self._folder = model, folder
        self._files = external_files(model, source)
        self._fixed = _on_thresholds(model)
        products = (node for node in all_nodes(model) if _SUMS_PRODUCTS(node.op_type))
        self._factors = {name for node in products for name in node.input}
        self._has_weights = False

    def move(self, side: Side, random: np.random.Generator) -> Side:
        """The side on a twin, which is valid until the next call."""
        twin = copy.deepcopy(self._model)
        copy_files(self._files, self._folder)
        for graph in all_graphs(twin):
            for tensor in getattr(graph, "initializer", ()):
                if tensor.name not in self._fixed:
                    self._move_tensor(tensor.name, tensor, random)
            for node in graph.node:
                if self._fixed.isdisjoint(node.output) or node.op_type.startswith("TreeEnsemble"):
                    self._move_attributes(node, random)
        (path := self._folder / f"{self._folder.name}.onnx").write_bytes(twin.SerializeToString())
        given: dict[str, Any] = {
            option: {
                name: array if name in self._fixed else one_bit_away(array, random)
                for name, array in getattr(side.options, option).items()
            }
            for option in ("initializers", "external_initializers")
        }
        self._has_weights |= any(given.values())
        options = replace(side.options, **given, optimized_model_path=None, profile_prefix=None)
        return replace(side, model=path, options=options)

    def move_feed(self, case: Case, random: np.random.Generator) -> Case:
        """The case for the twin. Where there are no weights, as in plain attention, the inputs that
        are multiplied stand in for them."""
        names = set() if self._has_weights else (self._factors - self._fixed) & case.feed.keys()
        moved = {name: one_bit_away(case.feed[name], random) for name in sorted(names)}
        return replace(case, feed={**case.feed, **moved}) if moved else case

    def _move_attributes(self, node: NodeProto, random: np.random.Generator) -> None:
        if node.op_type == "Constant" or node.domain == "ai.onnx.ml":
            for attribute in node.attribute:
                if attribute.name in _FLOAT_LISTS and attribute.HasField("t"):
                    self._move_tensor(node.output[0], attribute.t, random)
                elif attribute.name in _FLOAT_LISTS:
                    values = np.array(attribute.floats, np.float32)
                    attribute.floats[:] = self._moved(node.output[0], values, random).tolist()

    def _move_tensor(self, name: str, tensor: TensorProto, random: np.random.Generator) -> None:
        element = BY_ID.get(tensor.data_type)
        if not element or element.bits < 16 or not is_float(element.dtype) or 0 in tensor.dims:
            return
        if tensor.data_location != tensor.EXTERNAL:
            values = to_array(tensor)
            for typed_field in ("float_data", "double_data", "int32_data"):
                tensor.ClearField(typed_field)
            tensor.raw_data = self._moved(name, values, random).tobytes()
            return
        place = {entry.key: entry.value for entry in tensor.external_data}
        if place["location"] in self._files:
            file, offset = self._folder / place["location"], int(place.get("offset", 0))
            stored = np.memmap(file, element.dtype, "r+", offset, math.prod(tensor.dims))
            stored[:] = self._moved(name, stored, random)

    def _moved(self, name: str, values: Array, random: np.random.Generator) -> Array:
        """Whole numbers are a graph's logic, as in `(1 - mask) * -1e38`, except in a product."""
        is_logic = name not in self._factors and _are_whole(values.flat[:64]) and _are_whole(values)
        self._has_weights |= not is_logic and values.size > 1
        return values if is_logic else one_bit_away(values, random)


def one_bit_away(array: Array, random: np.random.Generator) -> Array:
    """Zeros stay, as rounding leaves them alone too. So do the extremes that masks are made of."""
    if not is_float(array.dtype) or array.itemsize < 2:
        return array
    bits = array.reshape(-1).view(f"i{array.itemsize}")
    infinity = np.array(math.inf, array.dtype).view(bits.dtype)
    magnitude = bits & np.iinfo(bits.dtype).max
    steps = random.integers(2, size=bits.size, dtype=np.int8) * np.int8(2) - np.int8(1)
    steps *= (magnitude > 1) & (magnitude < infinity - 1)
    return np.asarray(bits + steps).view(array.dtype).reshape(array.shape)


def _are_whole(values: Array) -> bool:
    return bool((values == np.rint(values)).all())


def _on_thresholds(model: ModelProto) -> set[str]:
    """The values that must not move. Inputs often lie exactly on a threshold, and a crossing would
    make a real fault look like noise."""
    producers: defaultdict[str, list[NodeProto]] = defaultdict(list)
    pending: list[str] = []
    for node in all_nodes(model):
        for name in node.output:
            producers[name].append(node)
        if node.op_type in _DECIDES or _casts_to_integer(node):
            pending += node.input
        elif node.op_type in _SETTINGS_FROM:
            pending += node.input[_SETTINGS_FROM[node.op_type] :]
    fixed: set[str] = set()
    while pending:
        if (name := pending.pop()) and name not in fixed:
            fixed.add(name)
            for node in producers[name]:
                # A sum of products lands on a threshold only by chance, and a shape has no values.
                if not (_SUMS_PRODUCTS(node.op_type) or node.op_type in ("Shape", "Size")):
                    pending += node.input
    return fixed


def _casts_to_integer(node: NodeProto) -> bool:
    targets = (BY_ID.get(each.i) for each in node.attribute if each.name == "to")
    return node.op_type == "Cast" and any(each and "int" in each.name for each in targets)
