"""Whether results that differ have a mistake of their own, or only follow from the run."""

import sys
from collections.abc import Iterator, Sequence
from functools import cache

from qavren_jvm._artifacts.wheels import needs_numpy_1
from qavren_jvm._report import ERROR, WARNING, Cause, Finding, Report, Statement
from qavren_jvm._report.evidence import Experiment, OtherWheel, Scope, Untested
from qavren_jvm._report.feed_problems import InputDiffers
from qavren_jvm._report.pipelines import JavasOutputs, ResultDiffers, ResultFollows, ResultUndecided
from qavren_jvm._report.recipes import OtherStep, Recipe
from qavren_jvm.errors import QavrenError
from qavren_jvm.parity.metrics import Tolerance
from qavren_jvm.parity.mistakes.kinds import FRAMING
from qavren_jvm.parity.pipelines.controls import Controls
from qavren_jvm.parity.pipelines.explanation import Explanation
from qavren_jvm.parity.pipelines.results import Results, aligned
from qavren_jvm.parity.pipelines.runs import same_feeds, same_outputs
from qavren_jvm.parity.pipelines.spec import PipelineSpec
from qavren_jvm.parity.pipelines.workers import Trial

_ANYTHING = Tolerance(atol=sys.float_info.max, rtol=0)


class Judge:
    def __init__(self, spec: PipelineSpec, controls: Controls, earlier: Report) -> None:
        """`earlier` is the comparison of the two recordings."""
        self._spec, self._earlier = spec, earlier
        self._fails_earlier = any(each.severity is ERROR for each in earlier.findings)
        self._on_javas_outputs = cache(controls.on_javas_outputs)
        self._on_wheel = cache(controls.on_wheel)
        self._feeds_agree = cache(self._has_same_feeds)
        self.excused: list[str] = []
        """The parts that differ only as far as the raw outputs do, which were found to agree."""
        self.unchecked: dict[Trial, None] = {}
        """The samples in which a mistake before the run may hide one after it."""

    def findings(self, trials: Sequence[Trial]) -> Iterator[Finding]:
        results = Results(trials, self._spec.tolerance)
        for part, differing in results.differing.items():
            explanation = Explanation(part, trials)
            recipes = explanation.nearest
            if recipes and recipes[0] != recipes[1]:
                yield from _other_steps(part, recipes, explanation, results)
                continue
            explained = set(explanation.trials if recipes else ())
            if finding := self._unnamed(part, differing, explained, [*explanation.evidence()]):
                yield finding

    def _unnamed(
        self, part: str, differing: list[Trial], explained: set[Trial], tried: list[Statement]
    ) -> Finding | None:
        """`explained` are the samples in which both sides take the same steps."""
        doubtful = [t for t in differing if not (t in explained and self._feeds_agree(t))]
        follows = {trial: self._follows_from_outputs(part, trial) for trial in doubtful}
        if controlled := [each for each in follows.values() if each is not None]:
            scope = Scope(len(controlled), len(controlled))
            tried.append(Experiment(JavasOutputs(), all(controlled), scope))
        if own := [trial for trial, answer in follows.items() if answer is False]:
            return self._finding(ResultDiffers, Cause.RESULTS, part, own, tried)
        if self._fails_earlier:
            self.unchecked |= {
                t: None for t in follows if follows[t] is None and t not in explained
            }
            return None
        if undecided := [trial for trial, answer in follows.items() if answer is None]:
            cleared = self._agree_on_jars_wheel(part, undecided, tried)
            if cleared is None and not self._is_quiet():
                return self._finding(ResultUndecided, Cause.UNKNOWN, part, undecided, tried)
            if not cleared:
                return self._finding(ResultDiffers, Cause.RESULTS, part, undecided, tried)
        return self._following(part, differing, tried)

    def _following(self, part: str, trials: list[Trial], tried: list[Statement]) -> Finding | None:
        """Floats may follow the noise. A label may not, nor what a stated tolerance rules out."""
        found = Results(trials, self._spec.tolerance).parts[part]
        are_floats = not found.mismatch and found.passing_atol < float("inf")
        if are_floats and not self._spec.tolerance.is_stated:
            self.excused.append(part)
            return None
        if self._agree_on_jars_wheel(part, trials, tried):
            return self._finding(ResultFollows, Cause.VERSION, part, trials, tried, self._pin())
        is_accepted = self._spec.input_atol or self._spec.input_rtol
        cause = Cause.INPUTS if is_accepted else Cause.UNKNOWN
        return self._finding(ResultFollows, cause, part, trials, tried)

    def _follows_from_outputs(self, part: str, trial: Trial) -> bool | None:
        """Whether Python makes Java's result of Java's raw outputs. None if it cannot be tried."""
        if not (self._feeds_agree(trial) or self._differs_only_in_values(trial)):
            return None
        if same_outputs(trial.java.runs, trial.python.runs):
            return False
        control = self._on_javas_outputs(trial)
        return None if control is None else self._agrees(part, control)

    def _agree_on_jars_wheel(
        self, part: str, trials: list[Trial], tried: list[Statement]
    ) -> bool | None:
        """None if that cannot be tried."""
        if (pin := self._pin()).version == self._earlier.python_version:
            return False
        try:
            controls = (self._on_wheel(pin.version, each) for each in trials)
            cleared = all(each and self._agrees(part, each) for each in controls)
        except QavrenError as error:
            tried.append(Untested(f"onnxruntime {pin.version}", error.message))
            return None
        tried.append(Experiment(pin, cleared, Scope(len(trials), len(trials))))
        return cleared

    def _agrees(self, part: str, control: Trial) -> bool:
        return part not in aligned(control).differing(self._spec.tolerance)

    def _pin(self) -> OtherWheel:
        version = self._earlier.java_versions[0]
        return OtherWheel(version, needs_numpy_1(version))

    def _is_quiet(self) -> bool:
        """Whether the raw outputs agree without an appeal to noise."""
        outputs = (each for cell in self._earlier.cells for each in cell.outputs.values())
        return not any(each.within_noise for each in outputs)

    def _differs_only_in_values(self, trial: Trial) -> bool:
        """The code after a run may rightly depend on its tokens, or on a picture's frame."""
        problems = (each.problem for each in self._earlier.findings)
        kinds = [each.kind for each in problems if isinstance(each, InputDiffers)]
        are_harmless = bool(kinds) and all(kind and kind not in FRAMING for kind in kinds)
        return are_harmless and same_feeds(trial.java.runs, trial.python.runs, lambda _: _ANYTHING)

    def _has_same_feeds(self, trial: Trial) -> bool:
        return same_feeds(trial.java.runs, trial.python.runs, self._spec.input_tolerance)

    def _finding(
        self,
        problem: type[ResultDiffers],
        cause: Cause,
        part: str,
        trials: list[Trial],
        tried: list[Statement],
        remedy: Statement | None = None,
    ) -> Finding:
        results = Results(trials, self._spec.tolerance)
        said = problem(part, results.parts[part], results.effect(part))
        severity = WARNING if problem is ResultUndecided else ERROR
        return Finding(severity, cause, said, remedy, output=part, experiments=tuple(tried))


def _other_steps(
    part: str, recipes: tuple[Recipe, Recipe], explanation: Explanation, results: Results
) -> Iterator[Finding]:
    for step in recipes[0].unlike(recipes[1]):
        problem = OtherStep(part, step, *recipes, results.effect(part))
        evidence = tuple(explanation.evidence())
        yield Finding(ERROR, Cause.RESULTS, problem, output=part, experiments=evidence)
