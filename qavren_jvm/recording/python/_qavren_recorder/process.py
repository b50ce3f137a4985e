"""What the sessions of one process share: the settings, the budgets and an id."""

from __future__ import annotations

import itertools
import json
import os
import threading
import time
from pathlib import Path

SETTINGS_VARIABLE = "QAVREN_RECORDER"


class Budget:
    """Bytes that may still be written."""

    def __init__(self, size: int) -> None:
        self._left, self._lock = size, threading.Lock()

    def has(self, size: int) -> bool:
        return size <= self._left

    def spend(self, size: int) -> bool:
        with self._lock:
            fits = size <= self._left
            self._left -= size * fits
            return fits

    def refund(self, size: int) -> None:
        with self._lock:
            self._left += size


class Process:
    def __init__(self) -> None:
        settings = json.loads(os.environ[SETTINGS_VARIABLE])
        self.id = time.strftime("%Y%m%dT%H%M%SZ-", time.gmtime()) + os.urandom(4).hex()
        self.out = Path(settings["out"])
        self.runs: int = settings["runs"]
        self.sessions: int = settings["sessions"]
        self.every: int = max(1, settings["every"])
        self.tensor_bytes = Budget(settings["tensor_bytes"])
        self.model_bytes = Budget(settings["model_bytes"])
        self.session_numbers = itertools.count()
        self.last_session: Path | None = None
        self.model_copies: dict[str, Path] = {}
        """By SHA-256, for later sessions of the same model to link to."""


_by_pid: dict[int, Process] = {}


def current() -> Process:
    """A forked child is a process of its own, with fresh budgets."""
    pid = os.getpid()
    return _by_pid.get(pid) or _by_pid.setdefault(pid, Process())
