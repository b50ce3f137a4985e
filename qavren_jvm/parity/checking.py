"""`check`: can a Java service run this model, and what will differ in production?"""

from typing import Any

from qavren_jvm._model import (
    Model,
    ModelProto,
    ModelSource,
    Signature,
    declared_signature,
    read_model,
)
from qavren_jvm._model.java_types import is_sparse, java_class
from qavren_jvm._options import SessionOptions
from qavren_jvm._report import ERROR, Cause, Failure, Finding, Report, production
from qavren_jvm._report.problems import DoesNotLoad
from qavren_jvm._report.results import JavaValue
from qavren_jvm.errors import Reason, SetupError
from qavren_jvm.parity.advice import graph_findings, signature_findings, zipmap_findings
from qavren_jvm.parity.diagnosis.failures import load_cause
from qavren_jvm.parity.java_side import CheckSpec
from qavren_jvm.parity.production import lowest_jar
from qavren_jvm.parity.production.batches import check_batches
from qavren_jvm.parity.production.jars import check_half_floats, check_platforms
from qavren_jvm.parity.production.locales import locale_findings
from qavren_jvm.parity.production.saturation import saturation_findings
from qavren_jvm.parity.sides import Runner, Side, WorkerPool

_CURED_BY_A_NEWER_JAR = (Reason.MODEL_TOO_NEW, Reason.MISSING_KERNEL, Reason.UNKNOWN_OPERATOR)


def check(model: Model, options: SessionOptions | None = None, **choices: Any) -> Report:
    """Load the model with each jar, and report what would trip a service that uses Java's API.

    The other keywords are the fields of `CheckSpec`.
    """
    source, spec = ModelSource.of(model), CheckSpec(options=options or SessionOptions(), **choices)
    with WorkerPool() as pool:
        return check_with(pool, source, spec)


def check_with(runner: Runner, source: ModelSource, spec: CheckSpec) -> Report:
    """As `check`. The workers of the spec's jars stay in the runner, for the next model."""
    report, proto = Report(repr(source), strict=spec.strict), read_model(source)
    if proto:
        opsets = ", ".join(f"{op.domain or 'ai.onnx'} {op.version}" for op in proto.opset_import)
        report.notes.append(f"The model has IR version {proto.ir_version} and opsets {opsets}.")
    loads: dict[Side, Signature | Failure] = {}
    for jar in spec.jars(report.notes):
        side = Side("Java", source.location, "jvm-plain", spec.options, jar)
        report.java_versions += runner.versions([side])
        (loads[side],) = runner.load([side])
        check_platforms(report, jar, report.java_versions[-1])
    _check_loading(report, runner, loads, proto)

    loaded = [(side, each) for side, each in loads.items() if isinstance(each, Signature)]
    if signature := loaded[-1][1] if loaded else proto and declared_signature(proto):
        _check_signature(report, signature, source)
        check_half_floats(report, signature, proto)
    if proto:
        report.findings += graph_findings(proto, source)
        reasons = {each.reason for each in loads.values() if isinstance(each, Failure)}
        if Reason.MISSING_LOCALE not in reasons:  # or it has been said
            report.findings += locale_findings(proto)
    if loaded:
        side, signature = loaded[-1]
        check_batches(report, runner, side, signature, proto)
        if proto:
            sides = [each for each, _ in loaded]
            report.findings += saturation_findings(runner, sides, signature, proto, source)
        else:
            why = "the file is not in ONNX's own format."
            report.notes.append(str(production.NotTried("A look at weights and locales", why)))
    report.findings.sort(key=lambda finding: finding.severity)
    return report


def _check_loading(
    report: Report, runner: Runner, loads: dict[Side, Signature | Failure], proto: ModelProto | None
) -> None:
    """Only a jar that is too old starts a search, since that downloads other jars."""
    outcomes = list(zip(report.java_versions, loads.values(), strict=True))
    known = {version: isinstance(each, Signature) for version, each in outcomes}
    failures = [(version, each) for version, each in outcomes if isinstance(each, Failure)]
    floor = lowest_jar.declared_floor(proto)
    lowest = floor if known.get(floor) else None
    if not lowest and any(each.reason in _CURED_BY_A_NEWER_JAR for _, each in failures):
        try:
            lowest = lowest_jar.search(runner, next(iter(loads)), floor, known)
        except SetupError as problem:
            report.notes.append(str(production.NotTried("Another jar", problem.message)))
    if lowest:
        report.notes.append(str(production.LowestJar(lowest)))
    elif proto and not lowest_jar.is_refuted(floor, known):
        report.notes.append(str(production.DeclaredFloor(floor)))
    for version, failure in failures:
        refusal = DoesNotLoad(f"Java {version}", failure)
        if lowest and failure.reason in _CURED_BY_A_NEWER_JAR:
            finding = Finding(ERROR, Cause.VERSION, refusal, production.LowestJar(lowest))
        else:
            finding = Finding(ERROR, load_cause(failure), refusal)
        report.findings.append(finding)


def _check_signature(report: Report, signature: Signature, source: ModelSource) -> None:
    report.findings += [*signature_findings(signature), *zipmap_findings(signature, source)]
    for role, infos in (("input", signature.inputs), ("output", signature.outputs)):
        for name, info in infos.items():
            report.signature.append(JavaValue(role, name, str(info), java_class(info)))
            if is_sparse(info):
                report.notes.append(str(production.SparseValue(name)))
