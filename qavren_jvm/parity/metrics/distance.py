"""Metrics of whole tensors and of their rows."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from qavren_jvm._report import Difference
from qavren_jvm.parity.metrics.metric import Metric
from qavren_jvm.parity.metrics.tensors import Tensors, Unequal, norm

FAR = 5
"""How many times its tolerance an element's error must be, to count as far beyond it."""


@dataclass
class Distance(Metric):
    """The error in proportion to the output, in the worst tensor.

    The norm alone would hide one wrong element, and the peak a wrong column of small numbers.
    """

    relative_error: float | None = None
    peak_error: float = 0.0
    tolerance_ratio: float = 0.0
    far_beyond: int = 0

    def __post_init__(self) -> None:
        self._norm = self._peak = 0.0  # of the errors of the tensors being seen

    def see_unequal(self, part: Unequal) -> None:
        if part.tensors.is_float:
            atol, rtol = part.tensors.bounds
            ratios = part.errors / np.maximum(atol + rtol * part.sizes, math.ulp(0))
            self.tolerance_ratio = max(self.tolerance_ratio, float(ratios.max()))
            self.far_beyond += int(np.count_nonzero(ratios > FAR))
            self._peak = max(self._peak, float(part.errors.max()))
            self._norm = max(math.hypot(self._norm, norm(part.errors)), self._peak)

    def see_tensors(self, tensors: Tensors) -> None:
        if self._peak:
            scale = max(tensors.scale, math.ulp(0))
            relative = self._norm / math.sqrt(tensors.expected.size) / scale
            self.merge(Distance(relative, self._peak / scale))
            self._norm = self._peak = 0.0
        elif tensors.is_float:
            self.relative_error = self.relative_error or 0.0

    def merge(self, later: "Distance") -> None:
        if later.relative_error is not None:
            self.relative_error = max(self.relative_error or 0.0, later.relative_error)
        self.peak_error = max(self.peak_error, later.peak_error)
        self.tolerance_ratio = max(self.tolerance_ratio, later.tolerance_ratio)
        self.far_beyond += later.far_beyond


@dataclass
class Cosine(Metric):
    min_cosine: float | None = None

    def see_tensors(self, tensors: Tensors) -> None:
        if not tensors.is_float or tensors.shape[-1:] <= (1,) or not tensors.actual.size:
            return
        self.merge(Cosine(1.0))
        if not tensors.are_identical:
            self.merge(Cosine(float(tensors.cosines.min())))

    def merge(self, later: "Cosine") -> None:
        known = [each for each in (self.min_cosine, later.min_cosine) if each is not None]
        self.min_cosine = min(known, default=None)


@dataclass
class Flips(Metric):
    top_class_flips: int = 0
    holds_scores: bool = False

    def see_tensors(self, tensors: Tensors) -> None:
        self.merge(Flips(int(np.count_nonzero(tensors.flipped)), tensors.holds_scores))

    def merge(self, later: "Flips") -> None:
        self.top_class_flips += later.top_class_flips
        self.holds_scores |= later.holds_scores


class Deviation(NamedTuple):
    """The figures of a `Difference` by which cases are ranked, and judged against noise."""

    relative: float = 0.0
    peak: float = 0.0
    tolerance_ratio: float = 0.0
    absolute: float = 0.0
    beyond: float = 0
    far_beyond: float = 0

    @classmethod
    def of(cls, found: Difference) -> "Deviation":
        if found.mismatch or (found.beyond and found.relative_error is None):
            return cls(math.inf, math.inf, math.inf, math.inf)  # nothing but floats can be near
        absolute = found.max_absolute.error if found.max_absolute else 0.0
        errors = found.relative_error or 0.0, found.peak_error, found.tolerance_ratio, absolute
        return cls(*errors, found.beyond, found.far_beyond)
