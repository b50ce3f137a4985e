"""Starts the recorder in any Python that has this folder on its path, as `record` arranges."""

import importlib
import importlib.machinery
import importlib.util
import sys
from pathlib import Path


def _run_the_hidden_one() -> None:
    """Python imports only the first `sitecustomize`, and the application may have its own."""
    others = [entry for entry in sys.path if not Path(entry, "_qavren_recorder").is_dir()]
    spec = importlib.machinery.PathFinder.find_spec(__name__, others)
    if spec and spec.loader:
        sys.modules[__name__] = module = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(module)


try:
    importlib.import_module("_qavren_recorder").watch_imports()
except Exception as problem:
    print(f"qavren-recorder: not recorded: {problem!r}", file=sys.stderr)
_run_the_hidden_one()
