"""One thread that trips the switches of all runs with a timeout. A timer for each costs 200 µs."""

import math
import os
import threading
import time
from collections.abc import Callable

from qavren_jvm._backends.threads import Lock, RLock, start_thread


class Deadlines:
    def __init__(self) -> None:
        self._lock = RLock()
        self._alarm = Lock()  # the watcher sleeps on it, and releasing it wakes the watcher
        self._due: dict[Callable[[], None], float] = {}
        self._wakes_at = math.inf
        self._watcher: int | None = None

    def add(self, action: Callable[[], None], seconds: float) -> None:
        with self._lock:
            self._due[action] = deadline = time.monotonic() + seconds
            if deadline < self._wakes_at:
                self._watcher = self._watcher or start_thread(self._watch, ())
                if self._alarm.locked():
                    self._alarm.release()
                self._wakes_at = deadline

    def remove(self, action: Callable[[], None]) -> bool:
        """Returns whether the action was taken. After this, it will not be."""
        with self._lock:
            return self._due.pop(action, None) is None

    def _watch(self) -> None:
        while True:
            with self._lock:
                now = time.monotonic()
                for action in [action for action, due in self._due.items() if due <= now]:
                    del self._due[action]
                    action()
                if self._wakes_at <= now:
                    self._wakes_at = min(self._due.values(), default=math.inf)
                seconds = min(self._wakes_at - now, threading.TIMEOUT_MAX)
            self._alarm.acquire(timeout=seconds)


deadlines = Deadlines()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=deadlines.__init__)  # type: ignore[misc]
