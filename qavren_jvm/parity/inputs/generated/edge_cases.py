"""Cases that are made by changing a part of an ordinary one."""

import math
from collections.abc import Collection, Iterator, Mapping
from typing import Any

import numpy as np

from qavren_jvm._model import Array, is_float
from qavren_jvm.parity.inputs.case import Case, Origin
from qavren_jvm.parity.inputs.generated.decoders import Place
from qavren_jvm.parity.inputs.generated.drawing import is_length, is_sample_rate, is_setting
from qavren_jvm.parity.inputs.generated.lineage import Column

_EMOJI = ["😀", "a😀b"]


def empty_batch(feed: dict[str, Any], batch_axes: Collection[Place]) -> Iterator[Case]:
    empty: dict[str, Array] = {}
    for name, axis in batch_axes:
        if isinstance(array := empty.get(name, feed[name]), np.ndarray):
            empty[name] = array.take([], axis)
    if empty:
        yield Case("the edge case of an empty batch", feed | empty, Origin.EDGE)


def extremes(feed: dict[str, Any], ranged: Collection[str]) -> Iterator[Case]:
    # Odd settings and lengths ask for endless work, which tells nothing about Java.
    data = {
        name: array
        for name, array in _tensors(feed).items()
        if array.ndim and name not in ranged
        if not (is_setting(name) or is_length(name) or is_sample_rate(name))
    }
    floats = {
        name: _starting_with([math.nan, math.inf, -math.inf], array)
        for name, array in data.items()
        if is_float(array.dtype)
    }
    integers = {
        name: _starting_with([np.iinfo(array.dtype).max, np.iinfo(array.dtype).min], array)
        for name, array in data.items()
        if array.dtype.kind in "iu"
    }
    for title, changed in (("NaN and infinities", floats), ("integer extremes", integers)):
        if changed:
            yield Case(f"the edge case of {title}", feed | changed, Origin.EDGE)


def emoji(feed: dict[str, Any], closed: Collection[Column]) -> Iterator[Case]:
    """An ordinary case, since any service that takes text will meet one."""
    changed: dict[str, Array] = {}
    for name, array in _tensors(feed).items():
        if array.dtype.kind != "O" or (name, None) in closed:
            continue
        rows = array.reshape(-1, array.shape[1] if array.ndim == 2 else 1).copy()
        if columns := [at for at in range(rows.shape[1]) if (name, at) not in closed]:
            for row, text in zip(rows, _EMOJI, strict=False):
                row[columns] = text
            changed[name] = rows.reshape(array.shape)
    if changed:
        yield Case("the case with emoji", feed | changed, Origin.GENERATED)


def _tensors(feed: Mapping[str, Any]) -> dict[str, Array]:
    return {name: each for name, each in feed.items() if isinstance(each, np.ndarray) and each.size}


def _starting_with(values: list[Any], array: Array) -> Array:
    changed = array.copy()
    changed.reshape(-1)[: len(values)] = values[: array.size]
    return changed
