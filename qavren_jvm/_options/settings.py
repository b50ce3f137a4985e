"""Settings of the process: which JVM, which jar, and ONNX Runtime's environment."""

import os
import re
import shlex
import threading
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from qavren_jvm._options import parsing
from qavren_jvm._options.declaration import Declared, declared, option
from qavren_jvm._options.enums import LogLevel
from qavren_jvm.errors import SetupError

_POOL_SIZES = ("global_intra_op_threads", "global_inter_op_threads")
ENVIRONMENT_SETTINGS = ("telemetry", *_POOL_SIZES)
log_level_setters: list[Callable[[LogLevel], None]] = []
"""One for each copy of ONNX Runtime that has started, as its log level can still change."""


def parse_version(value: Any) -> str:
    found = re.fullmatch(r"[vV]?(\d+\.\d+)(\.\d+(?:-\w+)?)?", parsing.text(value).strip())
    if not found:
        raise ValueError(f"expected a version such as '1.20.0', got {value!r}")
    return found[1] + (found[2] or ".0")


def _artifact(value: Any) -> str:
    if value not in ("onnxruntime", "onnxruntime_gpu"):
        raise ValueError(f"expected 'onnxruntime' or 'onnxruntime_gpu', got {value!r}")
    return str(value)


def _location(value: Any) -> Path:
    return parsing.path(value).resolve()


def _classpath(value: Any) -> tuple[Path, ...]:
    return parsing.many(_location)(value.split(os.pathsep) if isinstance(value, str) else value)


def _arguments(value: Any) -> tuple[str, ...]:
    return parsing.many(parsing.text)(_words(value) if isinstance(value, str) else value)


def _words(line: str) -> list[str]:
    """As Java reads JAVA_TOOL_OPTIONS: quotes group, and a backslash is only a backslash."""
    words = shlex.shlex(line, posix=True)
    words.whitespace_split, words.commenters, words.escape = True, "", ""
    return list(words)


@dataclass(frozen=True, kw_only=True)
class Settings(Declared):
    ort_version: str | None = option(parse_version)
    jar: Path | None = option(_location)
    artifact: str = option(_artifact, "onnxruntime")
    java_home: Path | None = option(_location)
    classpath: tuple[Path, ...] = option(_classpath, ())
    jvm_args: tuple[str, ...] = option(_arguments, ())
    offline: bool = option(parsing.flag, False)
    repository: str | None = option(parsing.text)
    cache_dir: Path | None = option(_location)
    telemetry: bool = option(parsing.flag, False)
    log_level: LogLevel = option(LogLevel.parse, LogLevel.WARNING)
    global_intra_op_threads: int | None = option(parsing.small_count)
    global_inter_op_threads: int | None = option(parsing.small_count)

    @property
    def global_threads(self) -> tuple[int, int] | None:
        """The sizes of the pools that all sessions share (intra-op, inter-op), if any are set."""
        intra, inter = self.global_intra_op_threads, self.global_inter_op_threads
        return None if intra is None and inter is None else (intra or 0, inter or 0)

    @property
    def cache(self) -> Path:
        import platformdirs

        return self.cache_dir or platformdirs.user_cache_path("qavren-jvm")

    def apply_telemetry(self) -> None:
        """Call before either copy of ONNX Runtime is loaded."""
        if not self.telemetry:
            os.environ["ORT_DISABLE_TELEMETRY"] = "1"


_JAR_CHOICES = {"jar", "ort_version"}
_lock = threading.RLock()
_configured: dict[str, Any] = {}
_in_force: dict[str, Any] = {}


def configure(**changes: Any) -> None:
    """Choose the JVM, the jar and the environment, before first use.

    The arguments are the fields of `Settings`. Each overrides the variable `QAVREN_JVM_<NAME>`, and
    None leaves it as it is. Raises `SetupError` for a value that contradicts what already runs.
    """
    given = {name: value for name, value in changes.items() if value is not None}
    wanted = Settings(**given)
    with _lock:
        for name in given.keys() & _in_force.keys():
            require_running(name, getattr(wanted, name), _in_force[name])
        if given.keys() & _JAR_CHOICES:
            _configured.update(dict.fromkeys(_JAR_CHOICES))  # over an earlier choice, or a variable
        _configured.update({name: getattr(wanted, name) for name in given})
    for set_log_level in log_level_setters if "log_level" in given else ():
        set_log_level(wanted.log_level)


def current_settings() -> Settings:
    variables: dict[str, Any] = {
        name: parsing.named(variable, each.parse, value)
        for name, each in declared(Settings).items()
        if (value := os.environ.get(variable := f"QAVREN_JVM_{name.upper()}"))
    }
    with _lock:
        return Settings(**(variables | _configured))


def note_in_force(settings: Settings, *names: str, **actual: Any) -> None:
    """Note settings that have taken effect and can no longer change."""
    with _lock:
        _in_force.update({name: getattr(settings, name) for name in names}, **actual)


def require_running(name: str, wanted: Any, running: Any) -> None:
    if wanted != running:
        raise SetupError(
            f"{name} is set to {wanted}, but this process already runs with {running}.",
            hint="Call configure() before first use. Another JVM or jar needs another process.",
        )
