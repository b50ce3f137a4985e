"""The size of a session's arena: the memory that the engine keeps for its runs."""

import ctypes
from typing import Any

from qavren_jvm._artifacts.ort_jar import version_key
from qavren_jvm._backends.jvm.capi.ort import Ort


def arena_peak(ort: Ort, session: Any) -> int:
    """The most bytes that were in use at once. It is 0 with no arena, and before 1.23."""
    if version_key(ort.version) < (1, 23):
        return 0
    api = ort.api
    allocator = api.get("CreateAllocator", ort.handle("OrtSession", session), api.cpu_memory)
    try:
        figures = api.get("AllocatorGetStats", allocator)
    finally:
        api.raw["ReleaseAllocator"](allocator)
    text = api.raw["GetKeyValue"](figures, b"MaxInUse")
    peak = int(ctypes.string_at(text)) if text else 0
    api.raw["ReleaseKeyValuePairs"](figures)
    return peak
