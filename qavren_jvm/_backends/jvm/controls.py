"""Java's `RunOptions`, which must outlive every run that uses them."""

from typing import Any

from qavren_jvm._backends.jvm.capi import Ort
from qavren_jvm._backends.jvm.options import apply
from qavren_jvm._backends.jvm.startup import process
from qavren_jvm._backends.threads import RLock
from qavren_jvm._options import RunOptions
from qavren_jvm._options.run import QUIET

_CLASS = "OrtSession$RunOptions"
_MAX_IDLE = 16


class JavaControl:
    def __init__(self, pool: "Controls", ort: Ort, options: RunOptions) -> None:
        self.settings = options.settings
        self.java = _in_java(ort, options)
        self.quiet = None if self.settings else _in_java(ort, QUIET)
        """For a run that may have to be repeated. None where the caller has chosen settings."""
        self.terminated = False
        self._pool = pool
        self._both = [each for each in (self.java, self.quiet) if each is not None]

    def terminate(self) -> None:
        process.notice_thread()
        with self._pool.lock:
            if self in self._pool.in_use:  # terminating closed options would crash
                self.terminated = True
                for each in self._both:
                    each.setTerminate(True)

    def close(self) -> None:
        self._pool.give_back(self)

    def release(self) -> None:
        for each in self._both:
            each.close()


class Controls:
    """One session's run options, reused because they cost more to build than a small run."""

    def __init__(self, ort: Ort) -> None:
        self._ort = ort
        self._idle: list[JavaControl] = []
        self.in_use: set[JavaControl] = set()
        self.lock = RLock()

    def take(self, options: RunOptions) -> JavaControl:
        with self.lock:
            for control in reversed(self._idle):
                if control.settings == options.settings:
                    self._idle.remove(control)
                    break
            else:
                control = JavaControl(self, self._ort, options)
            self.in_use.add(control)
            return control

    def give_back(self, control: JavaControl) -> None:
        with self.lock:
            self.in_use.remove(control)
            if control.terminated:
                control.release()
            else:
                self._idle.append(control)
                if len(self._idle) > _MAX_IDLE:
                    self._idle.pop(0).release()

    def terminate(self) -> None:
        for control in list(self.in_use):
            control.terminate()

    def close(self) -> None:
        with self.lock:
            for control in [*self._idle, *self.in_use]:
                control.release()
            self._idle, self.in_use = [], set()


def _in_java(ort: Ort, options: RunOptions) -> Any:
    java = ort[_CLASS]()
    try:
        apply(ort, options, java, _CLASS, [])
    except BaseException:
        java.close()
        raise
    return java
