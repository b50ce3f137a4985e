"""What comparisons found, in a fixed amount of memory however many there were."""

from collections import Counter
from dataclasses import dataclass, field, replace
from typing import Any, Literal

WORST_ROWS = 20
ZERO_DECADE, INFINITE_DECADE = -13, 7


@dataclass(frozen=True)
class Extreme:
    error: float
    case: str
    index: tuple[int | str, ...]
    java: Any
    python: Any


@dataclass
class Difference:
    """How one output of Java differs from Python's."""

    elements: int = 0
    unequal: int = 0
    """Elements that are not bit-identical."""
    beyond: int = 0
    """Elements outside the tolerance."""
    mismatch: str | None = None
    """The first difference in presence, type, shape, length or keys."""
    max_absolute: Extreme | None = None
    max_relative: Extreme | None = None
    max_ulp: Extreme | None = None
    top_class_flips: int = 0
    atol: float = 0.0
    rtol: float = 0.0
    passing_atol: float = 0.0
    """The smallest `atol` that would pass at the same `rtol`; infinite if none would."""
    histogram: Counter[int] = field(default_factory=Counter)
    """Unequal elements by the decade of their error. The two ends take all that lies beyond."""

    @property
    def agrees(self) -> bool:
        return not self.beyond and not self.mismatch

    @property
    def status(self) -> Literal["bit-identical", "within tolerance", "different"]:
        if not self.agrees:
            return "different"
        return "within tolerance" if self.unequal else "bit-identical"

    def merge(self, other: "Difference") -> None:
        self.elements += other.elements
        self.unequal += other.unequal
        self.beyond += other.beyond
        self.top_class_flips += other.top_class_flips
        self.mismatch = self.mismatch or other.mismatch
        self.max_absolute = _larger(self.max_absolute, other.max_absolute)
        self.max_relative = _larger(self.max_relative, other.max_relative)
        self.max_ulp = _larger(self.max_ulp, other.max_ulp)
        self.atol, self.rtol = max(self.atol, other.atol), max(self.rtol, other.rtol)
        self.passing_atol = max(self.passing_atol, other.passing_atol)
        self.histogram.update(other.histogram)


def _larger(first: Extreme | None, second: Extreme | None) -> Extreme | None:
    return second if first is None or (second and second.error > first.error) else first


@dataclass(frozen=True)
class Row:
    position: int
    """Counted from 0, without the header."""
    key: Any
    error: float
    label_flipped: bool

    def __str__(self) -> str:
        return f"row {self.position}" + ("" if self.key is None else f" (key {self.key!r})")


@dataclass(frozen=True)
class Misfit:
    """Rows of one column that the model cannot be given, and the first of them."""

    first: Row
    count: int


@dataclass
class RowTally:
    read: int = 0
    compared: int = 0
    different: int = 0
    label_flips: int = 0
    worst: list[Row] = field(default_factory=list)
    misfits: dict[str, Misfit] = field(default_factory=dict)
    """By a description of the column and its fault."""

    def merge(self, later: "RowTally") -> None:
        """Add the rows that follow, whose positions start at 0 again."""

        def moved(row: Row) -> Row:
            return replace(row, position=row.position + self.read)

        worst = [*self.worst, *map(moved, later.worst)]
        self.worst = sorted(worst, key=lambda row: (-row.error, row.position))[:WORST_ROWS]
        for fault, misfit in later.misfits.items():
            known = self.misfits.get(fault, Misfit(moved(misfit.first), 0))
            self.misfits[fault] = Misfit(known.first, known.count + misfit.count)
        self.read += later.read
        self.compared += later.compared
        self.different += later.different
        self.label_flips += later.label_flips
