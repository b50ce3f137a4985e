"""A Python exception as Java's callers expect one."""

import traceback
from pathlib import Path
from typing import Any

import jpype

from qavren_jvm._backends.jvm.classes import jdk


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


def _encodable(text: str) -> str:
    """A file's name can hold lone surrogates, which JPype refuses."""
    return text.encode(errors="backslashreplace").decode()
