"""One kind of thing that went wrong, with a bounded number of the cases that show it."""

import itertools
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto
from itertools import islice

from qavren_jvm._report import Failure, FailureKind
from qavren_jvm.parity.inputs.case import Case, Origin
from qavren_jvm.parity.metrics import Deviation

MAX_EXAMPLES = 20
MAX_EXAMPLE_BYTES = 256 << 20


class SymptomKind(Enum):
    MISFIT = auto()
    FAILURE = auto()
    DIFFERENCE = auto()
    UNLIKE_RECORDING = auto()
    UNLIKE_EXPECTED = auto()


@dataclass(frozen=True, eq=False)
class Example:
    case: Case
    deviation: Deviation = Deviation()


@dataclass
class Symptom:
    kind: SymptomKind
    examples: list[Example]
    """The worst first."""
    output: str | None = None
    failures: dict[str, Failure] = field(default_factory=dict)
    """Of the first case, by the side's name."""
    detail: str = ""
    count: int = 1

    @property
    def case(self) -> Case:
        return self.examples[0].case

    @property
    def is_edge(self) -> bool:
        return self.case.origin is Origin.EDGE

    @property
    def only_refused(self) -> bool:
        return all(each.kind is FailureKind.REFUSED for each in self.failures.values())

    @property
    def key(self) -> object:
        failures = [(side, failure.kind) for side, failure in self.failures.items()]
        return self.kind, self.output, self.is_edge, *failures

    def merge(self, later: "Symptom") -> None:
        self.count += later.count
        ranked = worst_first(self.examples + later.examples)
        needed = extremes(ranked)
        others = [each for each in ranked if each not in needed]
        sizes = itertools.accumulate(_size(each.case) for each in needed + others)
        room = sum(size <= MAX_EXAMPLE_BYTES for size in islice(sizes, MAX_EXAMPLES))
        kept = (needed + others)[: max(room, len(needed))]
        self.examples = [each for each in ranked if each in kept]


def worst_first(examples: Iterable[Example]) -> list[Example]:
    return sorted(examples, key=lambda each: each.deviation, reverse=True)


def extremes(examples: Sequence[Example]) -> list[Example]:
    """The worst by each figure. Cases that lie near zero lead in some, and hide a fault there."""
    figures = range(len(Deviation._fields))
    worst = (max(examples, key=lambda each: each.deviation[figure]) for figure in figures)
    return list(dict.fromkeys(worst))


def _size(case: Case) -> int:
    return sum(getattr(value, "nbytes", 0) for value in case.feed.values())
