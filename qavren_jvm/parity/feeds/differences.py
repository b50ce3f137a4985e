"""Turns pairs of rows that differ into mistakes, each with the pairs that show it."""

import itertools
import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from qavren_jvm.parity.feeds.pairing import RowPair, agree
from qavren_jvm.parity.metrics import Tolerance, Tolerances, tolerance_for
from qavren_jvm.parity.mistakes.mistake import Mistake
from qavren_jvm.parity.mistakes.tensors import diagnose
from qavren_jvm.parity.mistakes.tokens import TokenDiagnosis, exchanged, token_input

_STACKED_ELEMENTS = 4096  # smaller rows say little alone, and are diagnosed together
_MOST_STACKED = 2000
_MOST_ALONE = 6


@dataclass
class InputDifference:
    input: str
    mistake: Mistake | None
    pairs: list[RowPair]

    @property
    def kind(self) -> str | None:
        return self.mistake.kind if self.mistake else None


def differing_inputs(pair: RowPair, tolerances: Tolerances) -> list[str]:
    ours, theirs = pair.java.inputs, pair.python.inputs
    return [
        name
        for name in ours
        if name in theirs and not agree(ours[name], theirs[name], tolerance_for(name, tolerances))
    ]


def input_differences(differing: Mapping[RowPair, list[str]]) -> Iterator[InputDifference]:
    """`differing` has the names of the inputs that differ in each pair."""
    open_names = {pair: list(names) for pair, names in differing.items()}
    yield from _exchanges(open_names)
    yield from _tokens(open_names)
    by_input: defaultdict[str, list[RowPair]] = defaultdict(list)
    for pair, names in open_names.items():
        for name in names:
            by_input[name].append(pair)
    for name, pairs in by_input.items():
        named = [InputDifference(name, mistake, pairs) for mistake in _mistakes_in(name, pairs)]
        yield from named or [InputDifference(name, None, pairs)]


def _exchanges(open_names: dict[RowPair, list[str]]) -> Iterator[InputDifference]:
    """Two inputs, each of which holds what the other should. Removes them from `open_names`."""
    pairs = [pair for pair, names in open_names.items() if len(names) > 1]
    for first, second in itertools.combinations(open_names[pairs[0]] if pairs else [], 2):
        if all(_are_exchanged(pair, first, second) for pair in pairs):
            yield InputDifference(first, exchanged("one side", first, second), pairs)
            for pair in pairs:
                open_names[pair] = [
                    name for name in open_names[pair] if name not in (first, second)
                ]


def _are_exchanged(pair: RowPair, first: str, second: str) -> bool:
    ours, theirs = pair.java.padded, pair.python.padded
    crossed = ((ours[first], theirs[second]), (ours[second], theirs[first]))
    return all(agree(*values, Tolerance()) for values in crossed)


def _tokens(open_names: dict[RowPair, list[str]]) -> Iterator[InputDifference]:
    """Removes the inputs that it explains from `open_names`."""
    pairs = [pair for pair, names in open_names.items() if names and _have_tokens(pair)]
    if not pairs:
        return
    name = str(token_input(pairs[0].java.padded))
    diagnosis = TokenDiagnosis(name, [(each.java.padded, each.python.padded) for each in pairs])
    found: dict[tuple[str, str], InputDifference] = {}
    for pair in pairs:
        explained = diagnosis.diagnose(pair.java.padded, pair.python.padded)
        for each, mistakes in explained.items():
            for mistake in mistakes:
                entry = found.setdefault((each, mistake.kind), InputDifference(each, mistake, []))
                entry.pairs.append(pair)
        if explained and pair.java.inputs[name].shape != pair.python.inputs[name].shape:
            is_unnamed = name not in explained and not any(explained.values())
            explained = {each: [] for each in open_names[pair] if each != name or not is_unnamed}
        open_names[pair] = [each for each in open_names[pair] if each not in explained]
    yield from found.values()


def _have_tokens(pair: RowPair) -> bool:
    ours, theirs = pair.java.padded, pair.python.padded
    name = token_input(ours)
    return name is not None and name == token_input(theirs) and ours.keys() == theirs.keys()


def _mistakes_in(name: str, pairs: list[RowPair]) -> list[Mistake]:
    values = [(pair.java.inputs[name], pair.python.inputs[name]) for pair in pairs]
    shapes = {(ours.shape, theirs.shape) for ours, theirs in values}
    ours, theirs = values[0]
    if (
        len(shapes) == 1
        and ours.size <= _STACKED_ELEMENTS
        and ours.shape[:1] == theirs.shape[:1] == (1,)
    ):
        stacked = (
            np.concatenate(side) for side in zip(*spaced(values, _MOST_STACKED), strict=True)
        )
        if (together := diagnose(*stacked)) or len(values) == 1:
            return together
    verdicts = [diagnose(*each) for each in spaced(values, _MOST_ALONE)]
    votes = Counter(mistake.kind for mistakes in verdicts for mistake in mistakes)
    first = {mistake.kind: mistake for mistakes in reversed(verdicts) for mistake in mistakes}
    return [first[kind] for kind, count in votes.items() if 2 * count >= len(verdicts)]


def spaced(items: Sequence[Any], most: int) -> Sequence[Any]:
    """Up to `most` of them, from all over."""
    return items[:: math.ceil(len(items) / most) or 1]
