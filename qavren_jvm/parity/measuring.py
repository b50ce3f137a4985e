"""Runs cases on a pair of sides, and tallies how they compare."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import TypeAlias

import numpy as np

from qavren_jvm._model import Feed, Signature, conform_feed
from qavren_jvm._report import Failure
from qavren_jvm._report.rows import WORST_ROWS, Row
from qavren_jvm.errors import InputError
from qavren_jvm.parity.inputs.case import Case, Given, LeftOut, Origin, TableRows
from qavren_jvm.parity.metrics import Metric, Metrics, RowMarks, Tolerances, measure_outputs
from qavren_jvm.parity.sides import Pair, Runner, failures_of
from qavren_jvm.parity.tally import Symptom, SymptomKind, Tally

MAX_LOST_WORKERS = 3
"""After this many crashes, hangs and overruns, more cases would only cost more time."""

Advance: TypeAlias = Callable[[int], None]
"""Told how many more cases or rows are done."""


@dataclass(frozen=True)
class Meter:
    runner: Runner
    pair: Pair
    signature: Signature
    tolerances: Tolerances

    def measure(self, cases: Iterable[Given], advance: Advance) -> Tally:
        total, lost = Tally(), 0
        for each in cases:
            if isinstance(each, LeftOut):
                total.left_out.append(each)
                continue
            found = self._rows(each) if isinstance(each, TableRows) else self._case(each)
            advance(each.tally.read if isinstance(each, TableRows) else 1)
            symptoms = [
                each for each in found.symptoms.values() if each.case.origin is not Origin.EDGE
            ]
            lost += not all(symptom.only_refused for symptom in symptoms)
            total.merge(found)
            if lost >= MAX_LOST_WORKERS:
                total.abandoned = True
                break
        return total

    def runs(self, feed: Feed) -> bool:
        """Whether the expected side takes this feed."""
        (outcome,) = self.runner.run([self.pair.expected], Case("a trial", feed))
        return not isinstance(outcome, Failure)

    def _case(self, case: Case, *shared: Metric) -> Tally:
        found = Tally()
        try:
            case = replace(case, feed=conform_feed(self.signature, case.feed))
        except InputError as error:
            found.note(Symptom(SymptomKind.MISFIT, replace(case, feed={}), detail=error.message))
            return found
        actual, expected = outcomes = self.runner.run(self.pair, case)
        if case.recorded is not None and not isinstance(actual, Failure):
            metrics = measure_outputs(actual, case.recorded, self.tolerances, case.name)
            found.against_recording = metrics
            _note_differences(found, SymptomKind.UNLIKE_RECORDING, metrics, case)
        if isinstance(actual, Failure) or isinstance(expected, Failure):
            symptom = Symptom(SymptomKind.FAILURE, case, failures=failures_of(self.pair, outcomes))
            found.refused = int(len(symptom.failures) == 2 and symptom.only_refused)
            if not (found.refused and case.origin is Origin.EDGE):
                found.note(symptom)
            return found
        found.compared = 1
        found.outputs = measure_outputs(actual, expected, self.tolerances, case.name, *shared)
        _note_differences(found, SymptomKind.DIFFERENCE, found.outputs, case)
        return found

    def _rows(self, rows: TableRows) -> Tally:
        total, tally = Tally(), rows.tally
        for case, positions in rows.cases:
            marks = RowMarks(len(next(iter(case.feed.values()))))
            found = self._case(case, marks)
            total.merge(found)
            if not found.compared:
                continue
            errors, flipped = marks.errors[: len(positions)], marks.flipped[: len(positions)]
            different = np.flatnonzero(errors)
            tally.compared += len(positions)
            tally.different += len(different)
            tally.label_flips += int(np.count_nonzero(flipped))
            for at in different[np.argsort(-errors[different], kind="stable")[:WORST_ROWS]]:
                position, error = int(positions[at]), float(errors[at])
                tally.worst.append(Row(position, rows.key_of(position), error, bool(flipped[at])))
        total.rows = tally
        return total


def _note_differences(
    found: Tally, kind: SymptomKind, outputs: dict[str, Metrics], case: Case
) -> None:
    for name, metrics in outputs.items():
        if not metrics.difference().agrees:
            found.note(Symptom(kind, case, name))
