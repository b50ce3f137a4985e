"""Whether rows that were fed alike also came out alike, and if not, whether batching did it."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache

from qavren_jvm._report import ERROR, WARNING, Cause, Difference, Failure, Finding
from qavren_jvm._report.feed_problems import (
    BatchingMatters,
    RecordedOutputsDiffer,
    RowOutputsDiffer,
)
from qavren_jvm.parity.diagnosis.noise import LARGE, Noise
from qavren_jvm.parity.feeds.differences import spaced
from qavren_jvm.parity.feeds.pairing import RowPair
from qavren_jvm.parity.feeds.rows import Batch, Row
from qavren_jvm.parity.inputs.case import Case
from qavren_jvm.parity.metrics import Deviation, compare_outputs, tolerance_for
from qavren_jvm.parity.metrics.outputs import Outputs
from qavren_jvm.parity.sides import Runner, Side
from qavren_jvm.parity.spec import Spec
from qavren_jvm.parity.symptoms import Example, worst_first

_MOST_ROWS = 16


@dataclass(frozen=True)
class _Gap:
    pair: RowPair
    differences: dict[str, Difference]
    """Only the outputs that differ."""

    @property
    def deviation(self) -> Deviation:
        return max(map(Deviation.of, self.differences.values()))


class OutputCheck:
    """The replay has compared the runtimes on Java's own batches. This looks at what is left."""

    def __init__(self, runner: Runner, side: Side, spec: Spec) -> None:
        self._runner, self._side, self._spec = runner, side, spec
        self._noise = Noise(runner, side, [], spec.seed)
        self._run = lru_cache(2)(self._outputs_of)

    def findings(self, pairs: Sequence[RowPair], otherwise: Cause | None) -> Iterator[Finding]:
        """`otherwise` is the cause to give if batching is not it. None means that it is known."""
        rebatched = [pair for pair in pairs if _is_batched_otherwise(pair)]
        recorded = self._gaps(_recorded(pair) for pair in pairs if pair.python.batch.outputs)
        if recorded:
            rebatched = [gap.pair for gap in recorded if _is_batched_otherwise(gap.pair)][
                :_MOST_ROWS
            ]
        by_batching = self._gaps(map(self._in_both_batches, spaced(rebatched, _MOST_ROWS)))
        found = self._judged(by_batching, BatchingMatters, Cause.INPUTS)
        if found:
            yield found
        if otherwise and not (found and found.severity is ERROR):
            unexplained = self._judged(recorded, RecordedOutputsDiffer, otherwise)
            if unexplained and unexplained.severity is ERROR:
                yield unexplained

    def _in_both_batches(self, pair: RowPair) -> tuple[RowPair, Outputs, Outputs]:
        """One side runs the row twice, so that only its company differs."""
        java, python = pair
        if java.content != python.content:  # they differ by rounding, which must not count
            python = _with_values_of(java, python)
        return pair, java.part_of(self._run(java.batch)), python.part_of(self._run(python.batch))

    def _outputs_of(self, batch: Batch) -> Outputs:
        (outcome,) = self._runner.run([self._side], Case(batch.name, batch.inputs))
        return {} if isinstance(outcome, Failure) else outcome

    def _gaps(self, results: Iterable[tuple[RowPair, Outputs, Outputs]]) -> list[_Gap]:
        """The worst first."""
        gaps = []
        for pair, ours, theirs in results:
            both = (
                {name: each[name] for name in ours if name in theirs} for each in (ours, theirs)
            )
            found = compare_outputs(next(both), next(both), self._spec.tolerances)
            if differing := {name: each for name, each in found.items() if not each.agrees}:
                gaps.append(_Gap(pair, differing))
        return sorted(gaps, key=lambda gap: gap.deviation, reverse=True)

    def _judged(
        self, gaps: list[_Gap], problem: type[RowOutputsDiffer], cause: Cause
    ) -> Finding | None:
        """Against the noise of each row on its own."""
        failing: defaultdict[str, list[Example]] = defaultdict(list)
        origins: dict[Example, tuple[_Gap, str]] = {}
        for gap in gaps[:_MOST_ROWS]:
            case = Case(str(gap.pair.java), gap.pair.java.padded)
            for name, difference in gap.differences.items():
                failing[name].append(example := Example(case, Deviation.of(difference)))
                origins[example] = gap, name
        tolerances = self._spec.tolerances
        noisy = {
            name: each
            for name, each in failing.items()
            if not tolerance_for(name, tolerances).is_stated
        }
        if noisy:
            self._noise.measure(noisy)
        beyond = [
            example
            for name, examples in failing.items()
            for example in (self._noise.beyond(name, examples) if name in noisy else examples)
        ]
        large = [each for name in noisy if self._noise.level(name) >= LARGE for each in noisy[name]]
        if not (beyond or large):
            return None
        gap, name = origins[worst_first(beyond or large)[0]]
        java, python = map(str, gap.pair)
        said = problem(name, java, python, gap.differences[name], within_noise=not beyond)
        return Finding(ERROR if beyond else WARNING, cause, said, output=name)


def _recorded(pair: RowPair) -> tuple[RowPair, Outputs, Outputs]:
    java, python = pair
    return pair, java.part_of(java.batch.outputs), python.part_of(python.batch.outputs)


def _is_batched_otherwise(pair: RowPair) -> bool:
    shapes = ([value.shape for _, value in sorted(row.padded.items())] for row in pair)
    return max(row.size for row in pair) > 1 or next(shapes) != next(shapes)


def _with_values_of(source: Row, row: Row) -> Row:
    inputs = {name: value.copy() for name, value in row.batch.inputs.items()}
    changed = replace(row, batch=replace(row.batch, inputs=inputs))
    for name, view in changed.inputs.items():
        view[...] = source.inputs[name]
    return changed
