"""What a graph reveals about the values that its inputs may take."""

from collections import defaultdict
from itertools import chain
from typing import Any, TypeAlias

import numpy as np

from qavren_jvm._model import ModelProto, NodeProto, declared_signature
from qavren_jvm._model.dtypes import BY_ID
from qavren_jvm._model.reading import TensorProto

Column: TypeAlias = tuple[str, int | None]
"""An input, and a position on its last axis, or None for all of it."""

_RESHAPING = {"Cast", "Expand", "Flatten", "Identity", "Reshape", "Slice", "Squeeze", "Unsqueeze"}
_RESHAPING |= {"StringNormalizer", "Tokenizer", "Transpose"}
_VOCABULARIES = ("cats_", "keys_", "pool_", "string_vocabulary", "int64_vocabulary")
_MOST_COLUMNS = 1024


class Clues:
    def __init__(self, model: ModelProto | None) -> None:
        self.index_limits: dict[str, int] = {}
        """For an input that indexes tables, the rows of the smallest."""
        self.vocabularies: defaultdict[Column, list[Any]] = defaultdict(list)
        if model is None:
            return
        self._constants = {tensor.name: tensor for tensor in model.graph.initializer}
        self._columns: dict[str, list[Column]] = {}
        for name, info in declared_signature(model).inputs.items():
            width = info.shape[-1] if len(info.shape) == 2 else None
            narrow = isinstance(width, int) and width <= _MOST_COLUMNS
            positions = range(int(width or 0)) if narrow else [None]
            self._columns[name] = [(name, at) for at in positions]
        for node in model.graph.node:
            self._follow(node)

    def _follow(self, node: NodeProto) -> None:
        attributes = {attribute.name: attribute for attribute in node.attribute}
        first, second = [*node.input, "", ""][:2]
        if node.op_type == "Constant" and "value" in attributes:
            self._constants[node.output[0]] = attributes["value"].t
        elif node.op_type == "DequantizeLinear" and first in self._constants:
            self._constants[node.output[0]] = self._constants[first]
        elif node.op_type == "Gather" and first in self._constants:
            axis = attributes["axis"].i if "axis" in attributes else 0
            sizes = self._constants[first].dims
            indices = self._columns.get(second, []) if -len(sizes) <= axis < len(sizes) else []
            for name, _ in indices:
                self.index_limits[name] = min(sizes[axis], self.index_limits.get(name, sizes[axis]))
        elif node.op_type == "Concat" and all(name in self._columns for name in node.input):
            parts = [self._columns[name] for name in node.input]
            self._columns[node.output[0]] = list(chain(*parts))
        elif columns := self._columns.get(first):
            if node.op_type in _RESHAPING:
                self._columns[node.output[0]] = columns
            elif node.op_type in ("Gather", "ArrayFeatureExtractor") and second in self._constants:
                picked = [at for at in _integers(self._constants[second]) if 0 <= at < len(columns)]
                self._columns[node.output[0]] = [columns[at] for at in picked] or columns
            for name, attribute in attributes.items():
                if name.startswith(_VOCABULARIES):
                    words = [word.decode(errors="replace") for word in attribute.strings]
                    for column in columns:
                        self.vocabularies[column] += words or attribute.ints


def _integers(tensor: TensorProto) -> list[int]:
    if tensor.raw_data and BY_ID[tensor.data_type].name in ("int32", "int64"):
        return list(np.frombuffer(tensor.raw_data, BY_ID[tensor.data_type].dtype).tolist())
    return [*tensor.int64_data, *tensor.int32_data]
