"""`check`: can a Java service run this model?"""

from typing import Any

from qavren_jvm._model import Model, ModelSource, declared_signature, read_model
from qavren_jvm._model.java_types import java_class
from qavren_jvm._options import SessionOptions
from qavren_jvm._report import ERROR, Failure, Finding, Report
from qavren_jvm._report.problems import DoesNotLoad
from qavren_jvm._report.results import JavaValue
from qavren_jvm.parity.advice import graph_findings, signature_findings, zipmap_findings
from qavren_jvm.parity.diagnosis.failures import load_cause
from qavren_jvm.parity.java_side import CheckSpec
from qavren_jvm.parity.sides import Side, WorkerPool


def check(model: Model, options: SessionOptions | None = None, **choices: Any) -> Report:
    """Load the model with each jar, and report what would trip a service that uses Java's API.

    The other keywords are the fields of `CheckSpec`.
    """
    source, spec = ModelSource.of(model), CheckSpec(options=options or SessionOptions(), **choices)
    report, proto = Report(repr(source), strict=spec.strict), read_model(source)
    signature = declared_signature(proto) if proto else None
    if proto:
        opsets = ", ".join(f"{op.domain or 'ai.onnx'} {op.version}" for op in proto.opset_import)
        report.notes.append(f"The model has IR version {proto.ir_version} and opsets {opsets}.")
    with WorkerPool() as pool:
        for jar in spec.jars(report.notes):
            sides = [Side("Java", source.location, "jvm-plain", spec.options, jar)]
            report.java_versions += pool.versions(sides)
            (loaded,) = pool.load(sides)
            if isinstance(loaded, Failure):
                problem = DoesNotLoad(f"Java {report.java_versions[-1]}", loaded)
                report.findings.append(Finding(ERROR, load_cause(loaded), problem))
            else:
                signature = loaded
            pool.release(sides[0])
    if signature:
        report.findings += [*signature_findings(signature), *zipmap_findings(signature, source)]
        for role, infos in (("input", signature.inputs), ("output", signature.outputs)):
            for name, info in infos.items():
                report.signature.append(JavaValue(role, name, str(info), java_class(info)))
    if proto:
        report.findings += graph_findings(proto, source)
    report.findings.sort(key=lambda finding: finding.severity)
    return report
