"""Java's `RunOptions`, which must outlive every run that uses them."""

import threading
from collections.abc import Hashable

from qavren_jvm._backends.jvm.capi import Ort
from qavren_jvm._backends.jvm.options import apply
from qavren_jvm._backends.jvm.startup import process
from qavren_jvm._options import RunOptions

_CLASS = "OrtSession$RunOptions"
_MAX_IDLE = 16


class JavaControl:
    def __init__(self, pool: "Controls", ort: Ort, settings: Hashable) -> None:
        self.java = ort[_CLASS]()
        self.settings = settings
        self.terminated = False
        self._pool = pool

    def terminate(self) -> None:
        process.notice_thread()
        with self._pool.lock:
            if self in self._pool.in_use:  # terminating closed options would crash
                self.terminated = True
                self.java.setTerminate(True)

    def close(self) -> None:
        self._pool.give_back(self)


class Controls:
    """One session's run options, reused because they cost more to build than a small run."""

    def __init__(self, ort: Ort) -> None:
        self._ort = ort
        self._idle: list[JavaControl] = []
        self.in_use: set[JavaControl] = set()
        self.lock = threading.RLock()

    def take(self, options: RunOptions) -> JavaControl:
        with self.lock:
            for control in reversed(self._idle):
                if control.settings == options.settings:
                    self._idle.remove(control)
                    break
            else:
                control = self._create(options)
            self.in_use.add(control)
            return control

    def give_back(self, control: JavaControl) -> None:
        with self.lock:
            self.in_use.remove(control)
            if control.terminated:
                control.java.close()
            else:
                self._idle.append(control)
                if len(self._idle) > _MAX_IDLE:
                    self._idle.pop(0).java.close()

    def terminate(self) -> None:
        for control in list(self.in_use):
            control.terminate()

    def close(self) -> None:
        with self.lock:
            for control in [*self._idle, *self.in_use]:
                control.java.close()
            self._idle, self.in_use = [], set()

    def _create(self, options: RunOptions) -> JavaControl:
        control = JavaControl(self, self._ort, options.settings)
        try:
            apply(self._ort, options, control.java, _CLASS, [])
        except BaseException:
            control.java.close()
            raise
        return control
