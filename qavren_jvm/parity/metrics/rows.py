"""Which rows of a table's batch differ."""

import math

import numpy as np

from qavren_jvm._report import Index, Mismatch
from qavren_jvm.parity.metrics.metric import Metric
from qavren_jvm.parity.metrics.tensors import Tensors, Unequal


class RowMarks(Metric):
    """Each row's largest error beyond tolerance, over all outputs, and its label flips."""

    def __init__(self, rows: int) -> None:
        self.errors, self.flipped = np.zeros(rows), np.zeros(rows, bool)
        self.cosines = np.ones(rows)
        """The lowest, over the outputs whose cosine is gated."""

    def see_unequal(self, part: Unequal) -> None:
        tensors, failing = part.tensors, part.positions[part.beyond]
        if self._has_rows(tensors):
            per_row = math.prod(tensors.shape[1:])
            np.maximum.at(self.errors, failing // per_row, part.errors[part.beyond])
            if not tensors.is_float and per_row == 1:
                self.flipped[failing] = True
        elif len(failing):
            self._blame(tensors.place.path)

    def see_tensors(self, tensors: Tensors) -> None:
        if tensors.are_identical or not self._has_rows(tensors):
            return
        if tensors.holds_scores and tensors.flipped.size == len(self.errors):
            self.flipped |= tensors.flipped
        if tensors.gate and tensors.gate.min_cosine is not None:
            lowest = tensors.cosines.reshape(len(self.cosines), -1).min(axis=1)
            self.cosines = np.minimum(self.cosines, lowest)

    def see_mismatch(self, mismatch: Mismatch) -> None:
        self._blame(mismatch.index)

    def _has_rows(self, tensors: Tensors) -> bool:
        return not tensors.place.path and tensors.shape[:1] == self.errors.shape

    def _blame(self, path: Index) -> None:
        """An item of a sequence is one row. Anything else counts against every row."""
        self.errors[slice(int(path[0]), int(path[0]) + 1) if path else slice(None)] = math.inf
