"""Python's onnxruntime, imported under this process's settings."""

import threading
from functools import cache
from typing import Any

from qavren_jvm import config
from qavren_jvm.enums import LogLevel
from qavren_jvm.errors import SetupError

_importing = threading.Lock()


def onnxruntime() -> Any:
    with _importing:
        return _configured_module()


@cache
def _configured_module() -> Any:
    settings = config.current()
    settings.apply_telemetry()
    import onnxruntime as ort

    if not settings.telemetry:
        ort.disable_telemetry_events()
    if settings.global_threads:
        try:
            ort.capi._pybind_state.set_global_thread_pool_sizes(*settings.global_threads)
        except (AttributeError, RuntimeError) as problem:
            raise SetupError(f"onnxruntime refuses global thread pools: {problem}") from None
    if settings.log_level is not LogLevel.WARNING:
        ort.set_default_logger_severity(settings.log_level.value)
    config.fix(settings, *config.ENVIRONMENT_SETTINGS)
    return ort


class NativeRuntime:
    def __init__(self) -> None:
        self.version = str(onnxruntime().__version__)

    def available_providers(self) -> list[str]:
        return list(onnxruntime().get_available_providers())
