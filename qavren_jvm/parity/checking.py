"""`check`: can a Java service run this model?"""

from collections.abc import Sequence

from qavren_jvm import graph, parsing
from qavren_jvm.config import PathLike
from qavren_jvm.dtypes import ElementType
from qavren_jvm.model import Model, ModelSource
from qavren_jvm.options import SessionOptions
from qavren_jvm.parity.advice import graph_findings, signature_findings
from qavren_jvm.parity.engine import choose_jars
from qavren_jvm.parity.lab import Lab, Setup
from qavren_jvm.parity.report import Cause, Finding, JavaValue, Report
from qavren_jvm.parity.worker import Failure, Limits
from qavren_jvm.signature import ValueInfo, ValueType, parse_type

_PRIMITIVES = {8: "byte", 16: "short", 32: "int", 64: "long"}
_NAMED = {"float": "float", "double": "double", "bool": "boolean", "string": "String"}
_NAMED |= {"float16": "float", "bfloat16": "float"}
_BOXED = {"int64": "Long", "float": "Float", "double": "Double", "string": "String"}


def check(
    model: Model,
    options: SessionOptions | None = None,
    *,
    ort_version: str | Sequence[str] | None = None,
    jar: PathLike | Sequence[PathLike] | None = None,
    strict: bool = False,
) -> Report:
    """Load the model with each jar, and report what would trip a service that uses Java's API."""
    source = ModelSource.of(model)
    report, proto = Report(repr(source), strict=strict), graph.read_model(source)
    signature = graph.signature(proto) if proto else None
    if proto:
        opsets = ", ".join(
            f"{each.domain or 'ai.onnx'} {each.version}" for each in proto.opset_import
        )
        report.notes.append(f"The model has IR version {proto.ir_version} and opsets {opsets}.")
    versions, jars = parsing.many(str)(ort_version or ()), parsing.many(parsing.path)(jar or ())
    with Lab(Limits()) as lab:
        for path in choose_jars(lab.settings, versions, jars, report):
            setup = Setup(source.location, "jvm-plain", path, options or SessionOptions())
            report.java_versions += lab.versions(setup)
            (loaded,) = lab.load(setup)
            if isinstance(loaded, Failure):
                report.findings.append(_load_finding(report.java_versions[-1], loaded))
            else:
                signature = loaded
            lab.retire(path)
    if signature:
        report.findings += signature_findings(signature)
        for role, infos in (("input", signature.inputs), ("output", signature.outputs)):
            report.signature += [
                JavaValue(role, info.name, str(info), java_type(info)) for info in infos.values()
            ]
    if proto:
        report.findings += graph_findings(proto, source)
    report.findings.sort(key=lambda finding: finding.severity)
    return report


def _load_finding(version: str, failure: Failure) -> Finding:
    hint = failure.hint or "Try another jar version."
    cause: Cause = "unknown"
    if failure.error and failure.error.kind == "unsupported":
        cause = "binding"
    elif "newer than" in hint:  # the engine has named the IR version or the opset itself
        cause = "version"
    return Finding("error", cause, f"Java {version} does not load the model. It {failure}", hint)


def java_type(info: ValueInfo) -> str:
    """What `getValue()` returns."""
    value_type = parse_type(info.type)
    return _java_type(value_type, len(info.shape)) if value_type else "none"


def _java_type(value_type: ValueType, rank: int) -> str:
    if value_type.item:
        return f"List<{'OnnxMap' if value_type.item.key else 'OnnxTensor'}>"
    if value_type.key:
        return f"Map<{_BOXED.get(value_type.key.name)}, {_BOXED.get(value_type.element.name)}>"
    primitive = _primitive(value_type.element)
    return primitive + "[]" * rank if primitive else "none"


def _primitive(element: ElementType) -> str | None:
    is_integer = "int" in element.name
    return _PRIMITIVES.get(element.bits) if is_integer else _NAMED.get(element.name)
