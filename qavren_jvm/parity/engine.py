"""One comparison from start to end: every jar under every set of options."""

import itertools
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Protocol

from qavren_jvm import config
from qavren_jvm.artifacts import ort_jar
from qavren_jvm.backend import BackendName
from qavren_jvm.enums import ExecutionMode, OptLevel
from qavren_jvm.errors import OptionsError, UnsupportedError
from qavren_jvm.model import ModelSource
from qavren_jvm.options import SessionOptions
from qavren_jvm.parity.advice import zipmap_findings
from qavren_jvm.parity.findings import Examiner, FollowUp
from qavren_jvm.parity.lab import Lab, Setup
from qavren_jvm.parity.measurement import Measurement, Trial
from qavren_jvm.parity.report import Cell, Finding, Report
from qavren_jvm.parity.tolerance import Tolerances
from qavren_jvm.parity.worker import Failure, Limits
from qavren_jvm.signature import Signature

_STATUSES = ("bit-identical", "within tolerance", "different")

Progress = Callable[[str, int], None]
"""Told the label of the cell at work, and how many more cases or rows it has done."""


class Source(Protocol):
    """Inputs that can be put through a trial, as often as there are cells."""

    notes: list[str]

    def measure(
        self, lab: Lab, trial: Trial, signature: Signature, advance: Callable[[int], None]
    ) -> Measurement: ...


@dataclass(frozen=True)
class Study:
    model: ModelSource
    options: SessionOptions = field(default_factory=SessionOptions)
    python_options: SessionOptions | None = None
    ort_versions: Sequence[str] = ()
    jars: Sequence[config.PathLike] = ()
    sweep: bool = False
    tolerances: Tolerances = None
    backends: tuple[BackendName, BackendName] = ("jvm-plain", "native")
    limits: Limits = Limits()
    follow_up: FollowUp = FollowUp()
    strict: bool = False
    progress: Progress = lambda *_: None

    @property
    def has_one_cell(self) -> bool:
        return not self.sweep and len(self.ort_versions) + len(self.jars) <= 1

    def run(self, source: Source) -> Report:
        report = Report(repr(self.model), strict=self.strict)
        with Lab(self.limits) as lab:
            uses_java = self.backends != ("native", "native")
            jars = (
                choose_jars(lab.settings, self.ort_versions, self.jars, report)
                if uses_java
                else [None]
            )
            for jar in jars:
                for options in self._option_sets():
                    java = Setup(self.model.location, self.backends[0], jar, options)
                    python = replace(
                        java, backend=self.backends[1], options=self.python_options or options
                    )
                    self._fill_cell(lab, Trial(java, python, self.tolerances), source, report)
                lab.retire(jar)
        report.java_versions = list(dict.fromkeys(cell.version for cell in report.cells))
        report.notes += dict.fromkeys(source.notes)
        report.findings = sorted(dict.fromkeys(report.findings), key=lambda each: each.severity)
        statuses = {cell.status for cell in report.cells} - {"skipped"}
        report.conclusive = bool(statuses) and statuses.isdisjoint({"not compared", "random"})
        return report

    def _option_sets(self) -> Iterator[SessionOptions]:
        if not self.sweep:
            yield self.options
            return
        for level, mode in itertools.product(OptLevel, ExecutionMode):
            yield replace(self.options, opt_level=level, execution_mode=mode)

    def _fill_cell(self, lab: Lab, trial: Trial, source: Source, report: Report) -> None:
        options = trial.java.options
        version, report.python_version = lab.versions(trial.java, trial.python)
        cell = Cell(version, f"{options.opt_level.name} {options.execution_mode.name}")
        report.cells.append(cell)
        self.progress(cell.label, 0)
        examiner = Examiner(lab, trial, self.follow_up)
        java, python = loaded = lab.load(trial.java, trial.python)
        findings: Iterable[Finding]
        if isinstance(java, Failure) or isinstance(python, Failure):
            failures = [each if isinstance(each, Failure) else None for each in loaded]
            if self._is_skipped(options, failures):
                cell.status = "skipped"
                return
            findings = [examiner.of_loading(*failures)]
        else:
            self._check_tolerances(python)
            found = source.measure(lab, trial, python, lambda done: self.progress(cell.label, done))
            cell.cases_compared, cell.cases_refused = found.compared, found.refused
            cell.outputs, cell.rows = found.outputs, found.rows
            findings = list(examiner.of(found, python))
            report.findings += zipmap_findings(python)
        report.findings += [replace(finding, cell=cell.label) for finding in findings]
        cell.status = _status(cell, findings, examiner.random_outputs)

    def _is_skipped(self, options: SessionOptions, failures: list[Failure | None]) -> bool:
        """A sweep passes over a level that a side lacks. A bad option is the caller's to mend."""
        errors = [failure.error for failure in failures if failure]
        if problem := next((each for each in errors if isinstance(each, OptionsError)), None):
            raise problem
        lacking = repr(options.opt_level)
        return self.sweep and any(
            isinstance(error, UnsupportedError) and lacking in error.message for error in errors
        )

    def _check_tolerances(self, signature: Signature) -> None:
        named = self.tolerances.keys() if isinstance(self.tolerances, Mapping) else set()
        if unknown := named - {"*", *signature.outputs}:
            raise OptionsError(
                f"Tolerances are given for {sorted(unknown)}, but the model's outputs are "
                f"{list(signature.outputs)}."
            )


def choose_jars(
    settings: config.Settings,
    versions: Sequence[str],
    jars: Sequence[config.PathLike],
    report: Report,
) -> Sequence[Path | None]:
    choices = [replace(settings, jar=None, ort_version=each) for each in versions]
    choices += [replace(settings, jar=Path(each), ort_version=None) for each in jars]
    if not (choices or settings.jar or settings.ort_version):
        report.notes.append(
            "No jar was named, so the version that your Java service runs was not tested. "
            "Name it with --ort-version or --jar."
        )
    return list(dict.fromkeys(map(ort_jar.resolve, choices or [settings])))


def _status(cell: Cell, findings: Iterable[Finding], random_outputs: set[str]) -> str:
    steady = [each.status for name, each in cell.outputs.items() if name not in random_outputs]
    worst = max(steady, key=_STATUSES.index, default="not compared")
    if worst != "different" and any(finding.severity == "error" for finding in findings):
        return "failed"
    return "random" if random_outputs and worst != "different" else worst
