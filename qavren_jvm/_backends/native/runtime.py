"""Python's onnxruntime, imported under this process's settings."""

import threading
from functools import cache
from typing import Any

from qavren_jvm._options import LogLevel, current_settings
from qavren_jvm._options.settings import ENVIRONMENT_SETTINGS, log_level_setters, note_in_force
from qavren_jvm.errors import SetupError

_starting = threading.Lock()


def onnxruntime() -> Any:
    """The wheel's own names, also after `install()` has given the module to the JVM."""
    with _starting:
        return _own_names(_configured_module())


def imported_module() -> Any:
    """What `import onnxruntime` gives. Unlike `onnxruntime()`, it puts no setting in force."""
    current_settings().apply_telemetry()
    import onnxruntime as ort

    return ort


def _own_names(module: Any) -> Any:
    return vars(module).get("__wrapped__", module)


@cache
def _configured_module() -> Any:
    settings, module = current_settings(), imported_module()
    ort = _own_names(module)
    if not settings.telemetry:
        ort.disable_telemetry_events()
    if settings.global_threads:
        try:
            ort.capi._pybind_state.set_global_thread_pool_sizes(*settings.global_threads)
        except (AttributeError, RuntimeError) as problem:
            raise SetupError(f"onnxruntime refuses global thread pools: {problem}") from problem
    set_severity = ort.set_default_logger_severity
    if settings.log_level is not LogLevel.WARNING:
        set_severity(settings.log_level.value)
    log_level_setters.append(lambda level: set_severity(level.value))
    note_in_force(settings, *ENVIRONMENT_SETTINGS)
    return module
