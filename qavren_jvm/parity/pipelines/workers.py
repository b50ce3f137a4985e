"""Runs pipelines on samples, each in a process of its own with its recorder on."""

import os
import shutil
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

from qavren_jvm._artifacts.wheels import wheel_folder
from qavren_jvm._options import SessionOptions, current_settings
from qavren_jvm._report import Failure, FailureKind
from qavren_jvm.parity.pipelines.runs import NewRuns
from qavren_jvm.parity.pipelines.samples import Sample
from qavren_jvm.parity.pipelines.spec import PipelineSpec
from qavren_jvm.parity.pipelines.targets import Target, packed
from qavren_jvm.parity.sides import Side
from qavren_jvm.parity.sides.worker import Worker, WorkerLimits
from qavren_jvm.recording import launcher

_UNLIMITED = 2**31 - 1
_MOST_DEATHS = 3


@dataclass(frozen=True)
class Outcome:
    """What one side made of one sample."""

    result: Any
    """A plain value, or a `Failure`."""
    runs: list[Path]

    @property
    def failure(self) -> Failure | None:
        return self.result if isinstance(self.result, Failure) else None


@dataclass(frozen=True, eq=False)
class Trial:
    sample: Sample
    java: Outcome
    python: Outcome


class PipelineWorker(Worker):
    _main = "qavren_jvm.parity.pipelines.worker_main"

    def __init__(
        self, side: Side, target: Target, limits: WorkerLimits, folder: Path | None, **choices: Any
    ) -> None:
        """It records into `folder`. `choices` are laid over this process's settings."""
        super().__init__(side, current_settings(), limits)
        self._target, self._recording, self._choices = target, folder, choices
        self._new_runs = NewRuns(folder)

    @classmethod
    def for_java(cls, spec: PipelineSpec, folder: Path) -> Self:
        side = Side("Java", b"", "jvm", SessionOptions(), classpath=spec.java_classpath())
        chosen = spec if spec.jar or spec.ort_version else current_settings()
        return cls(side, spec.java, spec, folder, jar=chosen.jar, ort_version=chosen.ort_version)

    @classmethod
    def for_python(
        cls, target: Target, limits: WorkerLimits, folder: Path | None, version: str | None
    ) -> Self:
        settings = current_settings()
        wheel = wheel_folder(version, settings) if version else None
        side = Side("Python", b"", "native", SessionOptions(), wheel)
        return cls(side, target, limits, folder, jar=settings.jar, ort_version=settings.ort_version)

    def begin(self, value: Any, request: str = "call", *arguments: Any) -> None:
        if not self._process or self._starting:
            self.start()
            self._await_start()
            self._new_runs.take()  # a warm-up belongs to no sample
        self.send(request, packed(value), *arguments)

    def finish(self) -> Outcome:
        return Outcome(self.receive(), self._new_runs.take())

    def call(self, value: Any, request: str = "call", *arguments: Any) -> Outcome:
        self.begin(value, request, *arguments)
        return self.finish()

    def __enter__(self) -> Self:
        self.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    def _start_arguments(self) -> tuple[Any, ...]:
        return self._child_settings() | self._choices, self._target

    def _environment(self) -> dict[str, str]:
        own = super()._environment()
        if not self._settings.telemetry:
            own["ORT_DISABLE_TELEMETRY"] = "1"
        if self._recording is None:
            return own
        self._recording.mkdir(mode=0o700, parents=True, exist_ok=True)
        room = shutil.disk_usage(self._recording).free // 4
        limits = launcher.RecordingLimits(runs=_UNLIMITED, sessions=_UNLIMITED)
        limits = replace(limits, tensor_bytes=room, model_bytes=room)
        recorder = launcher.environment(self._recording, limits)
        if self._side.backend != "native":  # a run of Python's onnxruntime is not Java's
            return own | {"JAVA_TOOL_OPTIONS": recorder["JAVA_TOOL_OPTIONS"]}
        hook = recorder["PYTHONPATH"].partition(os.pathsep)[0]
        return own | recorder | {"PYTHONPATH": os.pathsep.join([hook, own["PYTHONPATH"]])}


def run_both(
    workers: Sequence[PipelineWorker], samples: Sequence[Sample], advance: Callable[[], None]
) -> list[Trial]:
    """Stops early if a side keeps hanging or crashing, as each time costs a restart."""
    trials, deaths = [], 0
    for sample in samples:
        for worker in workers:
            worker.begin(sample.value)
        outcomes = [worker.finish() for worker in workers]
        trials.append(Trial(sample, *outcomes))
        advance()
        kinds = {each.failure.kind for each in outcomes if each.failure}
        deaths = deaths + 1 if kinds - {FailureKind.REFUSED} else 0
        if deaths == _MOST_DEATHS:
            break
    return trials
