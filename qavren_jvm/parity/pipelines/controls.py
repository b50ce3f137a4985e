"""Further runs of a pipeline, with one thing changed."""

from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

from qavren_jvm.parity.pipelines.spec import PipelineSpec
from qavren_jvm.parity.pipelines.workers import Outcome, PipelineWorker, Trial


class Controls(ExitStack):
    """Each process starts when it is first needed, and records apart from the real runs."""

    def __init__(self, spec: PipelineSpec, scratch: Path) -> None:
        super().__init__()
        self._spec, self._scratch = spec, scratch
        self._workers: dict[str, PipelineWorker] = {}

    def on_text(self, side: str, trial: Trial, text: str) -> Trial:
        """With another text for one side."""
        if side == "Python":
            return replace(trial, python=self._python().call(text))
        if side not in self._workers:
            worker = PipelineWorker.for_java(self._spec, self._scratch / "java-control")
            self._workers[side] = self.enter_context(worker)
        return replace(trial, java=self._workers[side].call(text))

    def on_javas_outputs(self, trial: Trial) -> Trial | None:
        """None if Python's runs are not of the same number and shapes."""
        outcome = self._python().call(trial.sample.value, "call_with_outputs", trial.java.runs)
        if outcome.failure:
            return None
        python, were_given = Outcome(outcome.result[0], trial.java.runs), outcome.result[1]
        return replace(trial, python=python) if were_given and not python.failure else None

    def on_wheel(self, version: str, trial: Trial) -> Trial | None:
        """Raises if that release cannot be had, or the function does not load with it."""
        outcome = self._python(version).call(trial.sample.value)
        return None if outcome.failure else replace(trial, python=outcome)

    def _python(self, version: str | None = None) -> PipelineWorker:
        spec, version = self._spec, version or self._spec.wheel_version
        if (name := f"python-control-{version}") not in self._workers:
            worker = PipelineWorker.for_python(spec.python, spec, self._scratch / name, version)
            self._workers[name] = self.enter_context(worker)
        return self._workers[name]
