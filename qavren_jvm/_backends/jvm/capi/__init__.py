"""All that reaches below Java's public API: the C function table and Java's private names."""

from qavren_jvm._backends.jvm.capi.ort import Ort
from qavren_jvm._backends.jvm.capi.reading import MAX_RANK, Reader
from qavren_jvm._backends.jvm.capi.table import FUNCTIONS, Value
