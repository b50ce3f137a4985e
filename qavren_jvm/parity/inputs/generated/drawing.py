"""Draws the values of one case, guided by the graph's clues and the inputs' names."""

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from qavren_jvm._model import STRING, Array, ElementType, ValueType, is_float
from qavren_jvm._model.masks import is_mask
from qavren_jvm.errors import OptionsError
from qavren_jvm.parity.inputs.generated.clues import Clues
from qavren_jvm.parity.inputs.generated.lineage import Column

is_length = re.compile(r"(^|_)len(gth)?s?($|_)", re.IGNORECASE).search
is_setting = re.compile("scale|speed|temperature|threshold", re.IGNORECASE).search
is_sample_rate = re.compile(r"^sr$|sampl(e|ing)_?rate", re.IGNORECASE).search
_WORDS = ["alpha", "Beta", "two words", "naïve", "中文", "42"]


@dataclass(frozen=True)
class Drawer:
    random: np.random.Generator
    clues: Clues
    ranges: Mapping[str, tuple[float, float]]
    items: int
    """In a sequence."""
    length: int
    sample_rate: int

    def value(self, name: str, value_type: ValueType, shape: tuple[int, ...]) -> Any:
        if value_type.item:
            return [self.value(name, value_type.item, (2,)) for _ in range(self.items)]
        if value_type.key:
            keys = self._tensor(name, value_type.key, (4,)).tolist()
            values = self._tensor("", value_type.element, (4,)).tolist()
            return dict(zip(keys, values, strict=True))
        return self._tensor(name, value_type.element, shape)

    def _tensor(self, name: str, element: ElementType, shape: tuple[int, ...]) -> Array:
        dtype = element.dtype
        if name in self.ranges and element is not STRING:
            return np.array(self._within(name, dtype, shape)).astype(dtype)
        array = np.array(self._by_name(name, dtype, shape)).astype(dtype)
        self._refine(array, (name, None))
        for position in range(shape[1] if len(shape) == 2 else 0):
            self._refine(array[:, position], (name, position))
        return array

    def _by_name(self, name: str, dtype: np.dtype[Any], shape: tuple[int, ...]) -> Any:
        if dtype.kind == "O":
            return self.random.choice(np.array(_WORDS, object), shape)
        if is_mask(name):
            mask = np.ones(shape)
            if len(shape) == 2:
                mask[1:, max(1, shape[1] * 3 // 4) :] = 0  # as padding leaves it
            return mask
        if is_sample_rate(name):
            return np.full(shape, self.sample_rate)
        if not is_float(dtype):
            return self._integers(name, dtype, shape)
        if is_setting(name) or not shape:
            return self.random.uniform(0.5, 1, shape)
        return self.random.random(shape) if len(shape) == 4 else self.random.standard_normal(shape)

    def _integers(self, name: str, dtype: np.dtype[Any], shape: tuple[int, ...]) -> Any:
        if name in self.clues.index_limits:
            limit = min(self.clues.index_limits[name], _limits(dtype)[1] + 1)
            return self.random.integers(max(1, int(limit)), size=shape)
        if is_length(name):
            return np.full(shape, self.length)
        if not shape:
            return 1
        return self.random.integers(256 if dtype == np.uint8 else 2, size=shape)

    def _within(self, name: str, dtype: np.dtype[Any], shape: tuple[int, ...]) -> Any:
        low, high = self.ranges[name]
        if is_float(dtype):
            return self.random.uniform(low, high, shape)
        try:
            drawn = dtype if dtype.kind in "iub" else np.int8
            low, high = math.ceil(low), math.floor(high)
            return self.random.integers(low, high, shape, drawn, endpoint=True)
        except ValueError as problem:
            raise OptionsError(
                f"The range {low}:{high} does not suit {name!r}, of {dtype}."
            ) from problem

    def _refine(self, part: Array, column: Column) -> None:
        """Overwrite a column with values that suit what the graph does with it."""
        if vocabularies := self.clues.vocabularies.get(column):
            sources = self.random.integers(len(vocabularies), size=part.shape)
            for source, words in enumerate(vocabularies):
                np.copyto(part, self.random.choice(words, part.shape), where=sources == source)
        elif part.dtype.kind not in "fiu" or column[0] in self.clues.index_limits:
            return
        elif thresholds := self.clues.thresholds.get(column):
            _store(part, self._between(sorted(thresholds), part))
        elif (lane := self.clues.scalings.get(column)) and self._is_data(column[0], part):
            is_image = part.ndim == 4 and not lane.offset
            draw = self.random.random if is_image else self.random.standard_normal
            _store(part, lane.unscaled(np.asarray(draw(part.shape))))

    def _is_data(self, name: str, part: Array) -> bool:
        """Arithmetic on a mask, a count or a setting is no scaler. A table has none of those."""
        is_count = is_sample_rate(name) or (is_length(name) and not is_float(part.dtype))
        is_control = not part.ndim or is_count or is_mask(name) or is_setting(name)
        return self.clues.is_tabular or not is_control

    def _between(self, thresholds: list[float], part: Array) -> Array:
        """Each gap between thresholds, and each end, is as likely as any other."""
        low, high = thresholds[0], thresholds[-1]
        margin = max((high - low) / 4 or abs(low), 1e-3 if is_float(part.dtype) else 1)
        edges = np.array([low - margin, *thresholds, high + margin])
        gaps = self.random.integers(len(edges) - 1, size=part.shape)
        # Clear of the thresholds, where the last bit of a scaler would decide the leaf.
        along = self.random.uniform(0.1, 0.9, part.shape)
        return np.asarray(edges[gaps] + along * (edges[gaps + 1] - edges[gaps]))


def _store(part: Array, values: Array) -> None:
    part[...] = np.clip(values if is_float(part.dtype) else values.round(), *_limits(part.dtype))


def _limits(dtype: np.dtype[Any]) -> tuple[float, float]:
    """Within which a float64 converts safely."""
    if dtype.kind == "f":
        return float(np.finfo(dtype).min), float(np.finfo(dtype).max)
    if dtype.kind in "iu":
        return max(np.iinfo(dtype).min, -(2**53)), min(np.iinfo(dtype).max, 2**53)
    return 0, 1
