"""Finds the int8 weights whose products can saturate.

Without VNNI, x86 multiplies uint8 by int8 and adds each two neighbouring products in 16 bits. That
sum is cut off at 32,767, which takes two weights that add up to more than 128.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from qavren_jvm._model import Array, ModelProto, ModelSource, NodeProto, schema
from qavren_jvm._model.external_data import external_files
from qavren_jvm._model.graph import all_graphs, all_nodes
from qavren_jvm._model.operators import STANDARD_DOMAINS
from qavren_jvm._model.protos import to_array
from qavren_jvm._model.reading import TensorProto

_LARGEST_PAIR = 128
_PRODUCTS = {
    "MatMulInteger": ((1,), 2),
    "ConvInteger": ((1,), 2),
    "MatMulIntegerToFloat": ((1,), 4),
    "QLinearMatMul": ((3,), 2),
    "QLinearConv": ((3,), 2),
    "QGemm": ((3,), 2),
    "QAttention": ((1,), 6),
    "DynamicQuantizeMatMul": ((1,), None),
    "DynamicQuantizeLSTM": ((1, 2), None),
}
"""The positions of an operator's weights, and that of its activations' zero point."""
_FUSED_FROM_FLOATS = {"MatMul", "Gemm", "Conv"}


@dataclass(frozen=True)
class Weights:
    name: str
    can_be_converted: bool
    """Whether `session.x64quantprecision` turns them into uint8."""


def saturating_weights(model: ModelProto, source: ModelSource, *, fused: bool) -> list[Weights]:
    """`fused` says whether the engine turns dequantised products into integer ones."""
    operators = {node.op_type for node in all_nodes(model)}
    if not operators & {*_PRODUCTS, "DequantizeLinear"}:
        return []
    return list(dict.fromkeys(_Graph(model, source).saturating(fused)))


class _Graph:
    def __init__(self, model: ModelProto, source: ModelSource) -> None:
        self._nodes, self._files = list(all_nodes(model)), external_files(model, source)
        self._producers = {name: node for node in self._nodes for name in node.output}
        self._constants: dict[str, TensorProto] = {
            tensor.name: tensor
            for graph in all_graphs(model)
            for tensor in getattr(graph, "initializer", ())
        }
        for node in self._nodes:
            if node.op_type == "Constant" and node.attribute and node.attribute[0].HasField("t"):
                self._constants[node.output[0]] = node.attribute[0].t
        self._inputs = {each.name: each.type.tensor_type.elem_type for each in model.graph.input}
        standard = (each for each in model.opset_import if each.domain in STANDARD_DOMAINS)
        self._opset = next((each.version for each in standard), 0)

    def saturating(self, fused: bool) -> Iterator[Weights]:
        for node in self._nodes:
            for name in self._weights_of(node, fused):
                if self._is_int8(name) and self._can_saturate(node, name):
                    yield Weights(name, self._can_be_converted(node, name))

    def _weights_of(self, node: NodeProto, fused: bool) -> list[str]:
        if node.op_type in _PRODUCTS:
            positions, zero_point = _PRODUCTS[node.op_type]
            activations = [name for at, name in enumerate(node.input) if at in (0, zero_point)]
            if any(map(self._is_int8, activations)):  # int8 by int8 takes an exact kernel
                return []
            return [name for at, name in enumerate(node.input) if at in positions]
        if fused and node.op_type in _FUSED_FROM_FLOATS:
            # In this form the engine makes int8 activations unsigned, so those count too.
            quantised = [self._dequantised_from(name) for name in node.input[:2]]
            if len(quantised) == 2 and quantised[0] and quantised[1] in self._constants:
                return [quantised[1]]
        return []

    def _dequantised_from(self, name: str) -> str:
        node = self._producers.get(name)
        return node.input[0] if node and node.op_type == "DequantizeLinear" and node.input else ""

    def _is_int8(self, name: str) -> bool:
        tensor = self._constants.get(name)
        element = tensor.data_type if tensor else self._inputs.get(name)
        return bool(element == schema().TensorProto.INT8)

    def _can_be_converted(self, node: NodeProto, name: str) -> bool:
        is_passed_over = node.op_type == "ConvInteger" or (
            node.op_type == "QLinearMatMul" and self._opset >= 21
        )
        return name in self._constants and name not in self._inputs and not is_passed_over

    def _can_saturate(self, node: NodeProto, name: str) -> bool:
        if (weights := self._values(name)) is None:
            return True  # nothing bounds them
        settings = {each.name: each.i for each in node.attribute}
        if "Conv" in node.op_type and weights.ndim > 2:
            is_depthwise = weights.shape[1] == 1 and settings.get("group", 1) == len(weights)
            if node.op_type == "ConvInteger":
                return _has_large_pair(weights.reshape(len(weights), -1))
            channels_last = np.moveaxis(weights, 1, -1).reshape(len(weights), -1)
            return not is_depthwise and _has_large_pair(channels_last)
        is_summed_last = weights.ndim < 2 or settings.get("transB")
        return _has_large_pair(
            np.atleast_1d(weights) if is_summed_last else weights.swapaxes(-1, -2)
        )

    def _values(self, name: str) -> Array | None:
        if (tensor := self._constants.get(name)) is None:
            return None
        place = {entry.key: entry.value for entry in tensor.external_data}
        try:
            if tensor.data_location != tensor.EXTERNAL:
                return to_array(tensor)
            file, offset = self._files[place["location"]], int(place.get("offset", 0))
            return np.memmap(file, np.int8, "r", offset, tuple(tensor.dims))
        except (KeyError, OSError, ValueError):  # the engine has its own word on a damaged file
            return None


def _has_large_pair(weights: Array) -> bool:
    """Along the last axis, which is the one that the product sums over."""
    sums = weights[..., :-1:2].astype(np.int16) + weights[..., 1::2]
    return bool(np.any(np.abs(sums) > _LARGEST_PAIR))
