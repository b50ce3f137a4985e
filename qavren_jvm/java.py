"""For code that works with Java's own objects: the JVM's start, tensors and callbacks."""

from qavren_jvm._backends.jvm.hosts.interop import (
    as_java_function,
    to_java,
    to_java_result,
    to_numpy,
)
from qavren_jvm._backends.jvm.startup.runtime import start

__all__ = ["as_java_function", "start", "to_java", "to_java_result", "to_numpy"]
