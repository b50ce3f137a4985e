"""Keeps exit, fork and the end of a thread safe in a process that has a JVM."""

import atexit
import gc
import os
import sys
import threading
import weakref
from collections.abc import Callable
from typing import Protocol

import _jpype
import jpype
import jpype.config

from qavren_jvm._backends.gate import Gate
from qavren_jvm._backends.jvm.capi import Value
from qavren_jvm._backends.jvm.classes import jdk
from qavren_jvm.errors import ClosedError, QavrenError, SetupError


class Stoppable(Protocol):
    gate: Gate

    def terminate_runs(self) -> None: ...


open_backends: "weakref.WeakSet[Stoppable]" = weakref.WeakSet()
setup = Gate(lambda: None)
"""For work outside any session, such as loading one, which the exit has to wait for too."""
runs_only_ort = False
"""Whether we started the JVM, and no application shares it."""

_LARGE_JAVA_ARRAY_BYTES = 4 << 20


def note_java_garbage(size: int) -> None:
    """Given large arrays, recent JVMs grow to a quarter of the machine before they collect."""
    if runs_only_ort and size >= _LARGE_JAVA_ARRAY_BYTES:
        jdk.System.gc()


class _Attachment:
    """Detaches its thread from the JVM as the thread ends; JPype leaves it attached for good."""

    def __init__(self) -> None:
        self._thread = threading.get_ident()

    def __del__(self, is_finalizing: Callable[[], bool] = sys.is_finalizing) -> None:
        if is_finalizing():  # this module's names may be gone
            return
        if threading.get_ident() == self._thread and not setup.closed and jpype.isJVMStarted():
            jdk.Thread.detach()


class _Threads(threading.local):
    """`__init__` runs once in each thread that touches the instance."""

    seen = True

    def __init__(self) -> None:
        if jpype.isJVMStarted() and not _jpype.isThreadAttachedToJVM():  # not one of Java's own
            self._attachment = _Attachment()


this_thread = _Threads()


def notice_thread() -> bool:
    """Call before a thread's first use of Java."""
    return this_thread.seen


def _exiting() -> QavrenError:
    return ClosedError("The interpreter is exiting.")


def _forked() -> QavrenError:
    return SetupError(
        "This process was forked after the JVM started, and a JVM does not survive a fork.",
        hint="Use multiprocessing.get_context('spawn'), or fork before the first session.",
    )


def _before_exit() -> None:
    """Runs before JPype's own hook, which would tear ORT down under a daemon thread's run."""
    if not jpype.isJVMStarted() or setup.closed:
        return
    setup.refuse(_exiting)
    setup.close()
    for backend in (remaining := list(open_backends)):
        backend.gate.refuse(_exiting)
        backend.terminate_runs()
    for backend in remaining:
        backend.gate.close()
    Value.stop_releasing()


def _before_fork() -> None:
    """JPype has Python's collector call Java's, which in a child waits for a thread that is gone.

    Other modules' hooks run in the child before ours, so removing the call there is too late.
    """
    gc.callbacks[:] = [each for each in gc.callbacks if each is not _jpype._collect]


def _in_forking_parent() -> None:
    if jpype.isJVMStarted() and _jpype._collect not in gc.callbacks:
        gc.callbacks.append(_jpype._collect)


def _in_forked_child() -> None:
    if jpype.isJVMStarted():
        jpype.config.onexit = False
        Value.stop_releasing()
        for gate in (setup, *(backend.gate for backend in open_backends)):
            gate.abandon(_forked)


atexit.register(_before_exit)
if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=_before_fork, after_in_parent=_in_forking_parent, after_in_child=_in_forked_child
    )
