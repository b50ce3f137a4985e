"""Passes Java objects between JPype and the bridge that embeds this Python: Jep or PemJa.

Each of them wraps a Java object in a Python type of its own, and knows nothing of the others'.
"""

import sys
from functools import partial
from typing import Any

import jpype

from qavren_jvm._backends.jvm.classes import jdk
from qavren_jvm._backends.jvm.hosts import pemja_support
from qavren_jvm._backends.jvm.startup import process

_SYSTEM = "java/lang/System"  # given dots, both bridges would overwrite them inside the string
# Everything that `to_host` gives out can be passed for one of these.
_PARAMETER_TYPES = (
    "java.lang.Object",
    "java.lang.AutoCloseable",
    "java.lang.Iterable",
    "java.util.Map",
    "java.util.function.Function",
    "ai.onnxruntime.OnnxValue",
    "ai.onnxruntime.OnnxTensorLike",
    "ai.onnxruntime.OnnxTensor",
    "ai.onnxruntime.OrtSession",
    "ai.onnxruntime.OrtSession.Result",
    "ai.onnxruntime.OrtSession.SessionOptions",
)


class _Bridge:
    """Objects cross through one `ThreadLocal`, of which each side has its own wrapper."""

    def __init__(self, module: Any) -> None:
        """`module` is the bridge's built-in one, which works only on an interpreter's thread."""
        self._is_pemja = module.__name__ == "_pemja"
        find_class = (
            partial(pemja_support.find_class, module) if self._is_pemja else module.findClass
        )
        self._ours, key = jdk.ThreadLocal(), "qavren_jvm.bridge"
        jdk.System.getProperties().put(key, self._ours)  # the one place that both sides can name
        try:
            self._theirs = find_class(_SYSTEM).getProperties().get(key)
        finally:
            jdk.System.getProperties().remove(key)
        self.wrapper_type = type(self._theirs).__mro__[-2]  # the base of all its wrappers
        if self._is_pemja:
            pemja_support.allow_with_statements(self.wrapper_type)

    def prepare_thread(self) -> None:
        process.notice_thread()
        if self._is_pemja:
            pemja_support.prepare_thread()

    def carry_in(self, value: Any) -> Any:
        return self._carry(value, self._theirs, self._ours)

    def carry_out(self, value: Any) -> Any:
        return self._carry(value, self._ours, self._theirs)

    def _carry(self, value: Any, source: Any, destination: Any) -> Any:
        self.prepare_thread()
        try:
            source.set(value)
            return destination.get()
        finally:
            self._ours.remove()


_bridge: _Bridge | None = None


def connect() -> None:
    """Find the bridge, once JPype has joined its JVM. An unknown one gets JPype's objects."""
    global _bridge
    module = sys.modules.get("_jep") or sys.modules.get("_pemja")
    if module and not _bridge:
        _bridge = _Bridge(module)
        for name in _PARAMETER_TYPES:
            _let_jpype_take(name)


def is_embedded() -> bool:
    return _bridge is not None


def prepare_thread() -> None:
    """Call before the user's code runs on a thread that has no interpreter of the bridge's."""
    if _bridge:
        _bridge.prepare_thread()


def is_hosts(value: Any) -> bool:
    return _bridge is not None and isinstance(value, _bridge.wrapper_type)


def from_host(value: Any) -> Any:
    """JPype's object for one of the bridge's. Any other value is returned as it is."""
    return _bridge.carry_in(value) if _bridge and is_hosts(value) else value


def to_host(java_object: Any) -> Any:
    """The bridge's object for one of JPype's, which Java would get as an opaque Python object."""
    return _bridge.carry_out(java_object) if _bridge else java_object


def _let_jpype_take(class_name: str) -> None:
    """So that a method called through JPype takes the bridge's objects for this type too."""

    class Matching(type):
        def __instancecheck__(cls, value: Any) -> bool:
            # By name, as ONNX Runtime may be in any class loader, and must not be loaded yet.
            return is_hosts(value) and any(
                each.__name__ == class_name for each in type(from_host(value)).__mro__
            )

    register = jpype.JConversion(class_name, instanceof=Matching(class_name, (), {}))
    register(lambda java_class, value: jpype.JObject(from_host(value), java_class))
