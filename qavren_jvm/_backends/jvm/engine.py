"""What Python's onnxruntime asks of the engine beyond loading and running a model."""

import ctypes

import jpype

from qavren_jvm._backends.jvm.startup.runtime import default_ort


def jvm_has_started() -> bool:
    return bool(jpype.isJVMStarted())


def build_info() -> str:
    return ctypes.string_at(default_ort().api.raw["GetBuildInfoString"]()).decode()


def set_telemetry(enabled: bool) -> None:
    default_ort().environment.setTelemetry(enabled)
