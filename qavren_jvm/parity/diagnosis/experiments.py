"""Runs a few failing cases again, as they were or with something changed."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from typing import TypeAlias

from qavren_jvm._report import Difference, Failure, Statement
from qavren_jvm.parity.inputs.case import Case
from qavren_jvm.parity.metrics import Tolerances, compare_outputs
from qavren_jvm.parity.sides import Pair, Runner, Side, failures_of

_log = logging.getLogger(__name__)
SAMPLE_SIZE = 8
"""Of many failing cases, how many are run again."""


@dataclass(frozen=True)
class Result:
    """Of one case on both sides, or of loading alone."""

    failures: dict[str, Failure]
    differences: dict[str, Difference]


Results: TypeAlias = dict[Case, Result]
LOADING = Case("loading", {})
"""Stands for the case where a side does not even load."""


class Experiments:
    """Every output that failed in these cases shares their runs."""

    def __init__(
        self, runner: Runner, pair: Pair, cases: Sequence[Case], tolerances: Tolerances
    ) -> None:
        self.runner, self.pair, self.cases, self._tolerances = runner, pair, cases, tolerances
        self._results: dict[str, Results] = {}

    def results(
        self, change: Statement, pair: Pair, edit: Callable[[Case], Case] = lambda case: case
    ) -> Results:
        """`change` names the pair and the edit, which are run only the first time."""
        if (name := str(change)) not in self._results:
            _log.debug("Experiment: %s", name)
            self._results[name] = {case: self._result(pair, edit(case)) for case in self.cases}
            for side, own in zip(pair, self.pair, strict=True):
                if side.runtime != own.runtime:
                    self.runner.release(side)
        return self._results[name]

    def repeat(self, times: int) -> tuple[list[Results], dict[str, str]]:
        """The results of each round, and for each output that varies, the side on which it does."""
        fresh = Pair(*(replace(side) for side in self.pair))
        rounds: list[Results] = [{} for _ in range(times)]
        unsteady: dict[str, str] = {}
        for case in self.cases:
            runs = (self._run(fresh, case) for _ in rounds)
            first = next(runs)
            for results, outcomes in zip(rounds, chain([first], runs), strict=True):
                results[case] = self._compared(fresh, outcomes)
                for side, earlier, later in zip(fresh, first, outcomes, strict=True):
                    own = self._compared([side, side], [later, earlier]).differences
                    unsteady |= {name: side.name for name, each in own.items() if not each.agrees}
        return rounds, unsteady

    def _result(self, pair: Pair, case: Case) -> Result:
        return self._compared(pair, self._run(pair, case))

    def _run(self, pair: Pair, case: Case) -> Sequence[object]:
        return self.runner.load(pair) if case is LOADING else self.runner.run(pair, case)

    def _compared(self, sides: Sequence[Side], outcomes: Sequence[object]) -> Result:
        first, second = outcomes
        if isinstance(first, dict) and isinstance(second, dict):
            return Result({}, compare_outputs(first, second, self._tolerances))
        return Result(failures_of(sides, outcomes), {})


def both_fail(results: Results) -> bool:
    return all(len(result.failures) == 2 for result in results.values())
