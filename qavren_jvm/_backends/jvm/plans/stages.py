"""Small inputs are staged: copied into arrays of our own, at which Java's tensors already point."""

from collections import defaultdict
from collections.abc import Callable
from operator import itemgetter
from typing import Any

import numpy as np

from qavren_jvm._model import Array, Feed

STAGE_UP_TO_BYTES = 64 << 10
"""Above this, a new tensor over the input's own memory costs less than a copy."""
ALIGNMENT = 16
"""NumPy's. Vectorised sums round differently at other alignments, so small inputs get this."""
_JOIN_FROM_COUNT, _JOIN_UP_TO_BYTES = 4, 1024


class Stages:
    def __init__(self, examples: dict[str, Array]) -> None:
        self.arrays: dict[str, Array] = {}
        self._singles: list[tuple[str, Array]] = []
        self._bools: list[tuple[str, Array]] = []
        self._groups: list[tuple[memoryview, Callable[[Any], bytes], Callable[[Feed], Any]]] = []
        by_size: defaultdict[int, dict[str, Array]] = defaultdict(dict)
        for name, example in examples.items():
            if example.dtype == bool:
                self._bools.append((name, np.empty_like(example)))
            else:
                by_size[example.nbytes][name] = example
        for size, group in by_size.items():
            if len(group) >= _JOIN_FROM_COUNT and 0 < size <= _JOIN_UP_TO_BYTES:
                self._add_group(size, group)
            else:
                self._singles += [(name, np.empty_like(array)) for name, array in group.items()]
        self.arrays.update(self._singles + self._bools)

    def fill(self, feed: Feed) -> None:
        for name, stage in self._singles:
            stage[...] = feed[name]
        try:
            for memory, join, pick in self._groups:
                memory[:] = join(pick(feed))
        except TypeError:  # an array that is strided, or whose dtype has no buffer format
            for name, stage in self.arrays.items():
                stage[...] = feed[name]
        for name, stage in self._bools:
            stage[...] = feed[name].view(np.uint8)  # the cast turns any non-zero byte into 1

    def _add_group(self, size: int, group: dict[str, Array]) -> None:
        """Many tiny inputs lie side by side, since one `bytes.join` beats a copy for each."""
        padding = bytes(-size % ALIGNMENT)
        step = size + len(padding)
        memory = np.empty(step * len(group) - len(padding), np.uint8)
        for index, (name, example) in enumerate(group.items()):
            self.arrays[name] = np.ndarray(example.shape, example.dtype, memory, index * step)
        self._groups.append((memory.data, padding.join, itemgetter(*group)))
