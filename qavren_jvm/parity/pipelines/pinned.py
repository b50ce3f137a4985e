"""Runs a generated test's check again, on the release of onnxruntime that the port pins."""

import atexit
import inspect
import warnings
from collections.abc import Callable
from functools import cache
from typing import Any

from qavren_jvm.parity.pipelines.targets import NamedFunction
from qavren_jvm.parity.pipelines.workers import PipelineWorker
from qavren_jvm.parity.sides.worker import WorkerLimits


def check_on_wheel(version: str, check: Callable[[Any], None], argument: Any) -> None:
    """Call `check(argument)` in a process that has this onnxruntime, and fail if it raises.

    `check` is a function at the top of a file. pip installs the release into our cache.
    """
    __tracebackhide__ = True
    worker = _worker(version, NamedFunction(inspect.getfile(check), check.__name__))
    if failure := worker.call(argument).failure:
        raise AssertionError(f"It fails on the pinned onnxruntime {version} too. {failure.detail}")
    warnings.warn(
        f"The port gives Java's numbers on onnxruntime {version}, but not on the installed "
        f"release. Run it with onnxruntime=={version}.",
        stacklevel=2,
    )


@cache
def _worker(version: str, target: NamedFunction) -> PipelineWorker:
    worker = PipelineWorker.for_python(target, WorkerLimits(), None, version)
    atexit.register(worker.stop)
    return worker
