"""Runs cases on two sides and keeps the score, with one example of each thing that went wrong."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Literal, TypeAlias

import numpy as np

from qavren_jvm.errors import InputError
from qavren_jvm.parity.comparison import RowMarks, compare_outputs
from qavren_jvm.parity.inputs.case import Case, TableRows
from qavren_jvm.parity.lab import Lab, Outcome, Setup
from qavren_jvm.parity.statistics import WORST_ROWS, Difference, Row, RowTally
from qavren_jvm.parity.tolerance import Tolerances
from qavren_jvm.parity.worker import Failure
from qavren_jvm.signature import Signature
from qavren_jvm.values import conform_feed

MAX_LOST_WORKERS = 3
"""After this many crashes, hangs and overruns, more cases would only cost more time."""

Trouble: TypeAlias = Literal["misfit", "failure", "difference", "unlike recording"]


@dataclass
class Incident:
    """The first case with some trouble, and how many had it."""

    trouble: Trouble
    case: Case
    output: str | None = None
    java: Failure | None = None
    python: Failure | None = None
    detail: str = ""
    count: int = 1

    @property
    def identity(self) -> object:
        kinds = [failure and failure.kind for failure in (self.java, self.python)]
        return self.trouble, self.output, self.case.origin == "edge", *kinds


@dataclass
class Measurement:
    compared: int = 0
    refused: int = 0
    outputs: dict[str, Difference] = field(default_factory=dict)
    against_recording: dict[str, Difference] = field(default_factory=dict)
    rows: RowTally | None = None
    incidents: dict[object, Incident] = field(default_factory=dict)
    abandoned: bool = False

    def merge(self, later: "Measurement") -> None:
        self.compared += later.compared
        self.refused += later.refused
        self.abandoned |= later.abandoned
        _merge_differences(self.outputs, later.outputs)
        _merge_differences(self.against_recording, later.against_recording)
        if later.rows:
            self.rows = self.rows or RowTally()
            self.rows.merge(later.rows)
        for incident in later.incidents.values():
            self.note(incident)

    def note(self, incident: Incident) -> None:
        if (first := self.incidents.setdefault(incident.identity, incident)) is not incident:
            first.count += incident.count


def _merge_differences(total: dict[str, Difference], more: dict[str, Difference]) -> None:
    for name, difference in more.items():
        total.setdefault(name, Difference()).merge(difference)


@dataclass(frozen=True)
class Trial:
    """Two set-ups that should agree."""

    java: Setup
    python: Setup
    tolerances: Tolerances

    def measure(
        self,
        lab: Lab,
        signature: Signature,
        cases: Iterable[Case | TableRows],
        advance: Callable[[int], None] = lambda _: None,
    ) -> Measurement:
        total, lost = Measurement(), 0
        for each in cases:
            if isinstance(each, TableRows):
                found = self._measure_rows(lab, signature, each)
            else:
                found = self._measure_case(lab, signature, each)
            total.merge(found)
            advance(each.tally.read if isinstance(each, TableRows) else 1)
            lost += any(
                failure and failure.kind != "refused" and incident.case.origin != "edge"
                for incident in found.incidents.values()
                for failure in (incident.java, incident.python)
            )
            if lost >= MAX_LOST_WORKERS:
                total.abandoned = True
                break
        return total

    def _measure_case(
        self, lab: Lab, signature: Signature, case: Case, marks: RowMarks | None = None
    ) -> Measurement:
        found = Measurement()
        try:
            case = case.with_feed(conform_feed(signature, case.feed))
        except InputError as error:
            found.note(Incident("misfit", case.with_feed({}), detail=error.message))
            return found
        java, python = lab.run(case.feed, self.java, self.python, outputs=case.outputs)
        if case.recorded is not None and not isinstance(java, Failure):
            found.against_recording = compare_outputs(
                java, case.recorded, self.tolerances, case.name
            )
            _note_differences(found, "unlike recording", found.against_recording, case)
        if isinstance(java, Failure) or isinstance(python, Failure):
            incident = Incident("failure", case, java=_failure(java), python=_failure(python))
            found.refused = int(_refused(java) and _refused(python))
            if not (found.refused and case.origin == "edge"):
                found.note(incident)
            return found
        found.compared = 1
        found.outputs = compare_outputs(java, python, self.tolerances, case.name, marks)
        _note_differences(found, "difference", found.outputs, case)
        return found

    def _measure_rows(self, lab: Lab, signature: Signature, rows: TableRows) -> Measurement:
        total, tally = Measurement(), rows.tally
        for case, positions in rows.cases:
            marks = RowMarks(len(next(iter(case.feed.values()))))
            found = self._measure_case(lab, signature, case, marks)
            total.merge(found)
            if not found.compared:
                continue
            errors, flipped = marks.errors[: len(positions)], marks.flipped[: len(positions)]
            different = np.flatnonzero(errors)
            tally.compared += len(positions)
            tally.different += len(different)
            tally.label_flips += int(np.count_nonzero(flipped))
            for at in different[np.argsort(-errors[different], kind="stable")[:WORST_ROWS]]:
                position = int(positions[at])
                tally.worst.append(
                    Row(position, rows.key_of(position), float(errors[at]), bool(flipped[at]))
                )
        total.rows = tally
        return total


def _note_differences(
    found: Measurement, trouble: Trouble, differences: dict[str, Difference], case: Case
) -> None:
    for name, difference in differences.items():
        if not difference.agrees:
            found.note(Incident(trouble, case, name))


def _failure(outcome: Outcome) -> Failure | None:
    return outcome if isinstance(outcome, Failure) else None


def _refused(outcome: Outcome) -> bool:
    return isinstance(outcome, Failure) and outcome.kind == "refused"
