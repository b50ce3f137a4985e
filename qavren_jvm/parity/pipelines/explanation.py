"""Explains one part of each side's result from that side's own raw outputs."""

import itertools
from collections.abc import Iterator, Sequence

from qavren_jvm._report.recipes import Recipe, Recomputed
from qavren_jvm.parity.pipelines.recipes import is_padded, preferring_masks, recipes_for
from qavren_jvm.parity.pipelines.results import aligned
from qavren_jvm.parity.pipelines.workers import Trial
from qavren_jvm.recording.runs import read_run


class Explanation:
    """A side's recipe has to give its result in every one of `trials`."""

    def __init__(self, part: str, trials: Sequence[Trial]) -> None:
        usable = [t for t in trials if t.java.runs and t.python.runs and part in aligned(t).parts]
        # A long sample may take several runs, whose outputs no recipe joins.
        simple = [each for each in usable if len(each.java.runs) == len(each.python.runs) == 1]
        self.trials = simple or usable
        java, java_pads = self._recipes(part, 0)
        python, python_pads = self._recipes(part, 1)
        self._java = preferring_masks(java) if python_pads and not java_pads else java
        self._python = preferring_masks(python) if java_pads and not python_pads else python

    @property
    def nearest(self) -> tuple[Recipe, Recipe] | None:
        """Java's and Python's, as alike as the evidence allows. None if either side has none."""
        pairs = itertools.product(self._java, self._python)
        return min(pairs, key=lambda pair: len(pair[0].unlike(pair[1])), default=None)

    def evidence(self) -> Iterator[Recomputed]:
        if self._java or self._python:
            chosen = self.nearest or [next(iter(each), None) for each in (self._java, self._python)]
            for side, recipe in zip(("Java", "Python"), chosen, strict=True):
                yield Recomputed(side, recipe, len(self.trials))

    def _recipes(self, part: str, side: int) -> tuple[list[Recipe], bool]:
        """Also whether the side ever pads."""
        recipes, pads = None, False
        for trial in self.trials:
            run = read_run((trial.java, trial.python)[side].runs[-1])
            pads |= is_padded(run)
            if not (recipes := recipes_for(aligned(trial).parts[part][side], run, recipes)):
                break
        return recipes or [], pads
