"""Small inputs are staged: copied into arrays of our own, at which C tensors already point."""

from collections.abc import Callable, Mapping
from itertools import groupby
from operator import itemgetter
from typing import Any

import numpy as np

from qavren_jvm._backends.jvm.plans.scratch import ALIGNMENT, Scratch
from qavren_jvm._model import Array, Feed
from qavren_jvm._model.memory import address_of, alias

STAGE_UP_TO_BYTES = 64 << 10
"""Above this, a tensor over the input's own memory costs less than a copy."""
_JOIN_FROM_COUNT, _JOIN_UP_TO_BYTES = 4, 1024


class Stages:
    def __init__(self, examples: Mapping[str, Array], scratch: Scratch) -> None:
        self.arrays = scratch.arrays_like(dict(sorted(examples.items(), key=_joinable_size)))
        self._singles: list[tuple[str, Array]] = []
        self._groups: list[tuple[memoryview, Callable[[Any], bytes], Callable[[Feed], Any]]] = []
        self._bools: list[tuple[str, Array]] = []
        for size, members in groupby(self.arrays.items(), _joinable_size):
            if len(group := dict(members)) >= _JOIN_FROM_COUNT and size:
                self._add_group(size, group)
                continue
            for name, stage in group.items():
                (self._bools if stage.dtype.kind == "b" else self._singles).append((name, stage))

    def fill(self, feed: Feed) -> None:
        for name, stage in self._singles:
            stage[...] = feed[name]
        if self._groups or self._bools:
            self._fill_the_rest(feed)

    def _fill_the_rest(self, feed: Feed) -> None:
        try:
            for memory, join, pick in self._groups:
                memory[:] = join(pick(feed))
        except TypeError:  # an array that is strided, or whose dtype has no buffer format
            for name, stage in self.arrays.items():
                stage[...] = feed[name]
        for name, stage in self._bools:
            stage[...] = feed[name].view(np.uint8)  # the cast turns any non-zero byte into 1

    def _add_group(self, size: int, group: dict[str, Array]) -> None:
        """Many tiny inputs lie side by side, and one `bytes.join` beats a copy for each."""
        padding = bytes(-size % ALIGNMENT)
        start = address_of(next(iter(group.values())))
        memory = alias(start, (size + len(padding)) * len(group) - len(padding))
        self._groups.append((memory, padding.join, itemgetter(*group)))


def _joinable_size(item: tuple[str, Array]) -> int:
    _, array = item
    return array.nbytes if array.nbytes <= _JOIN_UP_TO_BYTES and array.dtype.kind != "b" else 0
