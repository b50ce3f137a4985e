"""The recorder for Python, which writes the same format as the one for Java.

It runs in the application's own environment, which may be as old as Python 3.8 and NumPy 1. So it
imports nothing of qavren_jvm or onnx, and NumPy only once the application has imported onnxruntime.
"""

from __future__ import annotations

import importlib.util
import sys
from typing import Any

from .complaints import harmless

_SESSIONS_MODULE = "onnxruntime.capi.onnxruntime_inference_collection"


class _Watcher:
    """A finder that finds nothing itself, and adds the hooks once that module has run."""

    def __init__(self) -> None:
        self._is_searching = False

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> Any:
        if name != _SESSIONS_MODULE or self._is_searching:
            return None
        self._is_searching = True
        try:
            spec = importlib.util.find_spec(name)
        finally:
            self._is_searching = False
        if spec and spec.loader:
            spec.loader = _HookingLoader(spec.loader)  # type: ignore[assignment]
        return spec


class _HookingLoader:
    def __init__(self, loader: Any) -> None:
        self._loader = loader

    def __getattr__(self, name: str) -> Any:
        return getattr(self._loader, name)

    def exec_module(self, module: Any) -> None:
        self._loader.exec_module(module)
        with harmless():
            from .hooks import install

            install(module)


def watch_imports() -> None:
    sys.meta_path.insert(0, _Watcher())
