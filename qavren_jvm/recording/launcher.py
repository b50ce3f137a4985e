"""Runs a command with a recorder in every JVM and every Python that it starts."""

import json
import os
import shutil
import signal
import subprocess
import sys
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from urllib.parse import quote

from qavren_jvm._artifacts import cache
from qavren_jvm._artifacts.coordinate import Coordinate
from qavren_jvm._options import Declared, Flag, current_settings, option, parsing
from qavren_jvm.errors import SetupError

ASM = Coordinate("org.ow2.asm", "asm", "9.9")


@dataclass(frozen=True, kw_only=True)
class RecordingLimits(Declared):
    """Limits of each process."""

    runs: int = option(parsing.count, 100, flag=Flag("of each session (100)", "N", "--max-runs"))
    sessions: int = option(parsing.count, 64, flag=Flag("in all (64)", "N", "--max-sessions"))
    tensor_bytes: int = option(
        parsing.count, 1 << 30, flag=Flag("of values (1024)", "N", "--max-mib", parsing.mebibytes)
    )
    model_bytes: int = option(
        parsing.count,
        4 << 30,
        flag=Flag("in all (4096)", "N", "--max-model-mib", parsing.mebibytes),
    )
    every: int = option(parsing.count, 1, flag=Flag("record one run in N (1)", "N"))


def recorder_jar() -> Path:
    in_wheel = Path(__file__).with_name("qavren-recorder.jar")
    return in_wheel if in_wheel.is_file() else in_wheel.parents[2] / "jars" / in_wheel.name


def bytecode_library() -> Path:
    return cache.fetch(ASM, current_settings())


def agent_argument(folder: Path, limits: RecordingLimits) -> str:
    settings = {"out": folder.absolute(), "asm": bytecode_library(), **asdict(limits)}
    encoded = ",".join(f"{name}={quote(str(value))}" for name, value in settings.items())
    return f"-javaagent:{recorder_jar()}={encoded}"


def environment(folder: Path, limits: RecordingLimits) -> dict[str, str]:
    """The variables to add to this process's own, so that a child records into `folder`."""
    argument = agent_argument(folder, limits)
    mark = "'" if '"' in argument else '"'
    java_options = f"{os.environ.get('JAVA_TOOL_OPTIONS', '')} {mark}{argument}{mark}"
    python_path = [str(Path(__file__).with_name("python")), os.environ.get("PYTHONPATH")]
    return {
        "JAVA_TOOL_OPTIONS": java_options.strip(),
        "PYTHONPATH": os.pathsep.join(filter(None, python_path)),
        "QAVREN_RECORDER": json.dumps({"out": str(folder.absolute()), **asdict(limits)}),
    }


def record(
    command: Sequence[str], folder: Path, limits: RecordingLimits, *, to_stderr: bool = False
) -> int:
    """Returns the command's exit status, as a shell would report it."""
    if not (program := shutil.which(command[0])):
        raise SetupError(f"There is no program {command[0]!r} to run.")
    variables = os.environ | environment(folder, limits)
    output = sys.__stderr__ if to_stderr else None
    with subprocess.Popen([program, *command[1:]], env=variables, stdout=output) as child:
        # Ctrl-C reaches the child from the terminal; a TERM is ours to pass on.
        previous = {
            signal.SIGINT: signal.signal(signal.SIGINT, lambda *_: None),
            signal.SIGTERM: signal.signal(signal.SIGTERM, lambda *_: child.terminate()),
        }
        try:
            status = child.wait()
        finally:
            for number, handler in previous.items():
                signal.signal(number, handler)
    return status if status >= 0 else 128 - status
