"""The metric by which a gate decides."""

from dataclasses import dataclass, replace

import numpy as np

from qavren_jvm._model import Array
from qavren_jvm._report.gates import WORST_GATED_ROWS, GatedRow, GateFigures
from qavren_jvm.parity.metrics.metric import Metric
from qavren_jvm.parity.metrics.tensors import Tensors, Unequal
from qavren_jvm.parity.metrics.tolerance import Gate


@dataclass
class Gated(Metric):
    gate: GateFigures | None = None
    _figures: GateFigures = GateFigures()

    def see_unequal(self, part: Unequal) -> None:
        if not part.tensors.gate:  # as in a case whose rows have one element
            self._add(GateFigures(faults=int(np.count_nonzero(part.beyond))))
        elif part.tensors.is_float:
            self._add(GateFigures(faults=int(np.count_nonzero(np.isinf(part.errors)))))

    def see_tensors(self, tensors: Tensors) -> None:
        if gate := tensors.gate:
            self._add(_figures(tensors, gate))

    def merge(self, later: "Gated") -> None:
        self._add(later._figures)

    def _add(self, figures: GateFigures) -> None:
        if figures.rows or figures.faults:
            self._figures = self._figures.merged(figures)
            self.gate = self._figures if self._figures.rows else None


def _figures(tensors: Tensors, gate: Gate) -> GateFigures:
    shape = tensors.shape[:-1] if tensors.is_float else tensors.shape
    rows = int(np.prod(shape))
    # Rows of NaN would dilute a rate.
    telling = np.isfinite(tensors.rows()[1]).any(axis=1).sum() if tensors.is_float else rows
    found = GateFigures(gate.min_cosine, gate.max_flip_rate, int(telling))
    if tensors.are_identical:
        return found
    cosines, flipped = np.ones(rows), np.zeros(rows, bool)
    if gate.min_cosine is not None:
        cosines = tensors.cosines
        found = replace(found, low_rows=int(np.count_nonzero(cosines < gate.min_cosine)))
    if gate.max_flip_rate is not None:
        flipped = tensors.flipped if tensors.is_float else tensors.actual != tensors.expected
    worst = (
        GatedRow(
            tensors.place.case,
            (*tensors.place.path, *map(int, np.unravel_index(row, shape))),
            None if gate.min_cosine is None else float(cosines[row]),
            bool(flipped[row]),
        )
        for row in _worst_rows(cosines, flipped)
    )
    return replace(found, flips=int(np.count_nonzero(flipped)), worst=tuple(worst))


def _worst_rows(cosines: Array, flipped: Array) -> Array:
    rows = np.flatnonzero(flipped | (cosines < 1))
    return np.asarray(rows[np.lexsort((~flipped[rows], cosines[rows]))[:WORST_GATED_ROWS]])
