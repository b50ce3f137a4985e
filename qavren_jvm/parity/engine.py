"""One comparison from start to end: every jar under every set of options."""

import itertools
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import TypeAlias, cast

from qavren_jvm._backends import BackendName
from qavren_jvm._model import ModelSource, Signature
from qavren_jvm._options import ExecutionMode, OptLevel, SessionOptions
from qavren_jvm._report import ERROR, WARNING, Cause, Cell, Failure, Finding, Report, Status
from qavren_jvm._report.problems import (
    LevelsDiffer,
    NothingToCompare,
    RandomByDesign,
    UnusableReference,
)
from qavren_jvm._report.results import CellKey, merged
from qavren_jvm.errors import ModelError, OptionsError, Reason
from qavren_jvm.parity.advice import zipmap_findings
from qavren_jvm.parity.diagnosis import failures
from qavren_jvm.parity.diagnosis.causes import PLAINEST
from qavren_jvm.parity.diagnosis.differences import Contrast
from qavren_jvm.parity.diagnosis.findings import Diagnosis
from qavren_jvm.parity.limits import check_gates, check_names, gate_notes
from qavren_jvm.parity.measuring import Meter
from qavren_jvm.parity.reference import reference_figures
from qavren_jvm.parity.sides import Pair, Runner, Side, failures_of
from qavren_jvm.parity.sources import CaseSource
from qavren_jvm.parity.spec import Spec
from qavren_jvm.parity.symptoms import SymptomKind

_JARS_KEPT = 3  # each has a JVM, which holds its last model

Progress: TypeAlias = Callable[[str, int], None]
"""Told the label of the cell at work, and how many more cases or rows it has done."""


@dataclass(frozen=True)
class Comparison:
    model: ModelSource
    spec: Spec
    cases: CaseSource
    progress: Progress | None = None
    session: str | None = None
    """Of a recording that has several."""

    def run_on(self, runner: Runner) -> Report:
        """Leaves the workers of a few jars running, for the next model."""
        spec, report = self.spec, Report(repr(self.model), strict=self.spec.strict)
        jars = [None] if spec.backends == ("native", "native") else spec.jars(report.notes)
        for jar in jars:
            for options in self._option_sets():
                report.merge(self._compare(runner, pair := self._pair(runner, jar, options)))
            runner.release(_unoptimised(pair.actual))
            if jars[_JARS_KEPT:]:
                runner.release(pair.actual)
        statuses = {cell.status for cell in report.cells} - {Status.SKIPPED}
        conclusive = bool(statuses) and statuses.isdisjoint({Status.NOT_COMPARED, Status.RANDOM})
        report.merge(Report(report.model, notes=self.cases.notes, conclusive=conclusive))
        if spec.bisect and not any(each.cause is Cause.VERSION for each in report.findings):
            report.notes.append("No difference was traced to the version, so none was bisected.")
        return report

    def _option_sets(self) -> Iterator[SessionOptions]:
        if not self.spec.sweep:
            yield self.spec.options
            return
        for level, mode in itertools.product(OptLevel, ExecutionMode):
            yield replace(self.spec.options, opt_level=level, execution_mode=mode)

    def _pair(self, runner: Runner, jar: Path | None, options: SessionOptions) -> Pair:
        def side(name: str, backend: BackendName, options: SessionOptions) -> Side:
            made = Side(name, self.model.location, backend, options, jar)
            return runner.at_version(made, self.spec.wheel_version) if backend == "native" else made

        first, second = self.spec.backends
        own = self.spec.python_options or options
        return Pair(side("Java", first, options), side("Python", second, own))

    def _compare(self, runner: Runner, pair: Pair) -> Report:
        """The part of the report that one cell makes."""
        options, (version, python_version) = pair.actual.options, runner.versions(pair)
        cell = Cell(CellKey(version, options.opt_level, options.execution_mode, self.session))
        part = Report(repr(self.model), python_version, [version], [cell])
        self._tell(str(cell.key))
        if failed := failures_of(pair, loaded := runner.load(pair)):
            if self._is_skipped(failed.values()):
                cell.status = Status.SKIPPED
                return part
            findings = [failures.of_loading(runner, pair, failed, self.spec)]
        else:
            check_names(self.spec, signature := cast(Signature, loaded[1]))
            meter = Meter(runner, pair, signature, self.spec.tolerances)
            findings = self._fill(cell, meter)
            if self.spec.sweep and cell.cases_compared:
                findings += self._against_unoptimised(cell, meter)
            if self.spec.reference and cell.cases_compared:
                findings += self._against_reference(self.spec.reference, cell, meter, part.notes)
            part.notes += gate_notes(
                self.spec, {name: each.gate for name, each in cell.outputs.items()}
            )
            findings[:0] = zipmap_findings(signature, self.model)
        cell.status = _status(cell, findings)
        part.conclusive = not any(finding.is_open for finding in findings)
        part.findings += [replace(finding, cell=cell.key) for finding in merged(findings)]
        return part

    def _fill(self, cell: Cell, meter: Meter) -> list[Finding]:
        tally = self.cases.measure(meter, partial(self._tell, str(cell.key)))
        check_gates(self.spec, tally.differences())
        if tally.symptoms:
            self._tell(f"{cell.key}, judging what differs")
        diagnosis = Diagnosis(meter, tally, self.spec)
        findings = diagnosis.findings()
        cell.cases_compared, cell.cases_refused = tally.compared, tally.refused
        cell.refused_cases = tally.refused_cases
        cell.outputs, cell.rows = diagnosis.outputs, tally.rows
        return findings

    def _against_unoptimised(self, cell: Cell, meter: Meter) -> list[Finding]:
        """Java and Python can agree at each level, while the levels disagree."""
        pair = Pair(meter.pair.actual, _unoptimised(meter.pair.actual))
        if pair.actual.options == pair.expected.options:
            return []
        meter = replace(meter, pair=pair)
        tally = self.cases.measure(meter, partial(self._tell, f"{cell.key}, against NO_OPT"))
        sides = f"at {cell.key.options}", "at NO_OPT SEQUENTIAL"
        contrast = Contrast(LevelsDiffer, sides, Cause.OPTIONS)
        found = Diagnosis(meter, tally, self.spec).differences(SymptomKind.DIFFERENCE, contrast)
        return [finding for finding in found if isinstance(finding.problem, LevelsDiffer)]

    def _against_reference(
        self, model: Path, cell: Cell, meter: Meter, notes: list[str]
    ) -> list[Finding]:
        tell = partial(self._tell, f"{cell.key}, against the reference")
        try:
            measure = partial(self.cases.measure, advance=tell)
            cell.reference = reference_figures(model, meter, measure, notes)
        except ModelError as error:  # which must not hide the verdict
            return [Finding(WARNING, Cause.MODEL, UnusableReference(error.message))]
        return []

    def _tell(self, label: str, done: int = 0) -> None:
        if self.progress:
            self.progress(label, done)

    def _is_skipped(self, failures: Collection[Failure]) -> bool:
        """A sweep passes over a level that a side lacks. A bad option is the caller's to mend."""
        for failure in failures:
            if isinstance(failure.error, OptionsError):
                raise failure.error
        reasons = {failure.reason for failure in failures}
        return self.spec.sweep and Reason.MISSING_OPTION_VALUE in reasons


def _unoptimised(side: Side) -> Side:
    return replace(side, name=f"{side.name} at NO_OPT", options=PLAINEST.laid_over(side.options))


def _status(cell: Cell, findings: list[Finding]) -> Status:
    random = {each.output for each in findings if isinstance(each.problem, RandomByDesign)}
    statuses = [each.status for name, each in cell.outputs.items() if name not in random]
    statuses += [Status.RANDOM for _ in random]
    statuses += [Status.FAILED for finding in findings if finding.severity is ERROR]
    if any(isinstance(finding.problem, NothingToCompare) for finding in findings):
        statuses.append(Status.NOT_COMPARED)
    return max(statuses, key=list(Status).index, default=Status.NOT_COMPARED)
