"""Whether this installation works."""

import platform
from dataclasses import replace
from importlib import metadata
from typing import Any

from qavren_jvm._artifacts import clients, ort_jar
from qavren_jvm._artifacts.java_home import java_home
from qavren_jvm._model import schema
from qavren_jvm._options import SessionOptions, current_settings
from qavren_jvm._report import ERROR, WARNING, Cause, Failure, Finding
from qavren_jvm._report.problems import Notice
from qavren_jvm._report.risks import VersionsDiffer
from qavren_jvm.errors import QavrenError, SetupError
from qavren_jvm.parity.inputs.case import Case
from qavren_jvm.parity.sides import Pair, Side, WorkerPool


def examine() -> tuple[dict[str, Any], list[Finding]]:
    """As many facts as can be had before something fails, and what failed."""
    facts: dict[str, Any] = {
        "qavren_jvm": metadata.version("qavren-jvm"),
        "python": f"{platform.python_version()} on {platform.platform()}",
        "jpype": metadata.version("JPype1"),
    }
    try:
        _probe(facts)
    except QavrenError as error:
        return facts, [Finding(ERROR, Cause.UNKNOWN, Notice(error.message, error.hint or ""))]
    if facts["jar_version"] == facts["wheel_version"]:
        return facts, []
    return facts, [Finding(WARNING, Cause.VERSION, VersionsDiffer(facts["jar_version"]))]


def _probe(facts: dict[str, Any]) -> None:
    settings = current_settings()
    facts["cache"] = settings.cache
    facts["downloads"] = "off" if settings.offline else clients.maven_program(settings) or "jgo"
    facts["telemetry"] = "on" if settings.telemetry else "off"
    facts["java_home"] = java_home(settings)
    facts["jar"] = ort_jar.resolve(settings)
    java = Side("Java", _negation(), "jvm", SessionOptions(), facts["jar"])
    pair = Pair(java, replace(java, name="Python", backend="native", runtime=None))
    with WorkerPool() as pool:
        facts["jar_version"], facts["wheel_version"] = pool.versions(pair)
        for side, outcome in zip(pair, pool.run(pair, Case("", {"x": 1.0})), strict=True):
            if isinstance(outcome, Failure) or outcome["y"] != -1:
                raise SetupError(f"The {side.backend} backend fails a trivial model: {outcome}")
    facts["backends"] = "jvm and native both run a model"


def _negation() -> bytes:
    scalar = {"tensor_type": {"elem_type": 1}}
    model = schema().ModelProto(ir_version=8, opset_import=[{"version": 13}])
    model.graph.node.add(op_type="Neg", input=["x"], output=["y"])
    model.graph.input.add(name="x", type=scalar)
    model.graph.output.add(name="y", type=scalar)
    return bytes(model.SerializeToString())
