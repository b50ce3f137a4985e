"""Finds why two sides disagree, by changing one thing at a time until they agree."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from qavren_jvm.artifacts import ort_jar
from qavren_jvm.enums import ExecutionMode, OptLevel
from qavren_jvm.errors import QavrenError
from qavren_jvm.parity.comparison import compare_outputs
from qavren_jvm.parity.inputs.case import Case
from qavren_jvm.parity.lab import Lab, Outcome, Setup
from qavren_jvm.parity.measurement import Trial
from qavren_jvm.parity.report import Cause
from qavren_jvm.parity.worker import Failure

_REPEATS = 3


@dataclass(frozen=True)
class Diagnosis:
    cause: Cause
    hint: str
    experiments: tuple[str, ...]


@dataclass(frozen=True)
class _Experiment:
    cause: Cause
    change: str
    hint: str
    java: Setup
    python: Setup


class Investigation:
    """The experiments on one case, or on loading alone. All outputs share their runs."""

    def __init__(self, lab: Lab, trial: Trial, case: Case | None) -> None:
        self._lab, self._trial, self._case = lab, trial, case
        self._outcomes: dict[tuple[int, Setup], Outcome] = {}

    def diagnose(self, output: str | None) -> Diagnosis:
        """For an output that differs, or with None for a side that failed."""
        log: list[str] = []
        if output is not None:
            if unsteady := self.unsteady_side(output):
                hint = "Seed or remove the model's random operators, or run it on one thread."
                return Diagnosis("nondeterminism", hint, (f"{unsteady} disagrees with itself.",))
            log.append(f"Each side agrees with itself over {_REPEATS} runs.")
        for experiment in self._experiments(log):
            agrees = self._agree(experiment.java, experiment.python, output)
            log.append(f"{experiment.change}: {'they agree' if agrees else 'they still disagree'}.")
            if agrees:
                return Diagnosis(experiment.cause, experiment.hint, tuple(log))
        java_version, python_version = self._versions
        hint = "--locate names the node; --save-failures keeps the inputs for a bug report."
        if java_version != python_version:
            hint = f"Install onnxruntime=={java_version} and compare again, to test the version."
        return Diagnosis("unknown", hint, tuple(log))

    def unsteady_side(self, output: str) -> str | None:
        for side, name in enumerate(("Java", "Python")):
            first, *others = (outcomes[side] for outcomes in self._repeats)
            if not all(self._same(first, other, output) for other in others):
                return name
        return None

    def _experiments(self, log: list[str]) -> Iterator[_Experiment]:
        java, python = self._trial.java, self._trial.python
        if java.options != python.options:
            hint = f"Use the same options on both sides. Java has {java.options!r}."
            same = replace(python, options=java.options)
            yield _Experiment("options", "With Java's options on both sides", hint, java, same)
        if java.backend == "jvm-plain":
            hint = (
                "Java's API alters or refuses a value on its way. `qavren-jvm check` says how to "
                "avoid that; the 'jvm' backend is not affected."
            )
            repaired = replace(java, backend="jvm")
            yield _Experiment("binding", "With the binding repaired", hint, repaired, python)
        if matching := self._matching_jar(log):
            jar, version = matching
            hint = (
                f"Run one version on both sides: the {version} jar in Java, or "
                f"onnxruntime=={self._versions[0]} in Python."
            )
            yield _Experiment(
                "version", f"With the {version} jar", hint, replace(java, jar=jar), python
            )
        plainest = {"opt_level": OptLevel.NO_OPT, "execution_mode": ExecutionMode.SEQUENTIAL}
        if (options := replace(java.options, **plainest)) != java.options:  # type: ignore[arg-type]
            hint = "It arises in graph optimisation or parallel execution; --sweep shows where."
            both = (replace(setup, options=options) for setup in (java, python))
            yield _Experiment("options", "At NO_OPT and SEQUENTIAL on both sides", hint, *both)

    def _matching_jar(self, log: list[str]) -> tuple[Path, str] | None:
        """The jar of the wheel's version, or the nearest one, unless that is the jar under test."""
        java_version, python_version = self._versions
        if java_version == python_version:
            return None
        settings = replace(self._lab.settings, jar=None, ort_version=None)
        try:
            if (version := ort_jar.default_version(settings)) != java_version:
                return ort_jar.resolve(settings), version
            log.append(f"No {python_version} jar is published, so the version could not be tested.")
        except QavrenError as error:
            log.append(f"The version could not be tested. {error.message}")
        return None

    def _agree(self, java: Setup, python: Setup, output: str | None) -> bool:
        return self._same(self._outcome(0, java), self._outcome(1, python), output)

    def _same(self, first: Outcome, second: Outcome, output: str | None) -> bool:
        if isinstance(first, Failure) or isinstance(second, Failure):
            return False
        if output is None:
            return True
        pair = (
            {output: outcome[output]} if output in outcome else {} for outcome in (first, second)
        )
        found = compare_outputs(next(pair), next(pair), self._trial.tolerances)
        return all(difference.agrees for difference in found.values())

    def _outcome(self, side: int, setup: Setup) -> Outcome:
        if (side, setup) not in self._outcomes:
            self._outcomes[side, setup] = self._lab.attempt(side, setup, self._case)
        return self._outcomes[side, setup]

    @cached_property
    def _repeats(self) -> list[list[Outcome]]:
        assert self._case
        case, setups = self._case, (self._trial.java, self._trial.python)
        return [self._lab.run(case.feed, *setups, outputs=case.outputs) for _ in range(_REPEATS)]

    @cached_property
    def _versions(self) -> list[str]:
        return self._lab.versions(self._trial.java, self._trial.python)
