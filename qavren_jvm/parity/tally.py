"""What the cases of a cell add up to."""

from dataclasses import dataclass, field
from typing import Any, TypeVar

from qavren_jvm._report import Difference, RowTally
from qavren_jvm.parity.inputs.case import Case, LeftOut
from qavren_jvm.parity.metrics import Metrics, Spread
from qavren_jvm.parity.symptoms import Symptom, SymptomKind

MAX_NAMED_CASES = 20
ORDINARY_CASES_KEPT = 3

_Mergeable = TypeVar("_Mergeable", Metrics, Spread, Symptom)


@dataclass
class Tally:
    compared: int = 0
    refused: int = 0
    """By both sides."""
    refused_cases: list[str] = field(default_factory=list)
    metrics: dict[tuple[SymptomKind, str], Metrics] = field(default_factory=dict)
    """By what the output was compared with, and its name."""
    spreads: dict[str, Spread] = field(default_factory=dict)
    """Of each output, in the cases that are no edge cases."""
    ordinary: list[Case] = field(default_factory=list)
    """A few of those cases, on which to measure noise."""
    rows: RowTally | None = None
    symptoms: dict[object, Symptom] = field(default_factory=dict)
    left_out: list[LeftOut] = field(default_factory=list)
    abandoned: bool = False

    def differences(self, kind: SymptomKind = SymptomKind.DIFFERENCE) -> dict[str, Difference]:
        return {
            name: each.difference() for (key, name), each in self.metrics.items() if key is kind
        }

    def merge(self, later: "Tally") -> None:
        self.compared += later.compared
        self.refused += later.refused
        self.refused_cases = (self.refused_cases + later.refused_cases)[:MAX_NAMED_CASES]
        self.ordinary = (self.ordinary + later.ordinary)[:ORDINARY_CASES_KEPT]
        self.left_out += later.left_out
        self.abandoned |= later.abandoned
        _merge_by_key(self.metrics, later.metrics)
        _merge_by_key(self.spreads, later.spreads)
        _merge_by_key(self.symptoms, later.symptoms)
        if later.rows:
            self.rows = self.rows or RowTally()
            self.rows.merge(later.rows)

    def note(self, symptom: Symptom) -> None:
        _merge_by_key(self.symptoms, {symptom.key: symptom})


def _merge_by_key(total: dict[Any, _Mergeable], more: dict[Any, _Mergeable]) -> None:
    for key, part in more.items():
        if total.setdefault(key, part) is not part:
            total[key].merge(part)
