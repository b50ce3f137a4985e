"""A Python exception as Java's callers expect one."""

import traceback
from functools import cache
from pathlib import Path
from typing import Any

import jpype

from qavren_jvm._backends.jvm.classes import jdk
from qavren_jvm._backends.jvm.method_handles import implementing, is_instance


def java_exception(problem: BaseException) -> Any:
    """A `RuntimeException` with the message, and with Python's frames above Java's."""
    if isinstance(problem, jpype.JException):
        exception = jdk.RuntimeException(problem)
    else:
        exception = jdk.RuntimeException(_encodable(f"{type(problem).__name__}: {problem}"))
    frames = [
        jdk.StackTraceElement(
            "python", frame.name, _encodable(Path(frame.filename).name), frame.lineno or -1
        )
        for frame in reversed(traceback.extract_tb(problem.__traceback__))
    ]
    exception.setStackTrace([*frames, *exception.getStackTrace()])
    return exception


@cache
def thrower() -> Any:
    """A Java `Function` that throws its argument if that is an exception, and else returns it.

    If Python raises it, JPype frees the callback's frames and thread state while it is pending in
    Java. A finalizer that calls Java then takes the exception, and the caller gets null.
    """
    handles, exception = jdk.MethodHandles, jdk.RuntimeException.class_
    is_exception = is_instance(jdk.RuntimeException)
    keep = handles.identity(jdk.Object)
    throw = handles.throwException(jdk.Object, exception).asType(keep.type())
    return implementing(jdk.Function, handles.guardWithTest(is_exception, throw, keep))


def _encodable(text: str) -> str:
    """A file's name can hold lone surrogates, which JPype refuses."""
    return text.encode(errors="backslashreplace").decode()
