"""What values an output takes, which tells how much its agreement proves."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from qavren_jvm._model import Array, is_float
from qavren_jvm.parity.metrics.metric import Metric
from qavren_jvm.parity.metrics.tensors import Tensors

_LOOKED_AT = 256  # rows and columns of each tensor, to tell whether it varies


@dataclass
class Spread(Metric):
    """Of the expected side. Anything but a NaN or an infinity counts as finite."""

    finite_elements: int = 0
    lowest: float = math.inf
    highest: float = -math.inf
    least_peak: float = math.inf
    """The largest magnitude in the tensor where that is smallest."""
    rows: int = 0
    first_row: Any = None
    variation: float = 0.0
    """How far any row is from the first, in proportion to that. For labels it is 0 or infinite."""

    def see_tensors(self, tensors: Tensors) -> None:
        values = tensors.expected
        if not values.size:
            return
        rows = values.reshape(-1, tensors.shape[-1] if len(tensors.shape) > 1 else 1)
        corner = rows[:_LOOKED_AT, :_LOOKED_AT]
        seen = Spread(values.size, rows=len(rows), first_row=corner[0].copy())
        seen.variation = _variation(corner, seen.first_row)
        if tensors.is_float:
            if not (math.isfinite(values.min()) and math.isfinite(values.max())):
                values = values[np.isfinite(values)]
            seen.finite_elements = values.size
            if values.size:
                seen.lowest, seen.highest = float(values.min()), float(values.max())
                seen.least_peak = seen.peak
        self.merge(seen)

    def merge(self, later: "Spread") -> None:
        self.finite_elements += later.finite_elements
        self.lowest, self.highest = min(self.lowest, later.lowest), max(self.highest, later.highest)
        self.least_peak = min(self.least_peak, later.least_peak)
        self.variation = max(self.variation, later.variation)
        if self.rows and later.rows:
            self.variation = max(self.variation, _variation(later.first_row, self.first_row))
        elif later.rows:
            self.first_row = later.first_row
        self.rows += later.rows

    @property
    def has_floats(self) -> bool:
        return self.lowest <= self.highest

    @property
    def peak(self) -> float:
        return max(-self.lowest, self.highest)


def _variation(rows: Array, row: Array) -> float:
    if rows.shape[-1] != len(row):
        return math.inf
    if not is_float(row.dtype):
        return 0.0 if (rows == row).all() else math.inf
    rows, row = (np.where(np.isfinite(each), each.astype(float), 0) for each in (rows, row))
    return float(np.abs(rows - row).max()) / max(float(np.abs(row).max()), math.ulp(0))
