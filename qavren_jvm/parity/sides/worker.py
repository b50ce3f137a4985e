"""One copy of ONNX Runtime in a process of its own, under limits of time and memory."""

import errno
import logging
import os
import pickle
import queue
import signal
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import IO, Any

import psutil

from qavren_jvm._options import Declared, Flag, Settings, option, parsing
from qavren_jvm._report import Failure, FailureKind
from qavren_jvm._worker.messages import Unpickler
from qavren_jvm.errors import QavrenError, SetupError
from qavren_jvm.parity.sides import family
from qavren_jvm.parity.sides.side import Side

_log = logging.getLogger(__name__)
_POLL_SECONDS = 0.05
_START_SECONDS = 120.0
_GONE = object()


@dataclass(frozen=True, kw_only=True, eq=False)
class WorkerLimits(Declared):
    """Limits of each side."""

    timeout: float = option(parsing.seconds, 120.0, flag=Flag("for each run (120)", "SECONDS"))
    memory_limit: int | None = option(
        parsing.count, flag=Flag("resident (40% of the machine)", "MIB", convert=parsing.mebibytes)
    )


class Worker:
    """Starts when needed, and again after a crash. Follow each `send` with one `receive`."""

    _main = "qavren_jvm._worker"

    def __init__(self, side: Side, settings: Settings, limits: WorkerLimits) -> None:
        self._side, self._settings, self._timeout = side, settings, limits.timeout
        self._jar = None if side.backend == "native" else side.runtime
        self._memory_limit = limits.memory_limit or psutil.virtual_memory().total * 2 // 5
        self._process: psutil.Popen | None = None
        self._starting = False
        self._version = ""
        self.loaded: Side | None = None
        """What this process has loaded. The caller sets it, and a restart clears it."""

    @property
    def version(self) -> str:
        self._await_start()
        return self._version

    def start(self) -> None:
        """Returns at once, so that several workers start side by side."""
        if self._process:
            return
        self._folder = tempfile.TemporaryDirectory(prefix="qavren-", ignore_cleanup_errors=True)
        self._output = Path(self._folder.name, "log")
        with self._output.open("wb") as log:
            self._process = process = psutil.Popen(
                [
                    sys.executable,
                    "-P",
                    "-m",
                    self._main,
                    self._folder.name,
                ],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=log,
                env=self._environment(),
                start_new_session=True,  # Ctrl-C is for the parent, which then ends us
                creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),  # on Windows
            )
        _log.debug("Worker %d runs %s on %s", process.pid, self._side.name, self._side.runtime)
        self._replies: queue.SimpleQueue[Any] = queue.SimpleQueue()
        threading.Thread(target=_listen, args=(process.stdout, self._replies), daemon=True).start()
        self._starting = True
        self.send("start", *self._start_arguments())

    def send(self, *request: Any) -> None:
        self.start()
        assert self._process
        with _ignoring_a_dead_pipe():  # `receive` will find it dead, and say why
            pickle.dump(request, self._process.stdin, protocol=5)
            self._process.stdin.flush()

    def receive(self) -> Any:
        """The reply, or a `Failure`."""
        self._await_start()
        return self._wait(self._timeout, self._memory_limit)

    def stop(self) -> None:
        process, self._process, self.loaded = self._process, None, None
        if process:
            family.kill(process)
            with _ignoring_a_dead_pipe():
                process.stdin.close()
            self._folder.cleanup()

    def _environment(self) -> dict[str, str]:
        own = {name: value for name, value in os.environ.items() if "QAVREN_JVM_" not in name}
        wheel = [str(self._side.runtime)] if self._side.runtime and not self._jar else []
        return own | {"PYTHONPATH": os.pathsep.join(wheel + sys.path), "OPENBLAS_NUM_THREADS": "1"}

    def _start_arguments(self) -> tuple[Any, ...]:
        return self._child_settings(), "jvm" if self._jar else "native"

    def _child_settings(self) -> dict[str, Any]:
        short_lived = (  # any that `startup/launch.py` does not list turns the class archive off
            "-XX:TieredStopAtLevel=1",
            "-XX:-CreateCoredumpOnCrash",
            f"-XX:ErrorFile={self._folder.name}/crash.log",
            f"-Djava.io.tmpdir={self._folder.name}",
        )
        jvm_args = (*short_lived, *self._settings.jvm_args)
        own = {"jar": self._jar, "ort_version": None, "classpath": self._side.classpath}
        return asdict(self._settings) | own | {"jvm_args": jvm_args}

    def _await_start(self) -> None:
        if self._starting:
            self._starting = False
            reply = self._wait(_START_SECONDS, None)
            if isinstance(reply, Failure):
                self.stop()
                raise reply.error or SetupError(f"A worker {reply.kind} at start: {reply.detail}")
            self._version = reply

    def _wait(self, seconds: float, memory_limit: int | None) -> Any:
        deadline = time.monotonic() + seconds
        while True:
            try:
                reply = self._replies.get(timeout=_POLL_SECONDS)
            except queue.Empty:
                if time.monotonic() > deadline:
                    return self._end(Failure(FailureKind.HUNG, f"no answer within {seconds:g} s"))
                if memory_limit and self._process and family.exceeds(self._process, memory_limit):
                    detail = f"over the limit of {memory_limit / 2**20:,.0f} MiB"
                    return self._end(Failure(FailureKind.OUT_OF_MEMORY, detail))
                continue
            if reply is _GONE:
                return self._end(Failure(FailureKind.CRASHED, self._last_words()))
            if isinstance(reply, QavrenError):
                _log.debug("%s refused", self._side.name, exc_info=reply)
                return Failure(FailureKind.REFUSED, reply.message, reply)
            return reply

    def _end(self, failure: Failure) -> Failure:
        _log.debug("%s %s", self._side.name, failure)
        self.stop()
        return failure

    def _last_words(self) -> str:
        assert self._process
        status = self._process.wait() or 0
        ending = signal.strsignal(-status) if status < 0 else f"exit status {status}"
        lines = self._output.read_bytes()[-8000:].decode(errors="replace").strip().splitlines()
        frames = [line.strip("# ") for line in lines if line.startswith(("# C ", "#  SIG"))]
        return "; ".join([str(ending), *(frames or lines[-1:])])


def _listen(pipe: IO[bytes], replies: "queue.SimpleQueue[Any]") -> None:
    with _ignoring_a_dead_pipe(), pipe, suppress(EOFError, pickle.UnpicklingError):
        while True:
            replies.put(Unpickler(pipe).load())
    replies.put(_GONE)


@contextmanager
def _ignoring_a_dead_pipe() -> Iterator[None]:
    try:
        yield
    except OSError as problem:
        if problem.errno not in (errno.EPIPE, errno.EINVAL):  # Windows says EINVAL
            raise
