"""`compare_pipelines`: from raw samples to the first stage at which two pipelines part."""

import tempfile
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from qavren_jvm._report import ERROR, WARNING, Cause, Finding, Report
from qavren_jvm._report.figures import ResultFigures
from qavren_jvm._report.pipelines import NoResult, NoRun
from qavren_jvm._report.problems import Abandoned, Cases
from qavren_jvm._report.results import Stage
from qavren_jvm._text import listed
from qavren_jvm.errors import OptionsError
from qavren_jvm.parity.api import compare
from qavren_jvm.parity.engine import Progress
from qavren_jvm.parity.feeds.comparison import AFTER_THE_RUN
from qavren_jvm.parity.pipelines import kept
from qavren_jvm.parity.pipelines.controls import Controls
from qavren_jvm.parity.pipelines.failures import failure_findings, raise_if_unusable
from qavren_jvm.parity.pipelines.judging import Judge
from qavren_jvm.parity.pipelines.results import Results, aligned, named
from qavren_jvm.parity.pipelines.runs import select_runs
from qavren_jvm.parity.pipelines.samples import read_samples
from qavren_jvm.parity.pipelines.spec import PipelineSpec
from qavren_jvm.parity.pipelines.texts import TextSteps
from qavren_jvm.parity.pipelines.values import has_evidence
from qavren_jvm.parity.pipelines.workers import PipelineWorker, Trial, run_both

_STAGES = {Cause.INPUTS: Stage.INPUTS, Cause.VERSION: Stage.MODEL, Cause.RESULTS: Stage.RESULTS}


def compare_pipelines(*, progress: Progress | None = None, **choices: Any) -> Report:
    """Call a Java method and a Python function on each sample, and report where they part.

    `java`, `python` and `samples` are required, and most applications need `classpath`.
    The keywords are the fields of `PipelineSpec`.
    """
    spec, tell = PipelineSpec(**choices), progress or (lambda label, done: None)
    report = Report(f"{spec.java} against {spec.python}", strict=spec.strict)
    samples = read_samples(spec.samples, report.notes)
    if spec.output and spec.output.exists() and any(spec.output.iterdir()):
        raise OptionsError(f"{spec.output} is not empty.", hint="Choose an empty folder.")
    with tempfile.TemporaryDirectory(prefix="qavren-") as temporary:
        scratch = Path(temporary)
        folder = (spec.output or scratch).absolute()
        with (
            PipelineWorker.for_java(spec, folder / kept.JAVA) as java,
            PipelineWorker.for_python(
                spec.python, spec, folder / kept.PYTHON, spec.wheel_version
            ) as python,
        ):
            trials = run_both((java, python), samples, lambda: tell("Samples", 1))
        raise_if_unusable(trials)
        report.results = ResultFigures(len(samples))
        _judge(trials, spec, report, scratch, progress)
    if len(trials) < len(samples):
        report.findings.append(Finding(WARNING, Cause.UNKNOWN, Abandoned()))
    report.conclusive &= not any(finding.is_open for finding in report.findings)
    if spec.output:
        kept.keep(spec, trials, report)
    return report


def _judge(
    trials: list[Trial], spec: PipelineSpec, report: Report, scratch: Path, tell: Progress | None
) -> None:
    whole = [each for each in trials if not (each.java.failure or each.python.failure)]
    results, findings = Results(whole, spec.tolerance), list(failure_findings(trials))
    gaps = _lack_of_evidence(whole)
    stages = []
    if whole and not any(isinstance(each.problem, NoRun) for each in gaps):
        with Controls(spec, scratch) as controls:
            texts = TextSteps(spec, controls)
            findings += texts.findings(whole)
            # From here on those mistakes are mended, so that only other ones are found.
            mended = [texts.mended.get(each, each) for each in whole]
            earlier = _compare_recordings(mended, spec, scratch, tell)
            judge = Judge(spec, controls, earlier)
            findings += judge.findings(mended)
        report.merge(earlier)
        stages.append(earlier.stage)
        if judge.unchecked:
            report.notes.append(
                f"The code after the run could not be checked in {named(list(judge.unchecked))}. "
                "Compare again when the errors above are mended."
            )
        if not texts.mended:
            _excuse(judge.excused, results, report)
    for_stage = (each.cause for each in findings if each.severity is ERROR)
    stages += [_STAGES.get(cause) for cause in for_stage]
    report.stage = next((stage for stage in Stage if stage in stages), None)
    report.findings = sorted([*report.findings, *findings, *gaps], key=_causes_first)
    assert report.results
    report.results.samples_compared, report.results.parts = len(whole), results.parts
    if fields := list(results.left_out):
        lone = Cases(fields, len(fields), "field")
        report.notes.append(f"Not compared, as the other side has no such field: {lone}.")


def _causes_first(finding: Finding) -> tuple[object, ...]:
    return finding.severity, finding.cause is not Cause.INPUTS, finding.cause is Cause.RESULTS


def _lack_of_evidence(trials: Sequence[Trial]) -> list[Finding]:
    ran = {"Java": any(t.java.runs for t in trials), "Python": any(t.python.runs for t in trials)}
    found = [
        Finding(WARNING, Cause.UNKNOWN, NoRun(side)) for side in ran if trials and not ran[side]
    ]
    # Only what was compared counts, not the other fields of a wrapper.
    values = (pair for trial in trials for pair in aligned(trial).parts.values())
    is_finite = any(all(map(has_evidence, pair)) for pair in values)
    if not (is_finite or any(aligned(trial).mismatches for trial in trials)):
        found.append(Finding(WARNING, Cause.RESULTS, NoResult()))
    return found


def _compare_recordings(
    trials: Sequence[Trial], spec: PipelineSpec, scratch: Path, progress: Progress | None
) -> Report:
    """Without warm-ups, and without the runs of samples that failed: those have no partner."""
    ours = {run: trial.sample.name for trial in trials for run in trial.java.runs}
    theirs = {run: trial.sample.name for trial in trials for run in trial.python.runs}
    java = select_runs(ours, scratch / "java-runs")
    python = select_runs(theirs, scratch / "python-runs")
    shared = ("input_atol", "input_rtol", "timeout", "memory_limit", "strict")
    report = compare(java, python, progress=progress, **{key: getattr(spec, key) for key in shared})
    report.notes = [note for note in report.notes if note is not AFTER_THE_RUN]
    return report


def _excuse(parts: list[str], results: Results, report: Report) -> None:
    for part in parts:
        results.parts[part] = replace(results.parts[part], within_noise=True)
    if parts:
        report.notes.append(
            f"Both sides make {listed(list(map(repr, parts)))} alike of their raw outputs, so that "
            f"differs only as far as those do. {results.effect(*parts)}"
        )
