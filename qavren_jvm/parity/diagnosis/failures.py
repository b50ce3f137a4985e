"""Findings for a side that gave no result."""

from dataclasses import replace

from qavren_jvm._model import ModelSource
from qavren_jvm._report import Failure, FailureKind, RowTally, Statement, problems
from qavren_jvm._report.evidence import (
    Experiment,
    FailsAlike,
    KeepOut,
    PlainestOptions,
    RepairedBinding,
    Scope,
)
from qavren_jvm._report.results import ERROR, WARNING, Cause, Finding
from qavren_jvm.errors import Reason, UnsupportedError
from qavren_jvm.parity.advice import signature_findings, zipmap_findings
from qavren_jvm.parity.diagnosis.causes import PLAINEST, CauseSearch
from qavren_jvm.parity.diagnosis.experiments import LOADING, SAMPLE_SIZE, Experiments, Results
from qavren_jvm.parity.inputs.case import Origin
from qavren_jvm.parity.measuring import Meter
from qavren_jvm.parity.sides import Pair, Runner, failures_of
from qavren_jvm.parity.spec import Spec
from qavren_jvm.parity.symptoms import Symptom

_LOAD_CAUSES: dict[Reason | None, Cause] = {
    Reason.DAMAGED_MODEL: Cause.MODEL,
    Reason.MISSING_EXTERNAL_DATA: Cause.MODEL,
    Reason.MISSING_KERNEL: Cause.MODEL,
    Reason.MODEL_TOO_NEW: Cause.VERSION,
    Reason.MISSING_OPTION_VALUE: Cause.VERSION,
    Reason.UNKNOWN_OPERATOR: Cause.OPTIONS,
    Reason.CPU_FORBIDDEN: Cause.OPTIONS,
    Reason.MISSING_LOCALE: Cause.HOST,
}


def load_cause(failure: Failure) -> Cause:
    """As far as the engine's own refusal tells."""
    if failure.reason is None and isinstance(failure.error, UnsupportedError):
        return Cause.BINDING
    is_invalid = failure.error is not None and failure.error.code == "ORT_INVALID_GRAPH"
    return _LOAD_CAUSES.get(failure.reason, Cause.MODEL if is_invalid else Cause.UNKNOWN)


def of_loading(runner: Runner, pair: Pair, failures: dict[str, Failure], spec: Spec) -> Finding:
    side, failure = next(iter(failures.items()))
    if len(failures) == 2:
        cause = load_cause(failure)
        if cause is Cause.UNKNOWN and failure.kind is FailureKind.REFUSED:
            return _refused_by_both(runner, pair, problems.NeitherLoads(side, failure))
        return Finding(ERROR, cause, problems.NeitherLoads(side, failure))
    is_harmless = side == pair.expected.name and failure.kind is FailureKind.REFUSED
    problem = problems.DoesNotLoad(side, failure)
    finding = Finding(WARNING if is_harmless else ERROR, Cause.UNKNOWN, problem)
    finding = _explained(Experiments(runner, pair, [LOADING], None), finding, 1, spec)
    if isinstance(finding.remedy, FailsAlike):
        return replace(finding, remedy=None)
    if finding.cause is Cause.UNKNOWN and problem.hint:
        return replace(finding, cause=load_cause(failure), remedy=None)
    return finding


def of_running(meter: Meter, symptom: Symptom, rows: RowTally | None, spec: Spec) -> Finding:
    runner, pair = meter.runner, meter.pair
    cases = [example.case for example in symptom.examples]
    named = problems.Cases([case.name for case in cases], symptom.count)
    if failed := rows and rows.failed.get(" and ".join(symptom.failures)):
        named = problems.Cases(failed.first, failed.count, "row")
    is_generated = symptom.case.origin is not Origin.GIVEN
    problem = problems.DoesNotRun(named, symptom.failures, is_generated)
    kinds = {failure.kind for failure in symptom.failures.values()}
    if len(symptom.failures) == 1:
        severity = WARNING if symptom.is_edge and symptom.only_refused else ERROR
        sample = cases[: SAMPLE_SIZE if symptom.only_refused else 1]  # a hang costs its timeout
        finding = Finding(severity, Cause.UNKNOWN, problem)
        finding = _explained(Experiments(runner, pair, sample, None), finding, symptom.count, spec)
        return _with_binding_fix(finding, symptom, meter)
    if symptom.only_refused:
        return Finding(WARNING if is_generated else ERROR, Cause.INPUTS, problem)
    if symptom.is_edge:  # which is no input for this model, since neither side runs it
        remedy = KeepOut() if FailureKind.CRASHED in kinds else None
        return Finding(WARNING, Cause.INPUTS, problem, remedy)
    finding = Finding(ERROR, Cause.UNKNOWN, problem)
    if FailureKind.CRASHED in kinds and not _repeats(Experiments(runner, pair, cases[:1], None)):
        return _not_repeated(finding)
    return finding


def _explained(experiments: Experiments, finding: Finding, failing: int, spec: Spec) -> Finding:
    if not _repeats(experiments):
        return _not_repeated(finding)
    scope = Scope(len(experiments.cases), failing)
    return CauseSearch(experiments, _nothing_fails, scope).explain(finding, spec.bisect)


def _with_binding_fix(finding: Finding, symptom: Symptom, meter: Meter) -> Finding:
    """Where the signature shows what Java's API refused, the fix for that."""
    if not isinstance(finding.remedy, RepairedBinding):
        return finding
    risks = [each for each in signature_findings(meter.signature) if each.severity is ERROR]
    if not risks and any(getattr(value, "size", 1) == 0 for value in symptom.case.feed.values()):
        risks = list(zipmap_findings(meter.signature, ModelSource.of(meter.pair.actual.model)))
    return replace(finding, remedy=risks[0].problem) if risks else finding


def _refused_by_both(runner: Runner, pair: Pair, problem: Statement) -> Finding:
    """Either the file is at fault, or the engine's rewriting of it."""
    plain = replace(pair.actual, options=PLAINEST.laid_over(pair.actual.options))
    sides = [plain, replace(pair.expected, options=plain.options)]
    cleared = not failures_of(sides, runner.load(sides))
    tried = (Experiment(PlainestOptions(), cleared, Scope(1, 1)),)
    if cleared:
        return Finding(ERROR, Cause.OPTIONS, problem, PlainestOptions(), experiments=tried)
    return Finding(ERROR, Cause.MODEL, problem, experiments=tried)


def _repeats(experiments: Experiments) -> bool:
    (results,), _ = experiments.repeat(1)
    return not _nothing_fails(results)


def _not_repeated(finding: Finding) -> Finding:
    return Finding(WARNING, Cause.NONDETERMINISM, problems.DoesNotRepeat(finding.problem))


def _nothing_fails(results: Results) -> bool:
    return not any(result.failures for result in results.values())
