"""What Windows does differently, imitated here. None of this has been run on Windows."""

import errno
import os
import sys
import time

import psutil
import pytest

from qavren_jvm._options import SessionOptions, Settings
from qavren_jvm._report import FailureKind
from qavren_jvm.parity.sides import Side, family
from qavren_jvm.parity.sides.worker import Worker, WorkerLimits


@pytest.fixture
def worker():
    side = Side("Python", b"", "native", SessionOptions())
    worker = Worker(side, Settings(), WorkerLimits(timeout=20, memory_limit=20 << 20))
    yield worker
    worker.stop()


def is_dead(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def test_the_memory_limit_and_the_kill_reach_through_a_launcher(worker, tmp_path, monkeypatch):
    (launcher := tmp_path / "python").write_text(f'#!/bin/sh\n"{sys.executable}" "$@"\nexit $?\n')
    launcher.chmod(0o755)
    monkeypatch.setattr(sys, "executable", str(launcher))
    worker.start()
    assert worker.version
    (interpreter,) = worker._process.children()
    interpreter.suspend()  # like a long run, in which it would not notice a closed pipe
    assert worker.receive().kind is FailureKind.OUT_OF_MEMORY
    assert is_dead(interpreter)


def test_memory_that_forked_children_share_counts_once():
    code = "import os, sys; held = b'x' * 10**8; os.fork(); os.fork(); print(); sys.stdin.read()"
    process = psutil.Popen([sys.executable, "-uc", code], stdin=-1, stdout=-1)
    with process:
        assert process.stdout.read(4) == b"\n" * 4
        assert family.exceeds(process, 10**8)
        assert not family.exceeds(process, 2 * 10**8)


def test_a_dead_pipe_that_says_einval_is_a_crash(worker):
    class DeadPipe:
        def write(self, *_):
            raise OSError(errno.EINVAL, os.strerror(errno.EINVAL))

        flush = close = write

    worker.start()
    assert worker.version
    with worker._process.stdin:
        worker._process.stdin = DeadPipe()
        worker._process.kill()
        while not is_dead(worker._process):
            time.sleep(0.01)
        worker.send("run", {}, None)
        assert worker.receive().kind is FailureKind.CRASHED


def test_backslashes_in_jvm_args_stay():
    line = r"""-Da=C:\tmp\new -Db="C:\Program Files\" '-Dc=\\host\a b' -Dd=#1"""
    wanted = (r"-Da=C:\tmp\new", "-Db=C:\\Program Files\\", r"-Dc=\\host\a b", "-Dd=#1")
    assert Settings(jvm_args=line).jvm_args == wanted
