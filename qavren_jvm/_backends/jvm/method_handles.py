"""Java code put together at run time, as the package ships none.

JPype charges for every argument that it converts and every object that it wraps, and that comes to
more than a small model's run. A chain of method handles does many steps for the price of one call.
"""

from collections.abc import Callable
from functools import reduce
from typing import Any

import jpype

from qavren_jvm._backends.jvm.classes import jdk


def method(owner: Any, name: str, *types: Any) -> Any:
    """A public method. Unless it is static, its first argument is the instance."""
    return jdk.MethodHandles.publicLookup().unreflect(owner.class_.getMethod(name, *types))


def given(handle: Any, *arguments: Any, at: int = 0) -> Any:
    """Like `functools.partial`."""
    return jdk.MethodHandles.insertArguments(handle, at, list(arguments))


def is_instance(java_class: Any) -> Any:
    return given(method(jdk.Class, "isInstance", jdk.Object), java_class.class_)


def piped(*handles: Any) -> Any:
    """Each is given what the one before returned."""

    def pipe(source: Any, sink: Any) -> Any:
        cast = source.type().changeReturnType(sink.type().parameterType(0))
        return jdk.MethodHandles.filterReturnValue(source.asType(cast), sink)

    return reduce(pipe, handles)


def in_turn(*handles: Any) -> Any:
    """Each is given the same arguments, and nothing is returned."""
    if len(handles) == 1:
        return jdk.MethodHandles.dropReturn(handles[0])
    half = len(handles) // 2  # a tree, as a chain of thousands would overflow Java's stack
    return jdk.MethodHandles.foldArguments(in_turn(*handles[half:]), in_turn(*handles[:half]))


def implementing(interface: Any, handle: Any) -> Any:
    return jpype.JObject(jdk.MethodHandleProxies.asInterfaceInstance(interface, handle), interface)


def for_python(handle: Any) -> Callable[[], None]:
    return implementing(jdk.Runnable, handle).run  # type: ignore[no-any-return]
