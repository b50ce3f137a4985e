"""Python's onnxruntime, imported under this process's settings."""

import threading
from functools import cache
from typing import Any

from qavren_jvm._options import LogLevel, current_settings
from qavren_jvm._options.settings import ENVIRONMENT_SETTINGS, note_in_force
from qavren_jvm.errors import SetupError

_importing = threading.Lock()


def onnxruntime() -> Any:
    with _importing:
        return _configured_module()


@cache
def _configured_module() -> Any:
    settings = current_settings()
    settings.apply_telemetry()
    import onnxruntime as ort

    if not settings.telemetry:
        ort.disable_telemetry_events()
    if settings.global_threads:
        try:
            ort.capi._pybind_state.set_global_thread_pool_sizes(*settings.global_threads)
        except (AttributeError, RuntimeError) as problem:
            raise SetupError(f"onnxruntime refuses global thread pools: {problem}") from problem
    if settings.log_level is not LogLevel.WARNING:
        ort.set_default_logger_severity(settings.log_level.value)
    note_in_force(settings, *ENVIRONMENT_SETTINGS)
    return ort
