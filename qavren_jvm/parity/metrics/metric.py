"""The metrics. To add one, write its class, list it in `Metrics`, and add its figures to
`Difference`. Cases, tables and Spark all get it then."""

import math
from collections import Counter
from dataclasses import dataclass, field
from typing import Self

import numpy as np

from qavren_jvm._report import Difference, Extreme, Mismatch
from qavren_jvm._report.figures import INFINITE_DECADE, ZERO_DECADE
from qavren_jvm.parity.metrics.tensors import Tensors, Unequal


class Metric:
    """Sees any number of values in a fixed amount of memory. Its attributes are its figures."""

    def see_unequal(self, part: Unequal) -> None: ...

    def see_tensors(self, tensors: Tensors) -> None:
        """Called after each chunk of their unequal elements has been seen."""

    def see_mismatch(self, mismatch: Mismatch) -> None: ...

    def merge(self, later: Self) -> None:
        """Counts and counters add up. A metric with other figures overrides this."""
        for name, figure in vars(later).items():
            setattr(self, name, getattr(self, name) + figure)


@dataclass
class Counts(Metric):
    elements: int = 0
    unequal: int = 0
    beyond: int = 0
    top_class_flips: int = 0

    def see_unequal(self, part: Unequal) -> None:
        self.unequal += len(part.positions)
        self.beyond += int(np.count_nonzero(part.beyond))

    def see_tensors(self, tensors: Tensors) -> None:
        self.elements += tensors.actual.size
        self.top_class_flips += int(np.count_nonzero(tensors.flipped))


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
        self.merge(Bounds(tensors.atol, tensors.rtol))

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


class Metrics(list[Metric]):
    """All the metrics of one output."""

    def __init__(self) -> None:
        super().__init__([Counts(), Histogram(), Bounds(), Extremes()])

    def merge(self, later: Self) -> None:
        for metric, twin in zip(self, later, strict=True):
            metric.merge(twin)

    def difference(self) -> Difference:
        return Difference(**{name: value for each in self for name, value in vars(each).items()})
