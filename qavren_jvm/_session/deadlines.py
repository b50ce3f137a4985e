"""One thread that trips the switches of all runs with a timeout. A timer for each costs 200 µs."""

import math
import os
import threading
import time
from collections.abc import Callable


class Deadlines:
    def __init__(self) -> None:
        self._lock = threading.RLock()  # taken directly: Ctrl-C could strike inside the condition
        self._changed = threading.Condition(self._lock)
        self._due: dict[Callable[[], None], float] = {}
        self._wakes_at = math.inf
        self._thread: threading.Thread | None = None

    def add(self, action: Callable[[], None], seconds: float) -> None:
        with self._lock:
            self._due[action] = deadline = time.monotonic() + seconds
            if self._thread is None:
                self._thread = threading.Thread(target=self._watch, daemon=True)
                self._thread.start()
            if deadline < self._wakes_at:
                self._wakes_at = deadline
                self._changed.notify()

    def remove(self, action: Callable[[], None]) -> bool:
        """Returns whether the action was taken. After this, it will not be."""
        with self._lock:
            return self._due.pop(action, None) is None

    def _watch(self) -> None:
        with self._lock:
            while True:
                now = time.monotonic()
                for action in [action for action, due in self._due.items() if due <= now]:
                    del self._due[action]
                    action()
                if self._wakes_at <= now:
                    self._wakes_at = min(self._due.values(), default=math.inf)
                self._changed.wait(min(self._wakes_at - now, threading.TIMEOUT_MAX))


deadlines = Deadlines()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=deadlines.__init__)  # type: ignore[misc]
