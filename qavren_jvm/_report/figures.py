"""The figures of a comparison, which take the same memory however many cases there were."""

from collections import Counter
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any, TypeAlias

from qavren_jvm._report.gates import GateFigures
from qavren_jvm._text import counted, shown

ZERO_DECADE, INFINITE_DECADE = -13, 7
Index: TypeAlias = tuple[int | str, ...]


class Status(StrEnum):
    """From best to worst. An output has one of the first three or the last; a cell has any."""

    BIT_IDENTICAL = "bit-identical"
    WITHIN_TOLERANCE = "within tolerance"
    WITHIN_NOISE = "within noise"
    SKIPPED = "skipped"
    NOT_COMPARED = "not compared"
    RANDOM = "random"
    FAILED = "failed"
    DIFFERENT = "different"


@dataclass(frozen=True)
class Extreme:
    """The element with the largest error."""

    error: float
    case: str
    index: Index
    actual: Any = field(metadata={"json": "java"})
    expected: Any = field(metadata={"json": "python"})


@dataclass(frozen=True)
class Mismatch:
    """A difference in presence, type, shape, length or keys."""

    aspect: str
    index: Index
    actual: Any
    expected: Any

    def describe(self, first: str = "in Java", second: str = "in Python") -> str:
        what = f"{self.aspect} at {list(self.index)}" if self.index else self.aspect
        return f"{what}: {self.actual!s:.200} {first}, {self.expected!s:.200} {second}"

    as_data = describe


@dataclass(frozen=True)
class Difference:
    """How one output differs between two sides. The fields with no default come from metrics."""

    elements: int
    unequal: int
    """Elements that are not bit-identical."""
    beyond: int
    """Elements outside the tolerance."""
    mismatch: Mismatch | None
    max_absolute: Extreme | None
    max_relative: Extreme | None
    max_ulp: Extreme | None
    top_class_flips: int
    atol: float
    rtol: float
    passing_atol: float
    """The smallest `atol` that would pass at the same `rtol`; infinite if none would."""
    histogram: Counter[int]
    """Unequal elements by the decade of their error. The two ends take all that lies beyond."""
    relative_error: float | None
    """The L2 norm of the error over that of the output, in the worst case. Only floats have it."""
    peak_error: float
    """The largest error over the output's root mean square, in the worst case."""
    tolerance_ratio: float
    """The largest error over the tolerance at its element."""
    far_beyond: int
    """Elements whose error is several times their tolerance."""
    min_cosine: float | None
    """Of the worst row along the last axis."""
    holds_scores: bool
    """Whether the largest element of a row is likely to be a class, which a flip would change."""
    gate: GateFigures | None
    """If a gate decides, and not the tolerance."""
    noise: float | None = None
    """The relative error that one bit of each weight causes, if it had to be measured."""
    within_noise: bool = False

    @property
    def agrees(self) -> bool:
        if self.gate:
            return self.gate.holds and not self.mismatch
        return self.within_noise or not (self.beyond or self.mismatch)

    @property
    def status(self) -> Status:
        if not self.agrees:
            return Status.DIFFERENT
        if self.within_noise:
            return Status.WITHIN_NOISE
        return Status.WITHIN_TOLERANCE if self.unequal else Status.BIT_IDENTICAL

    def as_data(self) -> dict[str, Any]:
        return {"status": self.status, **vars(self)}

    def describe(self, first: str, second: str, case: str = "") -> str:
        """`case` is the one that has been named already."""
        if self.mismatch:
            return self.mismatch.describe(first, second)
        if self.gate and not self.gate.faults:
            return f"{self.gate}, at worst in the row {self.gate.worst[0]}"
        worst = self.max_absolute
        assert worst
        place = f", at {list(worst.index)}" if worst.index else ""
        if worst.case not in ("", case):
            place += f" of {worst.case}" if place else f", in {worst.case}"
        return (
            f"{self.beyond:,} of {self.elements:,} elements, at worst {shown(worst.actual)} "
            f"{first} and {shown(worst.expected)} {second}{place}"
        )


@dataclass
class ResultFigures:
    samples: int
    samples_compared: int = 0
    parts: dict[str, Difference] = field(default_factory=dict)
    """By their path in the result."""

    def __str__(self) -> str:
        return f"Results: {self.samples_compared:,} of {counted(self.samples, 'sample')} compared"
