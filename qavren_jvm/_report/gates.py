"""The figures by which a gate decides, and each side's distance from a reference model."""

import math
from dataclasses import dataclass
from typing import Any

from qavren_jvm._text import counted

WORST_GATED_ROWS = 5
_SAME_DISTANCE = 0.01


@dataclass(frozen=True)
class GatedRow:
    case: str
    index: tuple[Any, ...]
    """Of the output, without its last axis."""
    cosine: float | None
    flipped: bool

    def __str__(self) -> str:
        return f"{list(self.index)} of {self.case}" if self.case else str(list(self.index))

    @property
    def rank(self) -> tuple[float, bool]:
        """The worst is the lowest."""
        return 1.0 if self.cosine is None else self.cosine, not self.flipped


@dataclass(frozen=True)
class GateFigures:
    """A limit is None if it does not apply to this output."""

    min_cosine: float | None = None
    max_flip_rate: float | None = None
    rows: int = 0
    low_rows: int = 0
    """Those with a cosine below the limit."""
    flips: int = 0
    faults: int = 0
    """Elements that no gate excuses, such as a NaN on one side."""
    worst: tuple[GatedRow, ...] = ()

    @property
    def holds(self) -> bool:
        return not (self.faults or self.low_rows or self._flips_too_often)

    @property
    def _flips_too_often(self) -> bool:
        return self.max_flip_rate is not None and self.flips / self.rows > self.max_flip_rate

    def merged(self, later: "GateFigures") -> "GateFigures":
        limits = self if self.rows else later
        worst = sorted((*self.worst, *later.worst), key=lambda row: row.rank)
        return GateFigures(
            limits.min_cosine,
            limits.max_flip_rate,
            self.rows + later.rows,
            self.low_rows + later.low_rows,
            self.flips + later.flips,
            self.faults + later.faults,
            tuple(worst[:WORST_GATED_ROWS]),
        )

    def __str__(self) -> str:
        rows, said = counted(self.rows, "row"), []
        if self.min_cosine is not None:
            said.append(f"{self.low_rows:,} of {rows} below a cosine of {self.min_cosine:g}")
        if self.max_flip_rate is not None:
            rate = f"a rate of {self.flips / self.rows:.2g} against {self.max_flip_rate:g}"
            said.append(f"{self.flips:,} of {rows} in another class, {rate}")
        return "; ".join(said)

    def as_data(self) -> dict[str, Any]:
        return {"holds": self.holds, **vars(self)}


@dataclass(frozen=True)
class Distance:
    """Of one side's output from the reference model's."""

    relative_error: float | None
    min_cosine: float | None
    flips: int | None
    """Rows in another class, if the output holds scores or labels."""


@dataclass(frozen=True)
class ReferenceFigures:
    java: Distance
    python: Distance

    @property
    def nearer(self) -> str:
        java, python = (
            (each.flips or 0) if each.relative_error is None else each.relative_error
            for each in (self.java, self.python)
        )
        if math.isclose(java, python, rel_tol=_SAME_DISTANCE):
            return "neither"
        return "Java" if java < python else "Python"

    def as_data(self) -> dict[str, Any]:
        return {"nearer": self.nearer, **vars(self)}
