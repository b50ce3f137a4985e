"""Makes PemJa's wrappers of Java objects as usable as Jep's and JPype's."""

import ctypes
import gc
import importlib
import sys
from ctypes import PYFUNCTYPE, c_char_p, c_void_p, py_object, pythonapi
from functools import cache
from typing import Any

from qavren_jvm._artifacts.ort_jar import version_key
from qavren_jvm._backends.jvm.classes import jdk
from qavren_jvm._backends.jvm.startup.jni import Jni, running_jvm
from qavren_jvm.errors import UnsupportedError

_RECORD_KEY = "jcp"
_NEWEST_KNOWN = (0, 6, 3)

_thread_dict = PYFUNCTYPE(c_void_p)(("PyThreadState_GetDict", pythonapi))
_capsule = PYFUNCTYPE(py_object, c_void_p, c_char_p, c_void_p)(("PyCapsule_New", pythonapi))
_type_modified = PYFUNCTYPE(None, py_object)(("PyType_Modified", pythonapi))
_members_by_class: dict[str, Any] = {}


class _ThreadRecord(ctypes.Structure):
    """PemJa's `JcpThread`, which is the same from 0.4.1 to 0.6.3."""

    _fields_ = (
        ("globals", c_void_p),
        ("tstate", c_void_p),
        ("env", c_void_p),
        ("pemja_module", c_void_p),
        ("last_call", c_void_p * 4),
        ("name_to_attrs", py_object),
    )


def refuse_broken_release() -> None:
    """Asked for an attribute that they lack, its wrappers fail without raising anything."""
    if "_pemja" in sys.modules and _version() == (0, 6, 0):
        raise UnsupportedError(
            "The objects of PemJa's 0.6.0 wheel fail even isinstance, which would crash the host.",
            hint="Install pemja==0.6.3, which works with the 0.6.0 jar.",
        )


def prepare_thread() -> None:
    """Give this thread a record, which only an interpreter's own thread has.

    Before 0.6.3, PemJa crashes the process if it wraps a Java object on a thread that has none.
    """
    state = _thread_state()
    if _RECORD_KEY not in state and _is_record_known():
        # The state keeps the record alive for as long as it keeps the capsule.
        state[__name__], state[_RECORD_KEY] = _new_record()


def find_class(module: Any, name: str) -> Any:
    """`findClass` alone uses the `JNIEnv` of whichever thread opened the interpreter."""
    if not _is_record_known():
        return module.findClass(name)
    prepare_thread()
    state, (_record, capsule) = _thread_state(), _new_record()
    original, state[_RECORD_KEY] = state[_RECORD_KEY], capsule
    try:
        return module.findClass(name)
    finally:
        state[_RECORD_KEY] = original


def allow_with_statements(wrapper_type: type) -> None:
    """PemJa's wrappers have no `__enter__`, and only they can be passed to Java."""

    def enter(wrapper: Any) -> Any:
        if not hasattr(wrapper, "close"):
            raise TypeError("This Java object is not AutoCloseable, so `with` cannot take it.")
        return wrapper

    def leave(wrapper: Any, *_: object) -> None:
        wrapper.close()

    if not hasattr(wrapper_type, "__enter__"):
        (members,) = gc.get_referents(vars(wrapper_type))  # a type written in C refuses setattr
        members.update(__enter__=enter, __exit__=leave)
        _type_modified(wrapper_type)


def _thread_state() -> Any:
    return ctypes.cast(_thread_dict(), py_object).value


def _new_record() -> tuple[_ThreadRecord, object]:
    """One for this thread, and the capsule through which PemJa reads it."""
    jdk.Thread.currentThread()  # which attaches a thread that Python started
    record = _ThreadRecord(env=Jni(_jvm()).address, name_to_attrs=_members_by_class)
    return record, _capsule(ctypes.addressof(record), None, None)


@cache
def _is_record_known() -> bool:
    return _version() <= _NEWEST_KNOWN


def _version() -> tuple[int, ...]:
    return version_key(importlib.import_module("pemja.version").__version__)


@cache
def _jvm() -> int:
    return running_jvm() or 0
