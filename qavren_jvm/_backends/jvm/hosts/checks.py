"""Checks the Java objects that callers give us."""

from typing import Any

import jpype

from qavren_jvm._backends.jvm.hosts import bridges
from qavren_jvm._backends.jvm.startup import process
from qavren_jvm._backends.jvm.startup.runtime import ort_of, refuse_foreign_jvm
from qavren_jvm._model.java_objects import refuse_py4j
from qavren_jvm.errors import ClosedError, InputError


def expect(value: Any, *class_names: str) -> Any:
    """JPype's object for `value`, which must be of one of these classes of ONNX Runtime."""
    value = received(value)
    if class_name_of(value) not in class_names:
        expected = " or ".join(f"ai.onnxruntime.{name}" for name in class_names)
        raise unexpected(f"a Java {expected}", value)
    return value


def received(value: Any) -> Any:
    refuse_py4j(value)
    refuse_foreign_jvm()
    if jpype.isJVMStarted():
        process.notice_thread()
    return bridges.from_host(value)


def class_name_of(value: Any) -> str | None:
    if not jpype.isJVMStarted() or not isinstance(value, jpype.JObject):
        return None
    return str(value.getClass().getName()).removeprefix("ai.onnxruntime.")


def require_open(value: Any) -> None:
    if ort_of(value).is_closed(class_name := str(class_name_of(value)), value):
        raise ClosedError(f"That {class_name} is closed.")


def unexpected(expected: str, value: Any) -> InputError:
    is_session = hasattr(type(value), "from_java")
    return InputError(
        f"Expected {expected}, got {type(value).__name__}.",
        hint="Give its Java session, which is `session.java`." if is_session else None,
    )
