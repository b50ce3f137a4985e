"""What became of the rows of a table."""

from dataclasses import dataclass, field, replace
from typing import Any

WORST_ROWS = 20


@dataclass(frozen=True)
class Row:
    position: int
    """Counted from 0, without the header."""
    key: Any
    error: float
    label_flipped: bool
    cosine: float | None = None
    """The lowest of its outputs, if that is gated."""

    @property
    def rank(self) -> tuple[float, ...]:
        """The worst is the lowest."""
        cosine = 1.0 if self.cosine is None else self.cosine
        return not self.error, cosine, -self.error, self.position

    def __str__(self) -> str:
        return f"row {self.position}" + ("" if self.key is None else f" (key {self.key!r})")


@dataclass(frozen=True)
class Misfit:
    """Rows of one column that the model cannot be given, and the first of them."""

    first: Row
    count: int


@dataclass(frozen=True)
class FailedRows:
    """Rows on which a side gave no result, and the first few of them."""

    first: list[Row]
    count: int


@dataclass
class RowTally:
    read: int = 0
    compared: int = 0
    different: int = 0
    label_flips: int = 0
    batches: int = 0
    worst: list[Row] = field(default_factory=list)
    misfits: dict[str, Misfit] = field(default_factory=dict)
    """By a description of the column and its fault."""
    failed: dict[str, FailedRows] = field(default_factory=dict)
    """By the sides that failed."""

    def note_failed(self, sides: str, rows: FailedRows) -> None:
        known = self.failed.get(sides, FailedRows([], 0))
        first = sorted(known.first + rows.first, key=lambda row: row.position)[:WORST_ROWS]
        self.failed[sides] = FailedRows(first, known.count + rows.count)

    def merge(self, later: "RowTally") -> None:
        """Add the rows that follow, whose positions start at 0 again."""

        def moved(row: Row) -> Row:
            return replace(row, position=row.position + self.read)

        worst = [*self.worst, *map(moved, later.worst)]
        self.worst = sorted(worst, key=lambda row: row.rank)[:WORST_ROWS]
        for fault, misfit in later.misfits.items():
            known = self.misfits.get(fault, Misfit(moved(misfit.first), 0))
            self.misfits[fault] = Misfit(known.first, known.count + misfit.count)
        for sides, rows in later.failed.items():
            self.note_failed(sides, FailedRows(list(map(moved, rows.first)), rows.count))
        self.read += later.read
        self.compared += later.compared
        self.batches += later.batches
        self.different += later.different
        self.label_flips += later.label_flips
