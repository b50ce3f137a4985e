"""The figures of how two pipelines' results differ."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace

from qavren_jvm._report import Difference
from qavren_jvm._report.pipelines import Effect
from qavren_jvm._report.problems import Cases
from qavren_jvm.parity.metrics import Metrics, Tolerance
from qavren_jvm.parity.pipelines.alignment import Alignment
from qavren_jvm.parity.pipelines.workers import Trial

_LONGEST_SCORES = 64  # a longer vector is taken for an embedding, unless it holds probabilities


def aligned(trial: Trial) -> Alignment:
    return Alignment(trial.java.result, trial.python.result)


def named(trials: Sequence[Trial]) -> Cases:
    return Cases([each.sample.name for each in trials[:3]], len(trials), "sample")


class Results:
    def __init__(self, trials: Iterable[Trial], tolerance: Tolerance) -> None:
        self.differing: defaultdict[str, list[Trial]] = defaultdict(list)
        """The samples beyond the tolerance, by part."""
        self.left_out: dict[str, None] = {}
        totals: defaultdict[str, Metrics] = defaultdict(Metrics)
        not_scores = set()
        for trial in trials:
            alignment = aligned(trial)
            self.left_out |= alignment.left_out
            for name, metrics in alignment.measure(tolerance, trial.sample.name).items():
                if not metrics.difference().agrees:
                    self.differing[name].append(trial)
                totals[name].merge(metrics)
            for name, sides in alignment.parts.items():
                if sides[0].size > _LONGEST_SCORES and all(
                    each.dtype.kind != "f" or (each < 0).any() for each in sides
                ):
                    not_scores.add(name)
        self.parts: dict[str, Difference] = {
            name: each.difference() for name, each in totals.items()
        }
        for name in not_scores:
            self.parts[name] = replace(self.parts[name], holds_scores=False)

    def effect(self, *parts: str) -> Effect:
        """Of these parts, or of all."""
        names = [name for name in parts or self.parts if name in self.differing]
        trials = dict.fromkeys(trial for name in names for trial in self.differing[name])
        return Effect(named(list(trials)), [self.parts[name] for name in names])
