"""What Python's onnxruntime asks of the engine beyond loading and running a model."""

import ctypes
from typing import Any

import jpype

from qavren_jvm._backends.jvm.startup.runtime import default_ort


def jvm_has_started() -> bool:
    return bool(jpype.isJVMStarted())


def build_info() -> str:
    return ctypes.string_at(default_ort().api.raw["GetBuildInfoString"]()).decode()


def set_telemetry(enabled: bool) -> None:
    default_ort().environment.setTelemetry(enabled)


def listed_outputs(java_session: Any) -> list[str]:
    """As the graph lists them, with any repeats. Java keeps them in a set."""
    ort = default_ort()
    api, session = ort.api, ort.handle("OrtSession", java_session)
    positions = range(api.get("SessionGetOutputCount", session))
    return [api.text("SessionGetOutputName", session, each, api.allocator) for each in positions]
