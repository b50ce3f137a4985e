"""`RunOptions`, and the switch that stops runs."""

import threading
from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from qavren_jvm import parsing
from qavren_jvm.declaration import option, parse_fields, setter_calls
from qavren_jvm.enums import LogLevel
from qavren_jvm.frozen import FrozenMap


class Switch:
    """Once tripped, it stops the runs that are connected to it, and those that connect later."""

    def __init__(self) -> None:
        self.tripped = False
        self._stops: list[Callable[[], None]] = []
        self._lock = threading.RLock()  # re-entrant, as a signal handler may trip it

    def trip(self) -> None:
        with self._lock:
            self.tripped = True
            for stop in self._stops:
                stop()

    def connect(self, stop: Callable[[], None]) -> None:
        with self._lock:
            self._stops.append(stop)
            if self.tripped:
                stop()

    def disconnect(self, stop: Callable[[], None]) -> None:
        """After this returns, `stop` is not running and will not be called."""
        with self._lock:
            if stop in self._stops:
                self._stops.remove(stop)


def _seconds(value: Any) -> float:
    if not 0 < float(value) < threading.TIMEOUT_MAX:
        raise ValueError(f"expected a positive number of seconds, got {value!r}")
    return float(value)


@dataclass(frozen=True, kw_only=True, eq=False)
class RunOptions:
    """How runs are logged and stopped. One object may serve many runs, on many threads."""

    tag: str = option(parsing.text, "", java="setRunTag", c="RunOptionsSetRunTag", native="logid")
    log_level: LogLevel | None = option(
        LogLevel.parse,
        java="setLogLevel",
        c="RunOptionsSetRunLogSeverityLevel",
        native="log_severity_level",
    )
    log_verbosity: int = option(
        parsing.small_count,
        0,
        java="setLogVerbosityLevel",
        c="RunOptionsSetRunLogVerbosityLevel",
        native="log_verbosity_level",
    )
    config_entries: Mapping[str, str] = option(
        parsing.entries,
        FrozenMap(),
        java="addRunConfigEntry",
        c="AddRunConfigEntry",
        native="add_run_config_entry",
    )
    timeout: float | None = option(_seconds)
    """Seconds for each run. The engine stops between nodes, never inside one."""
    switch: Switch = field(default_factory=Switch, repr=False)

    def __post_init__(self) -> None:
        parse_fields(self)

    @cached_property
    def settings(self) -> Hashable:
        """Equal for options that a runtime would be given alike."""
        return tuple((name, arguments) for name, _, arguments in setter_calls(self))

    def terminate(self) -> None:
        """Stop every run that uses these options, now and later. Any thread may call this."""
        self.switch.trip()


QUIET = RunOptions(log_level=LogLevel.FATAL)
"""For a run whose failure is handled by running again, and so should not be logged."""
