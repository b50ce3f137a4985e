"""Finds why two sides disagree, by changing one thing at a time until they agree."""

import logging
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from typing import Any

from qavren_jvm._options import ExecutionMode, OptLevel, SessionOptions
from qavren_jvm._report import Cause, Failure, Finding, Statement, evidence
from qavren_jvm._report.problems import DoesNotLoad
from qavren_jvm.errors import QavrenError, UnsupportedError
from qavren_jvm.parity.inputs.case import Case
from qavren_jvm.parity.metrics import Tolerances, compare_outputs
from qavren_jvm.parity.sides import Pair, Runner

_log = logging.getLogger(__name__)
_PLAINEST = SessionOptions(opt_level=OptLevel.NO_OPT, execution_mode=ExecutionMode.SEQUENTIAL)
REPEATS = 3


class Experiments:
    """On one case, or on loading alone. All outputs share their runs."""

    def __init__(
        self, runner: Runner, pair: Pair, case: Case | None, tolerances: Tolerances
    ) -> None:
        self._runner, self._pair, self._case, self._tolerances = runner, pair, case, tolerances
        self._outcomes: dict[type, list[Any]] = {}

    def explain(self, finding: Finding) -> Finding:
        """The finding, with its cause, what was tried, and its fix."""
        tried: list[Statement] = []
        if (output := finding.output) is not None:
            if unsteady := self.unsteady_side(output):
                cause = Cause.NONDETERMINISM
                return replace(finding, cause=cause, remedy=unsteady, experiments=(unsteady,))
            tried.append(evidence.Steady(REPEATS))
        for cause, change, pair in self._changes(tried):
            if type(change) not in self._outcomes:
                self._outcomes[type(change)] = self._attempt(pair)
            result = evidence.Experiment(change, self._agree(self._outcomes[type(change)], output))
            tried.append(result)
            _log.debug("%s", result)
            if result.agreed:
                return replace(finding, cause=cause, remedy=change, experiments=tuple(tried))
        remedy = None if isinstance(finding.problem, DoesNotLoad) else evidence.Unexplained()
        return replace(finding, remedy=remedy, experiments=tuple(tried))

    def unsteady_side(self, output: str) -> evidence.Unsteady | None:
        for side, (first, *others) in zip(self._pair, self._repeats, strict=True):
            if not all(self._agree([first, other], output) for other in others):
                return evidence.Unsteady(side.name)
        return None

    def _changes(self, tried: list[Statement]) -> Iterator[tuple[Cause, Statement, Pair]]:
        actual, expected = self._pair
        if actual.options != expected.options:
            same = Pair(actual, replace(expected, options=actual.options))
            yield Cause.OPTIONS, evidence.SameOptions(actual.name, actual.options), same
        if actual.backend == "jvm-plain":
            yield (
                Cause.BINDING,
                evidence.RepairedBinding(),
                Pair(replace(actual, backend="jvm"), expected),
            )
        version, other = self._runner.versions(self._pair)
        try:
            if version != other:
                nearer = self._runner.at_version(actual, None)
                if (nearest := self._runner.versions([nearer])[0]) == version:
                    raise UnsupportedError(f"No {other} jar is published.")
                yield Cause.VERSION, evidence.OtherJar(nearest, version), Pair(nearer, expected)
        except QavrenError as error:
            tried.append(evidence.Untested("The version", error.message))
        if (plain := _PLAINEST.laid_over(actual.options)) != actual.options:
            both = Pair(*(replace(side, options=plain) for side in self._pair))
            yield Cause.OPTIONS, evidence.PlainestOptions(), both

    def _attempt(self, pair: Pair) -> list[Any]:
        return self._runner.run(pair, self._case) if self._case else self._runner.load(pair)

    def _agree(self, outcomes: list[Any], output: str | None) -> bool:
        if any(isinstance(outcome, Failure) for outcome in outcomes):
            return False
        if output is None:
            return True
        first, second = ({output: each[output]} if output in each else {} for each in outcomes)
        found = compare_outputs(first, second, self._tolerances)
        return all(difference.agrees for difference in found.values())

    @cached_property
    def _repeats(self) -> list[tuple[Any, ...]]:
        """For each side."""
        return list(zip(*(self._attempt(self._pair) for _ in range(REPEATS)), strict=True))
