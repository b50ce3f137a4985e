"""Reads what an application's method returned, one level at a time."""

import re
from collections.abc import Callable
from functools import cache
from types import SimpleNamespace
from typing import Any

import jpype
import numpy as np
from jpype import JClass

from qavren_jvm._backends.jvm.hosts.interop import to_numpy
from qavren_jvm.errors import UnsupportedError

_GETTER = re.compile("(?:get|is)([A-Z])(.*)").fullmatch


def _remaining(buffer: Any) -> Any:
    return [buffer.get(index) for index in range(buffer.position(), buffer.limit())]


# The first class that a value is an instance of decides.
_READERS: dict[str, Callable[[Any], Any]] = {
    "java.lang.Boolean": bool,
    "java.lang.Float": lambda value: np.float32(float(value)),
    "java.lang.Double": float,
    "java.math.BigDecimal": lambda value: float(value.doubleValue()),
    "java.lang.Number": lambda value: int(str(value.toString())),
    "java.lang.Enum": lambda value: str(value.name()),
    **dict.fromkeys(
        (
            "java.lang.CharSequence",
            "java.lang.Character",
            "java.nio.file.Path",
            "java.io.File",
            "java.util.UUID",
            "java.time.temporal.Temporal",
        ),
        lambda value: str(value.toString()),
    ),
    "java.util.Optional": lambda value: value.orElse(None),
    "java.util.concurrent.Future": lambda value: value.get(),
    "java.util.Map": lambda value: {each.getKey(): each.getValue() for each in value.entrySet()},
    "java.util.Map$Entry": lambda value: [value.getKey(), value.getValue()],
    "java.util.Set": set,
    "java.util.Collection": list,
    "java.util.stream.BaseStream": lambda value: value.toArray(),
    "java.nio.Buffer": _remaining,
}


def is_java(value: Any) -> bool:
    return jpype.isJVMStarted() and isinstance(value, jpype.JObject)


def opened(value: Any) -> Any:
    """The Python counterpart of a Java object, whose items may still be Java's.

    A record or a bean becomes a namespace.
    """
    kind = value.getClass()
    if kind.isArray():
        element = kind.getComponentType()
        if element.getName() == "char":
            return str(jpype.JString(value))
        return np.array(value) if element.isPrimitive() else list(value)
    return _reader(kind)(value)


@cache
def _reader(kind: Any) -> Callable[[Any], Any]:
    for name, read in _READERS.items():
        if JClass(name).class_.isAssignableFrom(kind):
            return read
    if str(kind.getName()).startswith("ai.onnxruntime."):
        return to_numpy
    if not (properties := _properties(kind)):
        raise UnsupportedError(
            f"A {kind.getName()} has no fields that can be compared.",
            hint="Give a Python function that calls Java, and returns the values that matter.",
        )
    return lambda value: SimpleNamespace(**{name: get(value) for name, get in properties.items()})


def _properties(kind: Any) -> dict[str, Callable[[Any], Any]]:
    """The fields that the class shows, in their order. Getters stand in for those that it hides."""
    is_static = JClass("java.lang.reflect.Modifier").isStatic
    methods = {
        str(each.getName()): each
        for each in (*kind.getMethods(), *kind.getDeclaredMethods())
        if not (each.getParameterCount() or is_static(each.getModifiers()))
        and each.getName() != "getClass"
        and each.trySetAccessible()
    }
    getters = {
        found[1].lower() + found[2]: method
        for name, method in sorted(methods.items())
        if (found := _GETTER(name))
    }
    shown, hidden = dict[str, Any](), dict[str, Any]()
    for field in _fields(kind):
        name = str(field.getName())
        if method := getters.get(name) or methods.get(name):
            shown[name] = method.invoke
        elif field.trySetAccessible():
            is_private = JClass("java.lang.reflect.Modifier").isPrivate(field.getModifiers())
            (hidden if is_private else shown)[name] = field.get
    if hidden or not shown:
        shown |= {name: method.invoke for name, method in getters.items()}
    return shown or hidden


def _fields(kind: Any) -> list[Any]:
    if kind is None:
        return []
    modifier = JClass("java.lang.reflect.Modifier")
    not_state = modifier.STATIC | modifier.TRANSIENT
    own = [each for each in kind.getDeclaredFields() if not each.getModifiers() & not_state]
    return _fields(kind.getSuperclass()) + [each for each in own if not each.isSynthetic()]
