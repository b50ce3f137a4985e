"""The process in which one pipeline runs."""

import functools
import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

import qavren_jvm as qj
from qavren_jvm._report import Failure, FailureKind
from qavren_jvm._worker.__main__ import serve
from qavren_jvm.parity.pipelines.targets import Method, Target, unpacked
from qavren_jvm.parity.pipelines.values import plain
from qavren_jvm.recording.runs import read_run


class Requests:
    """Each method is a request that the parent can make."""

    def start(self, settings: dict[str, Any], target: Target) -> str:
        qj.configure(**settings)
        if settings["classpath"] or isinstance(target, Method):
            from qavren_jvm import java

            java.start()
        try:
            self._function = target.load()
        except qj.QavrenError:
            raise
        except (Exception, SystemExit) as problem:
            raise qj.SetupError(f"Cannot load {target}: {_described(problem)}") from problem
        return str(target)

    def call(self, sample: bytes) -> Any:
        try:
            return plain(self._function(unpacked(sample)))
        except qj.QavrenError:
            raise
        except (Exception, SystemExit) as problem:
            return Failure(FailureKind.REFUSED, _described(problem))

    def call_with_outputs(self, sample: bytes, runs: list[Path]) -> tuple[Any, bool]:
        """Also returns whether the function was given the outputs of all these runs."""
        with _giving_outputs_of(runs) as given:
            return self.call(sample), given == [True] * len(runs)


@contextmanager
def _giving_outputs_of(runs: list[Path]) -> Iterator[list[bool]]:
    """Makes each of onnxruntime's runs return what the next recorded run did, if that fits."""
    given: list[bool] = []
    if not (module := sys.modules.get("onnxruntime")):
        yield given
        return
    original, remaining = module.InferenceSession.run, map(read_run, runs)

    @functools.wraps(original)
    def run(session: Any, output_names: Any, *arguments: Any, **keywords: Any) -> Any:
        own = original(session, output_names, *arguments, **keywords)
        names = output_names or [each.name for each in session.get_outputs()]
        theirs = found.outputs if (found := next(remaining, None)) else {}
        shared = [(theirs[n], value) for n, value in zip(names, own, strict=True) if n in theirs]
        given.append(bool(shared) and all(_fits(*pair) for pair in shared))
        if not given[-1]:
            return own
        return [_writable(theirs.get(n, value)) for n, value in zip(names, own, strict=True)]

    module.InferenceSession.run = run
    try:
        yield given
    finally:
        module.InferenceSession.run = original


def _fits(theirs: Any, own: Any) -> bool:
    return theirs.shape == own.shape if isinstance(own, np.ndarray) else len(theirs) == len(own)


def _writable(value: Any) -> Any:
    return value.copy() if isinstance(value, np.ndarray) else value


def _described(problem: BaseException) -> str:
    """With the place that threw, and the first cause of a Java exception."""
    if java_frames := getattr(problem, "getStackTrace", None):
        cause: Any = problem
        while cause.getCause() is not None:
            cause = cause.getCause()
        place = next((f", at {frame}" for frame in java_frames()), "")
        return f"{problem}{f', caused by {cause}' * (cause is not problem)}{place}"[:2000]
    last = traceback.extract_tb(problem.__traceback__)[-1]
    place = f", at {Path(last.filename).name}:{last.lineno}"
    return f"{type(problem).__name__}: {str(problem).strip():.2000}{place}"


if __name__ == "__main__":
    serve(Requests())
