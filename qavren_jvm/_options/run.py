"""`RunOptions`, and the switch that stops runs."""

import threading
from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import Any

from qavren_jvm._frozen import FrozenMap
from qavren_jvm._options import parsing
from qavren_jvm._options.declaration import Declared, Setters, changed, option, setter_calls
from qavren_jvm._options.enums import LogLevel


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


@dataclass(frozen=True, kw_only=True, eq=False)
class RunOptions(Declared):
    """How runs are logged and stopped. One object may serve many runs, on many threads."""

    tag: str = option(parsing.text, "", Setters("setRunTag", "RunOptionsSetRunTag", "logid"))
    log_level: LogLevel | None = option(
        LogLevel.parse,
        None,
        Setters("setLogLevel", "RunOptionsSetRunLogSeverityLevel", "log_severity_level"),
    )
    log_verbosity: int = option(
        parsing.small_count,
        0,
        Setters("setLogVerbosityLevel", "RunOptionsSetRunLogVerbosityLevel", "log_verbosity_level"),
    )
    config_entries: Mapping[str, str] = option(
        parsing.entries,
        FrozenMap(),
        Setters("addRunConfigEntry", "AddRunConfigEntry", "add_run_config_entry"),
    )
    timeout: float | None = option(parsing.seconds)
    """Seconds for each run. The engine stops between nodes, never inside one."""
    switch: Switch = field(default_factory=Switch, init=False, repr=False)
    """Each object has its own, so that terminating a copy leaves the original's runs alone."""

    @cached_property
    def settings(self) -> Hashable:
        """Equal for options that a runtime would be given alike."""
        return tuple((name, arguments) for name, _, arguments in setter_calls(self))

    def terminate(self) -> None:
        """Stop every run that uses these options, now and later. Any thread may call this."""
        self.switch.trip()

    def __reduce__(self) -> tuple[Any, ...]:
        return partial(type(self), **changed(self)), ()


QUIET = RunOptions(log_level=LogLevel.FATAL)
"""For a run whose failure is handled by running again, and so should not be logged."""
