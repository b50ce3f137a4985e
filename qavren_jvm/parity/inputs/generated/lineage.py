"""Follows the columns of a graph's inputs through selection, reshaping and scaling."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from qavren_jvm._model import Array, NodeProto, ValueInfo, is_float
from qavren_jvm._model.protos import to_array
from qavren_jvm._model.reading import TensorProto

Column: TypeAlias = tuple[str, int | None]
"""An input, and a position on its last axis, or None for all of it."""

MOST_COLUMNS = 4096
"""Wider values are followed as a whole, which bounds the work for each node."""

_KEEPING = {"Cast", "Identity", "Imputer"}
_ADDING_AXES = {"Flatten", "Squeeze", "Unsqueeze"}
_MIXING = {"Expand", "StringNormalizer", "Tokenizer", "Transpose"}
_RECODING = {"Binarizer", "CategoryMapper", "LabelEncoder", "Normalizer"}


class Lane(NamedTuple):
    """Holds `column * scale + offset`."""

    column: Column
    scale: float = 1.0
    offset: float = 0.0

    @property
    def is_unscaled(self) -> bool:
        return (self.scale, self.offset) == (1, 0)

    def after(self, operator: str, operand: float) -> "Lane | None":
        """None if the column cannot be worked out from the result."""
        if operator in ("Add", "Sub"):
            scale, offset = self.scale, self.offset + (operand if operator == "Add" else -operand)
        else:
            factor = 1 / operand if operator == "Div" and operand else operand
            scale, offset = self.scale * factor, self.offset * factor
        return Lane(self.column, scale, offset) if scale and math.isfinite(scale + offset) else None

    def unscaled(self, values: Array) -> Array:
        """What the column must hold for the lane to hold these."""
        return (values - self.offset) / self.scale


@dataclass(frozen=True)
class Trace:
    """Where the elements of a value come from."""

    lanes: tuple[Lane | None, ...] = ()
    """None stands for a column that is computed in some other way."""
    is_table: bool = False
    """Whether the lanes are the value's columns in order, or only what it is mixed from."""

    @cached_property
    def known(self) -> list[Lane]:
        return [lane for lane in dict.fromkeys(self.lanes) if lane]

    def at(self, position: int) -> Lane | None:
        if self.is_table:
            return self.lanes[position] if -len(self.lanes) <= position < len(self.lanes) else None
        return self.known[0] if len(self.known) == 1 else None


class Lineage:
    """Show it the nodes in order, with `follow`."""

    def __init__(self, inputs: Iterable[ValueInfo]) -> None:
        self.constants: dict[str, TensorProto] = {}
        self._traces = {info.name: _of_input(info) for info in inputs}

    def __getitem__(self, value: str) -> Trace:
        return self._traces.get(value, Trace())

    def numbers(self, value: str) -> Array | None:
        """The elements of a small constant."""
        tensor = self.constants.get(value)
        if tensor is None or tensor.external_data or math.prod(tensor.dims) > MOST_COLUMNS:
            return None
        return to_array(tensor).reshape(-1)

    def follow(self, node: NodeProto, attributes: Mapping[str, Any]) -> None:
        first, output = [*node.input, ""][0], [*node.output, ""][0]
        self.constants.pop(output, None)  # two branches may use one name
        if node.op_type == "Constant" and "value" in attributes:
            self.constants[output] = attributes["value"].t
        elif node.op_type in ("Cast", "DequantizeLinear", "Identity") and first in self.constants:
            self.constants[output] = self.constants[first]
        self._traces[output] = self._output(node, attributes)

    def _output(self, node: NodeProto, attributes: Mapping[str, Any]) -> Trace:
        first, second = [*node.input, "", ""][:2]
        trace, axis = self[first], attributes["axis"].i if "axis" in attributes else 0
        match node.op_type:
            case "Concat":
                return _joined([self[name] for name in node.input], axis in (1, -1))
            case "Reshape":
                return _reshaped(trace, self.numbers(second))
            case _ if not trace.lanes:
                return Trace()
            case "ArrayFeatureExtractor":
                return _picked(trace, self.numbers(second))
            case "Gather":
                return _picked(trace, self.numbers(second) if axis in (1, -1) else None)
            case "Slice":
                return _picked(trace, self._sliced(node, len(trace.lanes)))
            case "Scaler":
                offset, scale = (_floats(attributes, name) for name in ("offset", "scale"))
                return _computed(_computed(trace, "Sub", offset), "Mul", scale)
            case "Add" | "Div" | "Mul" | "Sub" as operator:
                return _computed(trace, operator, self.numbers(second))
            case kind if kind in _KEEPING or (kind in _ADDING_AXES and trace.is_table):
                return trace
            case kind if kind in _MIXING | _ADDING_AXES:
                return _mixed(trace.known)
            case kind if kind in _RECODING and trace.is_table:
                return Trace((None,) * len(trace.lanes), is_table=True)
        return Trace()

    def _sliced(self, node: NodeProto, width: int) -> Array | None:
        """The columns that a plain slice of the last axis takes."""
        parts = [self.numbers(name) for name in node.input[1:]]
        match [None if part is None else part.tolist() for part in parts]:
            case [[start], [end], [1 | -1]] | [[start], [end], [1 | -1], [1]]:
                return np.arange(width)[start:end]
        return None


def _of_input(info: ValueInfo) -> Trace:
    match info.shape:
        case (_, int(width)) if width <= MOST_COLUMNS:
            return Trace(tuple(Lane((info.name, at)) for at in range(width)), is_table=True)
    return Trace((Lane((info.name, None)),))


def _mixed(lanes: Iterable[Lane]) -> Trace:
    distinct = dict.fromkeys(lanes)
    if len(distinct) > MOST_COLUMNS:
        distinct = dict.fromkeys(Lane((lane.column[0], None)) for lane in distinct)
    return Trace(tuple(distinct)[:MOST_COLUMNS])


def _joined(parts: list[Trace], side_by_side: bool) -> Trace:
    width = sum(len(part.lanes) for part in parts)
    if side_by_side and width <= MOST_COLUMNS and all(part.is_table for part in parts):
        return Trace(tuple(chain.from_iterable(part.lanes for part in parts)), is_table=True)
    return _mixed(chain.from_iterable(part.known for part in parts))


def _reshaped(trace: Trace, shape: Array | None) -> Trace:
    width = int(shape[1]) if shape is not None and len(shape) == 2 else 0
    if trace.is_table and width == len(trace.lanes):
        return trace
    if 0 < width <= MOST_COLUMNS and len(set(trace.lanes)) <= 1:
        return Trace((trace.at(0),) * width, is_table=True)
    return _mixed(trace.known)


def _picked(trace: Trace, positions: Array | None) -> Trace:
    if positions is None or not trace.is_table:
        return _mixed(trace.known)
    return Trace(tuple(map(trace.at, positions.tolist())), is_table=True)


def _floats(attributes: Mapping[str, Any], name: str) -> Array | None:
    return np.array(attributes[name].floats) if name in attributes else None


def _computed(trace: Trace, operator: str, operands: Array | None) -> Trace:
    if operands is None or not operands.size or not is_float(operands.dtype):
        return Trace((None,) * len(trace.lanes), trace.is_table)
    values = operands.astype(float)
    if not trace.is_table or len(values) != len(trace.lanes):
        values = np.full(len(trace.lanes), values.mean())  # as for the channels of an image
    pairs = zip(trace.lanes, values.tolist(), strict=True)
    lanes = (lane.after(operator, operand) if lane else None for lane, operand in pairs)
    return Trace(tuple(lanes), trace.is_table)
