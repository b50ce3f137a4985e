"""Runs a table's rows in batches of a safe size, and singles out the rows that a side refuses."""

from dataclasses import dataclass, replace

import numpy as np

from qavren_jvm._model import Array
from qavren_jvm._report.rows import WORST_ROWS, FailedRows, Row
from qavren_jvm._text import survives_jni
from qavren_jvm.parity.case_meter import CaseMeter
from qavren_jvm.parity.inputs.case import Batching, Case, TableRows
from qavren_jvm.parity.metrics import RowMarks
from qavren_jvm.parity.tally import Tally

OUTPUT_ELEMENTS_PER_RUN = 1 << 21
GIVE_UP_AFTER_ROWS = 256
"""Refused one by one, while not a single row has run."""
_FIRST_BATCH = 2  # rows, from which the size of the outputs is learnt


class RowMeter:
    def __init__(self, cases: CaseMeter) -> None:
        self._cases = cases
        self._outputs_per_input: float | None = None
        self._refused_rows = 0

    def measure(self, rows: TableRows) -> Tally:
        total = Tally(rows=rows.tally)
        for case, positions in rows.cases:
            whole, done = _Batch(rows, case, positions), 0
            while done < len(positions) and not self._gives_up:
                end = min(done + self._batch_size(whole), len(positions))
                self._run(whole.part(np.arange(done, end)), total)
                done = end
        total.abandoned = self._gives_up
        return total

    @property
    def _gives_up(self) -> bool:
        return self._outputs_per_input is None and self._refused_rows >= GIVE_UP_AFTER_ROWS

    def _batch_size(self, batch: "_Batch") -> int:
        if batch.table.batching is not Batching.FREE:
            return len(batch.positions)
        if self._outputs_per_input is None:
            return _FIRST_BATCH
        per_row = self._outputs_per_input * batch.elements / len(batch.positions)
        return max(1, int(OUTPUT_ELEMENTS_PER_RUN / max(per_row, 1)))

    def _run(self, batch: "_Batch", total: Tally) -> bool:
        """Returns whether any of it was refused."""
        marks = RowMarks(len(next(iter(batch.case.feed.values()))))
        found = self._cases.measure(batch.case, marks)
        failures = [each for each in found.symptoms.values() if each.failures]
        if found.compared:
            outputs = sum(each.elements for each in found.differences().values())
            ratio = outputs / max(batch.elements, 1)
            self._outputs_per_input = max(self._outputs_per_input or 0.0, ratio)
            batch.count_compared(marks)
        elif failures:
            if len(batch.positions) > 1 and failures[0].only_refused:
                refused = [self._run(half, total) for half in batch.halves() if not self._gives_up]
                if any(refused):
                    return True  # and if no part is refused, the batch as a whole was at fault
            else:
                self._refused_rows += 1
                batch.count_failed(" and ".join(failures[0].failures))
        total.merge(found)
        return bool(failures)


@dataclass(frozen=True)
class _Batch:
    table: TableRows
    case: Case
    positions: Array

    @property
    def elements(self) -> int:
        return sum(value.size for value in self.case.feed.values())

    def part(self, rows: Array) -> "_Batch":
        if len(rows) == len(self.positions):
            return self
        feed, is_fixed = self.case.feed, self.table.batching is Batching.FIXED
        part = {
            name: value[np.resize(rows, len(value)) if is_fixed else rows]
            for name, value in feed.items()
        }
        name = (
            self.case.name if not rows[0] else f"part of {self.case.name.removeprefix('part of ')}"
        )
        return _Batch(self.table, replace(self.case, name=name, feed=part), self.positions[rows])

    def halves(self) -> list["_Batch"]:
        """Rows with text that JNI alters are the likely culprits, so they are parted first."""
        count = len(self.positions)
        second = np.zeros(count, bool)
        for value in self.case.feed.values():
            if value.dtype == object:
                texts = value[:count].reshape(count, -1)
                second |= [not survives_jni("".join(row)) for row in texts]
        if second.all() or not second.any():
            second = np.arange(count) >= count // 2
        return [self.part(np.flatnonzero(rows)) for rows in (~second, second)]

    def count_compared(self, marks: RowMarks) -> None:
        tally, count = self.table.tally, len(self.positions)
        errors, flipped = marks.errors[:count], marks.flipped[:count]
        cosines = marks.cosines[:count]
        tally.compared += count
        tally.batches += 1
        tally.different += int(np.count_nonzero(errors))
        tally.label_flips += int(np.count_nonzero(flipped))
        rows = np.flatnonzero((errors > 0) | (cosines < 1))
        ranks = np.lexsort((-errors[rows], cosines[rows], errors[rows] == 0))
        for at in rows[ranks[:WORST_ROWS]]:
            row = self._row(at, float(errors[at]), bool(flipped[at]))
            tally.worst.append(replace(row, cosine=float(cosines[at])) if cosines[at] < 1 else row)

    def count_failed(self, sides: str) -> None:
        rows = [self._row(at) for at in range(len(self.positions))[:WORST_ROWS]]
        self.table.tally.note_failed(sides, FailedRows(rows, len(self.positions)))

    def _row(self, at: int, error: float = 0.0, flipped: bool = False) -> Row:
        position = int(self.positions[at])
        return Row(position, self.table.key_of(position), error, flipped)
