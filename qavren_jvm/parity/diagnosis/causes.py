"""Finds why two sides disagree, by changing one thing at a time until they agree."""

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property
from typing import TypeAlias

import numpy as np

from qavren_jvm._options import ExecutionMode, OptLevel, SessionOptions
from qavren_jvm._report import Cause, Finding, Statement, evidence
from qavren_jvm._report.evidence import Scope
from qavren_jvm._text import listed, survives_jni, without_jni_changes
from qavren_jvm.errors import QavrenError
from qavren_jvm.parity.diagnosis.experiments import Experiments, Results, both_fail
from qavren_jvm.parity.diagnosis.releases import bisect_releases, on_wheel
from qavren_jvm.parity.inputs.case import Case
from qavren_jvm.parity.sides import Pair

PLAINEST = SessionOptions(opt_level=OptLevel.NO_OPT, execution_mode=ExecutionMode.SEQUENTIAL)

IsCleared: TypeAlias = Callable[[Results], bool]
"""Whether a symptom is gone from every case that had it."""


class CauseSearch:
    """For one symptom, which has been seen to repeat."""

    def __init__(self, experiments: Experiments, is_cleared: IsCleared, scope: Scope) -> None:
        self._experiments, self._is_cleared, self._scope = experiments, is_cleared, scope
        self._runner, self._pair = experiments.runner, experiments.pair
        self._tried: list[Statement] = [evidence.Repeats(scope)]
        self._wheel_is_missing = False

    def explain(self, finding: Finding, bisect: bool = False) -> Finding:
        """The finding with its cause, what was tried, and a fix that was seen to work."""
        searches = (self._options, self._binding, self._version, self._together, self._optimisation)
        found = next(filter(None, (search() for search in searches)), None)
        cause, remedy = found or self._unexplained()
        release = self._bisect() if bisect and cause is Cause.VERSION else None
        tried = tuple(self._tried)
        return replace(finding, cause=cause, remedy=remedy, experiments=tried, changed_in=release)

    def _clears(self, change: Statement, pair: Pair, *edit: Callable[[Case], Case]) -> bool:
        cleared = self._is_cleared(self._experiments.results(change, pair, *edit))
        self._tried.append(evidence.Experiment(change, cleared, self._scope))
        return cleared

    def _options(self) -> tuple[Cause, Statement] | None:
        actual, expected = self._pair
        change = self._same_options
        if change and self._clears(change, Pair(actual, replace(expected, options=actual.options))):
            return Cause.OPTIONS, change
        return None

    def _binding(self) -> tuple[Cause, Statement] | None:
        actual, expected = self._pair
        repaired = Pair(replace(actual, backend="jvm"), expected)
        if actual.backend != "jvm-plain" or not self._clears(evidence.RepairedBinding(), repaired):
            return None
        if self._has_altered_text and self._clears(evidence.CleanText(), self._pair, _cleaned):
            return Cause.BINDING, evidence.CleanText()
        return Cause.BINDING, evidence.RepairedBinding()

    def _version(self) -> tuple[Cause, Statement] | None:
        """Moving Java comes first, since the newer release is more likely to be the right one."""
        changes = filter(None, (self._other_jar, self._other_wheel))
        if fixes := [change for change, pair in changes if self._clears(change, pair)]:
            return Cause.VERSION, evidence.AnyOf(fixes)
        if self._other_wheel and both_fail(self._experiments.results(*self._other_wheel)):
            self._tried[-1] = alike = evidence.FailsAlike(self._versions[0])
            return Cause.VERSION, alike
        return None

    def _together(self) -> tuple[Cause, Statement] | None:
        """Other options and another version can each keep the sides apart."""
        if not (self._same_options and self._other_wheel):
            return None
        other_wheel, (actual, expected) = self._other_wheel
        both = evidence.AllOf([self._same_options, other_wheel])
        cleared = self._clears(both, Pair(actual, replace(expected, options=actual.options)))
        return (Cause.OPTIONS, both) if cleared else None

    def _optimisation(self) -> tuple[Cause, Statement] | None:
        pair = Pair(
            *(replace(side, options=PLAINEST.laid_over(side.options)) for side in self._pair)
        )
        is_change = [side.options for side in pair] != [side.options for side in self._pair]
        if is_change and self._clears(evidence.PlainestOptions(), pair):
            return Cause.OPTIONS, evidence.PlainestOptions()
        return None

    def _unexplained(self) -> tuple[Cause, Statement]:
        if self._wheel_is_missing:
            self._tried.append(unconfirmed := evidence.Unconfirmed(self._versions))
            return Cause.VERSION, unconfirmed
        return Cause.UNKNOWN, evidence.Unexplained()

    def _bisect(self) -> str | None:
        try:
            changed = bisect_releases(self._experiments, self._is_cleared, *self._versions)
        except QavrenError as error:
            self._tried.append(evidence.Untested("The releases between", error.message))
            return None
        self._tried.append(changed)
        return changed.release

    @cached_property
    def _versions(self) -> tuple[str, str]:
        first, second = self._runner.versions(self._pair)
        return first, second

    @cached_property
    def _same_options(self) -> Statement | None:
        actual, expected = self._pair
        differing = actual.options.differences(expected.options)
        return evidence.SameOptions(actual.name, listed(differing)) if differing else None

    @cached_property
    def _other_jar(self) -> tuple[Statement, Pair] | None:
        """The default jar, which is the nearest to the installed wheel."""
        if self._versions[0] == self._versions[1]:
            return None
        try:
            moved = self._runner.at_version(self._pair.actual, None)
            (version,) = self._runner.versions([moved])
        except QavrenError as error:
            self._tried.append(evidence.Untested("Another jar", error.message))
            return None
        if version == self._versions[0]:
            return None
        return evidence.OtherJar(version), Pair(moved, self._pair.expected)

    @cached_property
    def _other_wheel(self) -> tuple[Statement, Pair] | None:
        if self._versions[0] == self._versions[1]:
            return None
        try:
            return on_wheel(self._runner, self._pair, self._versions[0])
        except QavrenError as error:
            self._tried.append(evidence.Untested("The version", error.message))
            self._wheel_is_missing = True
            return None

    @property
    def _has_altered_text(self) -> bool:
        values = (value for case in self._experiments.cases for value in case.feed.values())
        return any(_is_text(value) and not survives_jni("".join(value.flat)) for value in values)


def _is_text(value: object) -> bool:
    return isinstance(value, np.ndarray) and value.dtype == object


def _cleaned(case: Case) -> Case:
    clean = np.vectorize(without_jni_changes, otypes=[object])
    feed = {name: clean(value) if _is_text(value) else value for name, value in case.feed.items()}
    return replace(case, feed=feed)
