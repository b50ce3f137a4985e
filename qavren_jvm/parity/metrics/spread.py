"""What values an output takes, which tells how much its agreement proves."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from qavren_jvm._model import Array, is_float
from qavren_jvm.parity.metrics.metric import Metric
from qavren_jvm.parity.metrics.tensors import Tensors

_ROWS_LOOKED_AT = 1024


@dataclass
class Spread(Metric):
    """Of the expected side. Anything but a NaN or an infinity counts as finite."""

    finite_elements: int = 0
    lowest: float = math.inf
    highest: float = -math.inf
    rows: int = 0
    first_row: Any = None
    varies: bool = False

    def see_tensors(self, tensors: Tensors) -> None:
        values = tensors.expected
        if not values.size:
            return
        rows = values.reshape(-1, tensors.shape[-1] if len(tensors.shape) > 1 else 1)
        seen = Spread(values.size, rows=len(rows), first_row=rows[0, :_ROWS_LOOKED_AT].copy())
        seen.varies = not _alike(rows[:_ROWS_LOOKED_AT, :_ROWS_LOOKED_AT], seen.first_row)
        if tensors.is_float:
            if not (math.isfinite(values.min()) and math.isfinite(values.max())):
                values = values[np.isfinite(values)]
            seen.finite_elements = values.size
            if values.size:
                seen.lowest, seen.highest = float(values.min()), float(values.max())
        self.merge(seen)

    def merge(self, later: "Spread") -> None:
        self.finite_elements += later.finite_elements
        self.lowest, self.highest = min(self.lowest, later.lowest), max(self.highest, later.highest)
        if self.rows and later.rows:
            self.varies |= not _alike(later.first_row, self.first_row)
        elif later.rows:
            self.first_row = later.first_row
        self.rows += later.rows
        self.varies |= later.varies


def _alike(rows: Array, row: Array) -> bool:
    if rows.shape[-1] != len(row):
        return False
    if not is_float(row.dtype):
        return bool((rows == row).all())
    return np.allclose(rows.astype(float), row.astype(float), rtol=1e-5, atol=0, equal_nan=True)
