"""onnxruntime's own names, running on the JVM.

Write `import qavren_jvm.onnxruntime as ort`, or call `install()` for code that you cannot edit.
"""

from qavren_jvm.onnxruntime import capi
from qavren_jvm.onnxruntime._descriptions import ModelMetadata, NodeArg
from qavren_jvm.onnxruntime._functions import (
    disable_telemetry_events,
    enable_telemetry_events,
    get_all_providers,
    get_available_providers,
    get_build_info,
    get_device,
    get_version_string,
    has_collective_ops,
    preload_dlls,
    set_default_logger_severity,
    set_default_logger_verbosity,
    set_global_thread_pool_sizes,
)
from qavren_jvm.onnxruntime._install import install
from qavren_jvm.onnxruntime._io_binding import IOBinding
from qavren_jvm.onnxruntime._options import (
    ExecutionMode,
    ExecutionOrder,
    GraphOptimizationLevel,
    RunOptions,
    SessionOptions,
)
from qavren_jvm.onnxruntime._seeds import set_seed
from qavren_jvm.onnxruntime._session import InferenceSession
from qavren_jvm.onnxruntime._values import OrtValue, copy_tensors


def __getattr__(name: str) -> str:
    if name == "__version__":  # looked up late, because it starts the JVM
        return get_version_string()
    raise AttributeError(f"qavren_jvm.onnxruntime has no {name!r}; see docs/from-python.md")
