"""The functions of the module `onnxruntime`. Those that only set something start nothing."""

from typing import Any

import qavren_jvm as qj
from qavren_jvm._backends.native.runtime import imported_module
from qavren_jvm._options.providers import ALL_PROVIDERS
from qavren_jvm.onnxruntime._errors import raising_also


def get_available_providers() -> list[str]:
    return qj.available_providers()


def get_all_providers() -> list[str]:
    return list(ALL_PROVIDERS)


def get_device() -> str:
    return "GPU" if "CUDAExecutionProvider" in get_available_providers() else "CPU"


def get_version_string() -> str:
    return qj.ort_version()


def get_build_info() -> str:
    from qavren_jvm._backends.jvm.engine import build_info

    return build_info()


def has_collective_ops() -> bool:
    """No published jar is built with NCCL."""
    return False


def preload_dlls(*arguments: Any, **keywords: Any) -> None:
    """The wheel loads CUDA's libraries into the process, where the jar's engine finds them too."""
    imported_module().preload_dlls(*arguments, **keywords)


def set_default_logger_severity(severity: int) -> None:
    with raising_also(RuntimeError):
        qj.configure(log_level=severity)


def set_default_logger_verbosity(level: int) -> None:
    """Only a debug build of the engine has such messages, so this changes nothing in a jar."""


def set_global_thread_pool_sizes(
    intra_op_num_threads: int = 0, inter_op_num_threads: int = 0
) -> None:
    with raising_also(RuntimeError):
        qj.configure(
            global_intra_op_threads=intra_op_num_threads,
            global_inter_op_threads=inter_op_num_threads,
        )


def enable_telemetry_events() -> None:
    _set_telemetry(True)


def disable_telemetry_events() -> None:
    _set_telemetry(False)


def _set_telemetry(enabled: bool) -> None:
    from qavren_jvm._backends.jvm import engine

    try:
        qj.configure(telemetry=enabled)
        if not engine.jvm_has_started():
            return
    except qj.SetupError:
        pass  # the setting is fixed once either engine has started, but its switch still works
    engine.set_telemetry(enabled)
