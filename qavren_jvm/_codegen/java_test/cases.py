"""Runs the cases in Python, and keeps each with its outputs."""

import copy
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from qavren_jvm._model import conform_feed
from qavren_jvm._report import WARNING, Cause, Failure, Finding
from qavren_jvm._report.java_test import FixturesAreFull
from qavren_jvm.errors import InputError, UnsupportedError
from qavren_jvm.parity.inputs.case import Case, Given, LeftOut, TableRows
from qavren_jvm.parity.measuring import Advance, Meter
from qavren_jvm.parity.tally import Tally

# Fixtures go into a repository, so a large table must not go in whole.
MOST_CASES = 100
MOST_MEBIBYTES = 64


@dataclass
class Kept:
    outputs: dict[Case, dict[str, Any]] = field(default_factory=dict)
    size: int = 0
    findings: list[Finding] = field(default_factory=list)

    @property
    def is_full(self) -> bool:
        return len(self.outputs) >= MOST_CASES or self.size >= MOST_MEBIBYTES << 20


@dataclass(frozen=True)
class KeepingMeter(Meter):
    """Tallies as `parity` does, so that unfit inputs and random outputs get the same findings."""

    passes: list[Kept] = field(default_factory=list)
    """Generated inputs get a second pass if the model refuses the first. The last one counts."""

    def measure(self, cases: Iterable[Given], advance: Advance) -> Tally:
        self.passes.append(kept := Kept())
        return super().measure(self._keeping(cases, kept), advance)

    def _keeping(self, cases: Iterable[Given], kept: Kept) -> Iterator[Given]:
        for given in cases:
            for case in _cases_in(given):
                if kept.is_full:
                    problem = FixturesAreFull(MOST_CASES, MOST_MEBIBYTES)
                    kept.findings.append(Finding(WARNING, Cause.INPUTS, problem))
                    break
                self._keep(case, kept)
            yield given
            if kept.findings:
                return

    def _keep(self, case: Case, kept: Kept) -> None:
        """A case that does not fit or run is the tally's to report."""
        try:
            feed = conform_feed(self.signature, case.feed)
        except InputError:
            return
        if weights := feed.keys() - self.signature.inputs.keys():
            raise UnsupportedError(
                f"{case.name} overrides {sorted(weights)}, which the generated class cannot do.",
                hint="Give only the model's inputs.",
            )
        case = replace(case, feed=copy.deepcopy(feed), outputs=None)
        (outputs,) = self.runner.run([self.pair.expected], case)
        if not isinstance(outputs, Failure):
            kept.outputs[case] = outputs
            kept.size += _size([case.feed, outputs])


def _cases_in(given: Given) -> list[Case]:
    if isinstance(given, TableRows):
        return [case for case, _ in given.cases]
    return [] if isinstance(given, LeftOut) else [given]


def _size(value: Any) -> int:
    """Roughly, in bytes."""
    if isinstance(value, np.ndarray):
        return sum(map(_size, value.flat)) if value.dtype == object else value.nbytes
    if isinstance(value, dict | list):
        return sum(map(_size, value.values() if isinstance(value, dict) else value))
    return 4 + (len(value) if isinstance(value, str) else 0)
