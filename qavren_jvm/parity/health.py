"""Whether this installation works."""

import platform
from dataclasses import replace
from importlib import metadata
from typing import Any

from qavren_jvm import config, graph
from qavren_jvm.artifacts import clients, jdk, ort_jar
from qavren_jvm.errors import QavrenError, SetupError
from qavren_jvm.options import SessionOptions
from qavren_jvm.parity.lab import Lab, Setup
from qavren_jvm.parity.report import Finding
from qavren_jvm.parity.worker import Failure, Limits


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
        return facts, [Finding("error", "unknown", error.message, error.hint or "")]
    if facts["jar_version"] == facts["wheel_version"]:
        return facts, []
    message = "The jar and the wheel have different versions, whose outputs may differ."
    hint = f"For bit-identical outputs, install onnxruntime=={facts['jar_version']}."
    return facts, [Finding("warning", "version", message, hint)]


def _probe(facts: dict[str, Any]) -> None:
    settings = config.current()
    facts["cache"] = settings.cache
    facts["downloads"] = "off" if settings.offline else clients.maven_program(settings) or "jgo"
    facts["telemetry"] = "on" if settings.telemetry else "off"
    facts["java_home"] = jdk.java_home(settings)
    facts["jar"] = ort_jar.resolve(settings)
    java = Setup(_negation(), "jvm", facts["jar"], SessionOptions())
    setups = java, replace(java, backend="native")
    with Lab(Limits()) as lab:
        facts["jar_version"], facts["wheel_version"] = lab.versions(*setups)
        for setup, outcome in zip(setups, lab.run({"x": 1.0}, *setups), strict=True):
            if isinstance(outcome, Failure) or outcome["y"] != -1:
                raise SetupError(f"The {setup.backend} backend fails a trivial model: {outcome}")
    facts["backends"] = "jvm and native both run a model"


def _negation() -> bytes:
    scalar = {"tensor_type": {"elem_type": 1}}
    body = {
        "node": [{"op_type": "Neg", "input": ["x"], "output": ["y"]}],
        "input": [{"name": "x", "type": scalar}],
        "output": [{"name": "y", "type": scalar}],
    }
    model = graph.schema().ModelProto(ir_version=8, opset_import=[{"version": 13}], graph=body)
    return bytes(model.SerializeToString())
