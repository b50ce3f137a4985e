"""Control runs for an output that lacks a padded dimension, so that nothing can be cut off it.

A mean over the batch has the padding in it, and an embedding that is pooled under a mask has not.
Their shapes look alike, but only the first changes when the padding does.
"""

import math
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np

from qavren_jvm._model import Array, Feed, ModelProto
from qavren_jvm._model.dtypes import is_float
from qavren_jvm._model.graph import all_nodes
from qavren_jvm._registry.padding import Padding
from qavren_jvm.errors import OptionsError, QavrenError

# Shares of the largest effect that an input's real values have.
_ROUNDING = 1e-3
# A model that quantises as it runs takes its scales from masked values too. MiniLM's reach 0.11.
_QUANTISATION = 0.2

_Run = Callable[[Feed], dict[str, Any]]


class _Effect(NamedTuple):
    """How far an output moves when one part of an input is changed."""

    of_padding: float
    of_values: float


class PadControl:
    def __init__(self, padding: Padding, model: ModelProto) -> None:
        self._padding = padding
        quantises = any(node.op_type.startswith("DynamicQuantize") for node in all_nodes(model))
        self._noise = _QUANTISATION if quantises else _ROUNDING
        self._shortest_passed: dict[tuple[str, str], int] = {}  # by output and dimension

    def check(
        self, run: _Run, feed: Feed, results: Mapping[str, Any], shorter: Mapping[str, int]
    ) -> None:
        """`run` pads a feed and trims its results, as it did to give `results` for `feed`."""
        for dimension, size in shorter.items():
            doubtful = {
                name: value
                for name, value in results.items()
                if value is not None
                and self._padding.lacks(name, dimension)
                and 0 < size < self._shortest_passed.get((name, dimension), math.inf)
            }
            if doubtful:
                self._check_along(dimension, size, run, feed, doubtful)

    def _check_along(
        self, dimension: str, size: int, run: _Run, feed: Feed, results: Mapping[str, Array]
    ) -> None:
        variants = self._padding.variants(feed, dimension)
        # To change an input that holds only its pad value, such as a warm-up's, shows nothing.
        telling = [name for name, (_, blank) in variants.items() if _gap(feed[name], blank)]
        if len(telling) < min(len(variants), 2):
            return
        try:
            controls = [[run({**feed, name: each}) for each in variants[name]] for name in telling]
        except QavrenError as error:
            error.add_note(f"This was a control run. To skip it, give {[*results]} output_axes.")
            raise
        for name, value in results.items():
            effects = [_Effect(*(_gap(value, each[name]) for each in pair)) for pair in controls]
            if _takes_in_padding(effects, self._noise, is_float(value.dtype)):
                info = self._padding.declared.outputs[name]
                axes = [each if isinstance(each, str) else None for each in info.shape]
                raise OptionsError(
                    f"Output {name!r}, a {info}, changes with the padding of {dimension}, "
                    "and has no such axis from which to cut it.",
                    hint="Leave that output out of the run, or do not pad. If your pad values "
                    f"leave it right, as 0 does a sum, say so with output_axes={ {name: axes} }.",
                )
            self._shortest_passed[name, dimension] = size


def _takes_in_padding(effects: list[_Effect], noise: float, is_continuous: bool) -> bool:
    """A mask's own padding matters. So one input's may, if another's is seen to be hidden."""
    *others, strongest = sorted(effects)
    scale = max(each.of_values for each in effects)
    if strongest.of_padding <= _ROUNDING * scale:
        return False
    # An input with no effect at all is not hidden but unused, though a label may just stay put.
    used = [each for each in others if each.of_values or not is_continuous]
    return not any(each.of_padding <= noise * scale for each in used)


def _gap(first: Array, second: Array) -> float:
    """The largest difference between floats. Any other difference counts as 1."""
    if first.shape != second.shape or not is_float(first.dtype):
        return float(not np.array_equal(first, second))
    differs = (first != second) & ~(np.isnan(first) & np.isnan(second))
    gaps = np.abs(first[differs].astype(np.float64) - second[differs].astype(np.float64))
    return float(np.nan_to_num(gaps, nan=1, posinf=1).max(initial=0))
