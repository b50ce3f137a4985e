"""ONNX Runtime's Java API from Python. Importing this package starts nothing."""

from typing import TYPE_CHECKING, Any

import numpy  # noqa: F401 - first, as it loads 13 ms slower from deep within our own imports

from qavren_jvm._backends import attach, available_providers, ort_version
from qavren_jvm._model import ModelMetadata, ValueInfo
from qavren_jvm._options import Provider, RunOptions, SessionOptions, configure
from qavren_jvm._options.enums import ExecutionMode, LogLevel, OptLevel
from qavren_jvm._session.session import OrtSession
from qavren_jvm.errors import (
    ClosedError,
    InputError,
    MemoryBudgetError,
    ModelError,
    OptionsError,
    QavrenError,
    RecordingError,
    RunError,
    SetupError,
    TerminatedError,
    UnsupportedError,
)

if TYPE_CHECKING:
    from qavren_jvm._registry import ModelPolicy, ModelRegistry, ModelStatus

__all__ = [
    "ClosedError",
    "ExecutionMode",
    "InputError",
    "LogLevel",
    "MemoryBudgetError",
    "ModelError",
    "ModelMetadata",
    "ModelPolicy",
    "ModelRegistry",
    "ModelStatus",
    "OptLevel",
    "OptionsError",
    "OrtSession",
    "Provider",
    "QavrenError",
    "RecordingError",
    "RunError",
    "RunOptions",
    "SessionOptions",
    "SetupError",
    "TerminatedError",
    "UnsupportedError",
    "ValueInfo",
    "attach",
    "available_providers",
    "configure",
    "ort_version",
]


if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        """The registry is a third of the import time, and most programs have no use for it."""
        if name not in __all__:
            raise AttributeError(f"module 'qavren_jvm' has no attribute {name!r}")
        from qavren_jvm import _registry

        return getattr(_registry, name)
