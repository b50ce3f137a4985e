"""`install()`, which moves code that imports onnxruntime itself to the JVM."""

import warnings

from qavren_jvm._backends.native.replacing import replace_names
from qavren_jvm.onnxruntime import _functions
from qavren_jvm.onnxruntime._descriptions import ModelMetadata, NodeArg
from qavren_jvm.onnxruntime._for_wheel import for_wheel
from qavren_jvm.onnxruntime._io_binding import IOBinding
from qavren_jvm.onnxruntime._options import ExecutionOrder, RunOptions, SessionOptions
from qavren_jvm.onnxruntime._running import Session
from qavren_jvm.onnxruntime._seeds import set_seed
from qavren_jvm.onnxruntime._session import InferenceSession
from qavren_jvm.onnxruntime._values import OrtValue, copy_tensors

# The wheel's errors stay, as ours inherit them. So do its other enums, which equal ours.
_REPLACEMENTS = (
    ExecutionOrder,
    InferenceSession,
    IOBinding,
    ModelMetadata,
    NodeArg,
    OrtValue,
    RunOptions,
    Session,
    SessionOptions,
    copy_tensors,
    set_seed,
    _functions.disable_telemetry_events,
    _functions.enable_telemetry_events,
    _functions.get_all_providers,
    _functions.get_available_providers,
    _functions.get_build_info,
    _functions.get_device,
    _functions.get_version_string,
    _functions.has_collective_ops,
    _functions.set_default_logger_severity,
    _functions.set_default_logger_verbosity,
    _functions.set_global_thread_pool_sizes,
)


def install() -> None:
    """From now on, the sessions of `import onnxruntime` run on the JVM, in all of this process.

    It starts nothing, and a second call changes nothing. The `native` backend stays the wheel.
    """
    by_name = {each.__name__: each for each in _REPLACEMENTS}
    for subclass in replace_names(by_name, _functions.get_version_string, for_wheel):
        warnings.warn(
            f"{subclass.__module__}.{subclass.__qualname__} inherits the wheel's InferenceSession, "
            "and will not run on the JVM. Call install() before that module is imported.",
            stacklevel=2,
        )
