"""Whether this installation works."""

import os
import platform
import shlex
import subprocess
import sys
from contextlib import ExitStack
from dataclasses import asdict, replace
from importlib import metadata
from typing import Any

from qavren_jvm._artifacts import clients, distributions, ort_jar, repair
from qavren_jvm._artifacts.java_home import java_home
from qavren_jvm._model import schema
from qavren_jvm._options import SessionOptions, Settings, current_settings
from qavren_jvm._report import ERROR, WARNING, Cause, Failure, Finding
from qavren_jvm._report.installation import DamagedCache, WheelOverwritten
from qavren_jvm._report.problems import Notice
from qavren_jvm._report.risks import VersionsDiffer
from qavren_jvm.errors import QavrenError, SetupError
from qavren_jvm.parity.sides import Side
from qavren_jvm.parity.sides.worker import Worker, WorkerLimits


class _PlainWorker(Worker):
    """Starts as the user's own program would, with none of the settings that `parity` adds."""

    def _child_settings(self) -> dict[str, Any]:
        return asdict(self._settings)


def examine() -> tuple[dict[str, Any], list[Finding]]:
    """As many facts as can be had before something fails, and what failed."""
    facts: dict[str, Any] = {
        "qavren_jvm": metadata.version("qavren-jvm"),
        "python": f"{platform.python_version()} on {platform.platform()}",
        "jpype": metadata.version("JPype1"),
    }
    findings = _overwritten_wheel()
    try:
        settings = current_settings()
        _describe(settings, facts)
        _start_both(settings, facts)
    except QavrenError as error:
        failure = Finding(ERROR, Cause.UNKNOWN, Notice(error.message, error.hint or ""))
        return facts, [*findings, failure]
    for file in repair.damage(settings).values():  # in entries that this start did not need
        findings.append(Finding(WARNING, Cause.UNKNOWN, DamagedCache(file)))
    if facts["jar_version"] != facts["wheel_version"]:
        findings.append(Finding(WARNING, Cause.VERSION, VersionsDiffer(facts["jar_version"])))
    return facts, findings


def _overwritten_wheel() -> list[Finding]:
    if not (lost := distributions.overwritten()):
        return []
    steps = [["uninstall", "--yes", *lost.rivals]] if lost.rivals else []
    steps.append(["install", "--force-reinstall", "--no-deps", f"{lost.name}=={lost.version}"])
    join = subprocess.list2cmdline if os.name == "nt" else shlex.join
    commands = tuple(join([sys.executable, "-m", "pip", *step]) for step in steps)
    return [Finding(WARNING, Cause.UNKNOWN, WheelOverwritten(lost.name, commands))]


def _describe(settings: Settings, facts: dict[str, Any]) -> None:
    facts["cache"] = settings.cache
    facts["downloads"] = "off" if settings.offline else clients.maven_program(settings) or "jgo"
    facts["telemetry"] = "on" if settings.telemetry else "off"
    facts["java_home"] = java_home(settings)
    own = next(filter(ort_jar.holds_ort, settings.classpath), None)
    facts["jar"] = own or repair.verified_jar(settings)


def _start_both(settings: Settings, facts: dict[str, Any]) -> None:
    java = Side("Java", _negation(), "jvm", SessionOptions(), facts["jar"])
    sides = java, replace(java, name="Python", backend="native", runtime=None)
    workers = [_PlainWorker(side, settings, WorkerLimits()) for side in sides]
    with ExitStack() as stack:
        for worker in workers:
            stack.callback(worker.stop)
            worker.start()
        facts["jar_version"], facts["wheel_version"] = (worker.version for worker in workers)
        for side, worker in zip(sides, workers, strict=True):
            worker.send("load", side.model, side.options, side.backend)
            if not isinstance(outcome := worker.receive(), Failure):
                worker.send("run", {"x": 1.0}, None)
                outcome = worker.receive()
            if isinstance(outcome, Failure) or outcome["y"] != -1:
                raise SetupError(f"The {side.backend} backend fails a trivial model: {outcome}")
            worker.send("write_class_archive")  # as a program would at its exit
            worker.receive()
    facts["backends"] = "jvm and native both run a model"


def _negation() -> bytes:
    scalar = {"tensor_type": {"elem_type": 1}}
    model = schema().ModelProto(ir_version=8, opset_import=[{"version": 13}])
    model.graph.node.add(op_type="Neg", input=["x"], output=["y"])
    model.graph.input.add(name="x", type=scalar)
    model.graph.output.add(name="y", type=scalar)
    return bytes(model.SerializeToString())
