"""What the cases of a cell add up to."""

from dataclasses import dataclass, field
from enum import Enum, auto

from qavren_jvm._report import Failure, FailureKind, RowTally
from qavren_jvm.parity.inputs.case import Case, LeftOut, Origin
from qavren_jvm.parity.metrics import Metrics


class SymptomKind(Enum):
    MISFIT = auto()
    FAILURE = auto()
    DIFFERENCE = auto()
    UNLIKE_RECORDING = auto()


@dataclass
class Symptom:
    """One thing that went wrong: the first case that had it, and how many did."""

    kind: SymptomKind
    case: Case
    output: str | None = None
    failures: dict[str, Failure] = field(default_factory=dict)
    """By the side's name."""
    detail: str = ""
    count: int = 1

    @property
    def key(self) -> object:
        failures = [(side, failure.kind) for side, failure in self.failures.items()]
        return self.kind, self.output, self.case.origin is Origin.EDGE, *failures

    @property
    def only_refused(self) -> bool:
        return all(each.kind is FailureKind.REFUSED for each in self.failures.values())


@dataclass
class Tally:
    compared: int = 0
    refused: int = 0
    outputs: dict[str, Metrics] = field(default_factory=dict)
    against_recording: dict[str, Metrics] = field(default_factory=dict)
    rows: RowTally | None = None
    symptoms: dict[object, Symptom] = field(default_factory=dict)
    left_out: list[LeftOut] = field(default_factory=list)
    abandoned: bool = False

    def merge(self, later: "Tally") -> None:
        self.compared += later.compared
        self.refused += later.refused
        self.left_out += later.left_out
        self.abandoned |= later.abandoned
        _merge_by_output(self.outputs, later.outputs)
        _merge_by_output(self.against_recording, later.against_recording)
        if later.rows:
            self.rows = self.rows or RowTally()
            self.rows.merge(later.rows)
        for symptom in later.symptoms.values():
            self.note(symptom)

    def note(self, symptom: Symptom) -> None:
        if (first := self.symptoms.setdefault(symptom.key, symptom)) is not symptom:
            first.count += symptom.count


def _merge_by_output(total: dict[str, Metrics], more: dict[str, Metrics]) -> None:
    for name, metrics in more.items():
        if total.setdefault(name, metrics) is not metrics:
            total[name].merge(metrics)
