"""Runs cases on a pair of sides, and tallies how they compare."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import TypeAlias

from qavren_jvm._model import Feed, Signature
from qavren_jvm._report import Failure
from qavren_jvm.parity.case_meter import CaseMeter
from qavren_jvm.parity.inputs.case import Case, Given, LeftOut, TableRows
from qavren_jvm.parity.metrics import Tolerances
from qavren_jvm.parity.row_meter import RowMeter
from qavren_jvm.parity.sides import Pair, Runner
from qavren_jvm.parity.tally import Tally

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
        one = CaseMeter(self.runner, self.pair, self.signature, self.tolerances)
        total, rows, lost = Tally(), RowMeter(one), 0
        for each in cases:
            if isinstance(each, LeftOut):
                total.left_out.append(each)
                continue
            found = rows.measure(each) if isinstance(each, TableRows) else one.measure(each)
            advance(found.rows.read if found.rows else 1)
            symptoms = found.symptoms.values()
            lost += sum(each.count for each in symptoms if not (each.only_refused or each.is_edge))
            total.merge(found)
            if total.abandoned or lost >= MAX_LOST_WORKERS:
                total.abandoned = True
                break
        return total

    def runs(self, feed: Feed) -> bool:
        """Whether the expected side takes this feed."""
        (outcome,) = self.runner.run([self.pair.expected], Case("a trial", feed))
        return not isinstance(outcome, Failure)
