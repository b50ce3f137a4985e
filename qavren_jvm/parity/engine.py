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
from qavren_jvm._report import ERROR, Cell, Failure, Finding, Report, Status
from qavren_jvm._report.problems import RandomByDesign
from qavren_jvm._report.results import CellKey
from qavren_jvm.errors import OptionsError, Reason
from qavren_jvm.parity.advice import zipmap_findings
from qavren_jvm.parity.diagnosis.findings import Diagnosis
from qavren_jvm.parity.measuring import Meter
from qavren_jvm.parity.sides import Pair, Runner, Side, WorkerPool, failures_of
from qavren_jvm.parity.sources import CaseSource
from qavren_jvm.parity.spec import Spec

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

    def run(self) -> Report:
        spec, report = self.spec, Report(repr(self.model), strict=self.spec.strict)
        jars = [None] if spec.backends == ("native", "native") else spec.jars(report.notes)
        with WorkerPool(spec) as pool:
            for jar in jars:
                for options in self._option_sets():
                    report.merge(self._compare(pool, self._pair(jar, options)))
                pool.stop(jar)
        statuses = {cell.status for cell in report.cells} - {Status.SKIPPED}
        conclusive = bool(statuses) and statuses.isdisjoint({Status.NOT_COMPARED, Status.RANDOM})
        report.merge(Report(report.model, notes=self.cases.notes, conclusive=conclusive))
        return report

    def _option_sets(self) -> Iterator[SessionOptions]:
        if not self.spec.sweep:
            yield self.spec.options
            return
        for level, mode in itertools.product(OptLevel, ExecutionMode):
            yield replace(self.spec.options, opt_level=level, execution_mode=mode)

    def _pair(self, jar: Path | None, options: SessionOptions) -> Pair:
        def side(name: str, backend: BackendName, options: SessionOptions) -> Side:
            runtime = None if backend == "native" else jar
            return Side(name, self.model.location, backend, options, runtime)

        first, second = self.spec.backends
        own = self.spec.python_options or options
        return Pair(side("Java", first, options), side("Python", second, own))

    def _compare(self, runner: Runner, pair: Pair) -> Report:
        """The part of the report that one cell makes."""
        options, (version, python_version) = pair.actual.options, runner.versions(pair)
        cell = Cell(CellKey(version, options.opt_level, options.execution_mode, self.session))
        part = Report(repr(self.model), python_version, [version], [cell])
        advance = partial(self.progress or (lambda *_: None), str(cell.key))
        advance(0)
        diagnosis, loaded = Diagnosis(runner, pair, self.spec), runner.load(pair)
        if failures := failures_of(pair, loaded):
            if self._is_skipped(failures.values()):
                cell.status = Status.SKIPPED
                return part
            findings = [diagnosis.of_loading(failures)]
        else:
            self._check_tolerances(signature := cast(Signature, loaded[1]))
            meter = Meter(runner, pair, signature, self.spec.tolerances)
            tally = self.cases.measure(meter, advance)
            cell.cases_compared, cell.cases_refused = tally.compared, tally.refused
            cell.outputs = {name: metrics.difference() for name, metrics in tally.outputs.items()}
            cell.rows, findings = tally.rows, list(diagnosis.of(tally, signature))
            part.findings += zipmap_findings(signature)
        part.findings += [replace(finding, cell=cell.key) for finding in findings]
        cell.status = _status(cell, findings)
        return part

    def _is_skipped(self, failures: Collection[Failure]) -> bool:
        """A sweep passes over a level that a side lacks. A bad option is the caller's to mend."""
        for failure in failures:
            if isinstance(failure.error, OptionsError):
                raise failure.error
        reasons = {failure.reason for failure in failures}
        return self.spec.sweep and Reason.MISSING_OPTION_VALUE in reasons

    def _check_tolerances(self, signature: Signature) -> None:
        if unknown := self.spec.tolerances.keys() - {"*", *signature.outputs}:
            raise OptionsError(
                f"Tolerances are given for {sorted(unknown)}, but the model's outputs are "
                f"{list(signature.outputs)}."
            )


def _status(cell: Cell, findings: list[Finding]) -> Status:
    random = {each.output for each in findings if isinstance(each.problem, RandomByDesign)}
    statuses = [Status.RANDOM if name in random else of.status for name, of in cell.outputs.items()]
    statuses += [Status.FAILED for finding in findings if finding.severity is ERROR]
    return max(statuses, key=list(Status).index, default=Status.NOT_COMPARED)
