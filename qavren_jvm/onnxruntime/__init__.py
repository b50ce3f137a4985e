"""`import qavren_jvm.onnxruntime as ort`: onnxruntime's own names, running on the JVM."""

import qavren_jvm as qj
from qavren_jvm.onnxruntime._options import (
    ExecutionMode,
    GraphOptimizationLevel,
    RunOptions,
    SessionOptions,
)
from qavren_jvm.onnxruntime._session import InferenceSession
from qavren_jvm.onnxruntime._values import ModelMetadata, NodeArg, OrtValue


def get_available_providers() -> list[str]:
    return qj.available_providers()


def get_device() -> str:
    return "GPU" if "CUDAExecutionProvider" in get_available_providers() else "CPU"


def get_version_string() -> str:
    return qj.ort_version()


def set_default_logger_severity(severity: int) -> None:
    qj.configure(log_level=str(severity))


def disable_telemetry_events() -> None:
    qj.configure(telemetry=False)


def __getattr__(name: str) -> str:
    if name == "__version__":  # looked up late, because it starts the JVM
        return get_version_string()
    raise AttributeError(f"qavren_jvm.onnxruntime has no {name!r}; see docs/api-map.md")
