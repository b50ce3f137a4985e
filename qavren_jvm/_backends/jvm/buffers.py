"""NumPy's memory as a Java buffer."""

from typing import Any

import jpype.nio

from qavren_jvm._backends.jvm.classes import jdk
from qavren_jvm._model import Array
from qavren_jvm._model.memory import address_of, alias


def direct_buffer(array: Array) -> Any:
    """The caller keeps the array alive. Given the array, JPype would keep it until Java's GC."""
    if not array.size:
        buffer = jdk.ByteBuffer.allocateDirect(8).limit(0)
    else:
        buffer = jpype.nio.convertToDirectBuffer(alias(address_of(array), array.nbytes))
    return buffer.order(jdk.ByteOrder.nativeOrder())
