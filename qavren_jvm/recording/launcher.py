"""Runs a command with the recording agent in every JVM that it starts."""

import os
import shutil
import signal
import subprocess
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from urllib.parse import quote

from qavren_jvm import config, parsing
from qavren_jvm.artifacts import cache
from qavren_jvm.artifacts.coordinate import Coordinate
from qavren_jvm.declaration import option, parse_fields
from qavren_jvm.errors import SetupError

ASM = Coordinate("org.ow2.asm", "asm", "9.9")


@dataclass(frozen=True, kw_only=True)
class RecordingLimits:
    runs: int = option(parsing.count, 100)
    sessions: int = option(parsing.count, 64)
    tensor_bytes: int = option(parsing.count, 1 << 30)
    model_bytes: int = option(parsing.count, 4 << 30)
    every: int = option(parsing.count, 1)

    def __post_init__(self) -> None:
        parse_fields(self)


def recorder_jar() -> Path:
    in_wheel = Path(__file__).with_name("qavren-recorder.jar")
    return in_wheel if in_wheel.is_file() else in_wheel.parents[2] / "jars" / in_wheel.name


def bytecode_library() -> Path:
    return cache.fetch(ASM, config.current())


def agent_argument(folder: Path, limits: RecordingLimits) -> str:
    settings = {"out": folder.absolute(), "asm": bytecode_library(), **asdict(limits)}
    encoded = ",".join(f"{name}={quote(str(value))}" for name, value in settings.items())
    return f"-javaagent:{recorder_jar()}={encoded}"


def record(command: Sequence[str], folder: Path, limits: RecordingLimits) -> int:
    """Returns the command's exit status, as a shell would report it."""
    if not (program := shutil.which(command[0])):
        raise SetupError(f"There is no program {command[0]!r} to run.")
    argument = agent_argument(folder, limits)
    mark = "'" if '"' in argument else '"'
    options = f"{os.environ.get('JAVA_TOOL_OPTIONS', '')} {mark}{argument}{mark}".strip()
    environment = os.environ | {"JAVA_TOOL_OPTIONS": options}
    with subprocess.Popen([program, *command[1:]], env=environment) as child:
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
