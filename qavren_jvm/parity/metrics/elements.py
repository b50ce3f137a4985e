"""Metrics of single elements."""

import math
from collections import Counter
from dataclasses import dataclass, field
from typing import Self

import numpy as np

from qavren_jvm._report import Extreme, Mismatch
from qavren_jvm._report.figures import INFINITE_DECADE, ZERO_DECADE
from qavren_jvm.parity.metrics.metric import Metric
from qavren_jvm.parity.metrics.tensors import Tensors, Unequal


@dataclass
class Counts(Metric):
    elements: int = 0
    unequal: int = 0
    beyond: int = 0

    def see_unequal(self, part: Unequal) -> None:
        self.unequal += len(part.positions)
        self.beyond += int(np.count_nonzero(part.beyond))

    def see_tensors(self, tensors: Tensors) -> None:
        self.elements += tensors.actual.size


@dataclass
class Histogram(Metric):
    histogram: Counter[int] = field(default_factory=Counter)

    def see_unequal(self, part: Unequal) -> None:
        decades = np.log10(part.errors, dtype=np.float32).clip(ZERO_DECADE, INFINITE_DECADE)
        counts = np.bincount((decades - ZERO_DECADE).astype(np.intp))
        self.histogram.update({ZERO_DECADE + int(i): int(counts[i]) for i in counts.nonzero()[0]})


@dataclass
class Bounds(Metric):
    """The tolerance that was applied, and the one that would have been enough."""

    atol: float = 0.0
    rtol: float = 0.0
    passing_atol: float = 0.0
    mismatch: Mismatch | None = None

    def see_unequal(self, part: Unequal) -> None:
        self.passing_atol = max(self.passing_atol, float(part.excess.max()))

    def see_tensors(self, tensors: Tensors) -> None:
        self.merge(Bounds(*tensors.bounds))

    def see_mismatch(self, mismatch: Mismatch) -> None:
        self.merge(Bounds(passing_atol=math.inf, mismatch=mismatch))

    def merge(self, later: "Bounds") -> None:
        self.atol, self.rtol = max(self.atol, later.atol), max(self.rtol, later.rtol)
        self.passing_atol = max(self.passing_atol, later.passing_atol)
        self.mismatch = self.mismatch or later.mismatch


@dataclass
class Extremes(Metric):
    max_absolute: Extreme | None = None
    max_relative: Extreme | None = None
    max_ulp: Extreme | None = None

    def see_unequal(self, part: Unequal) -> None:
        kinds = [part.errors]
        if part.tensors.is_float:
            kinds += [part.errors / np.maximum(part.sizes, math.ulp(0)), part.ulps]
        for name, errors in zip(vars(self), kinds, strict=False):
            at = int(errors.argmax())
            self._keep_larger(name, part.tensors.extreme(errors.item(at), int(part.positions[at])))

    def merge(self, later: Self) -> None:
        for name, extreme in vars(later).items():
            self._keep_larger(name, extreme)

    def _keep_larger(self, name: str, other: Extreme | None) -> None:
        if other and (not (known := getattr(self, name)) or other.error > known.error):
            setattr(self, name, other)
