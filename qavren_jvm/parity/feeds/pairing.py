"""Pairs Java's rows with Python's by what they hold, whatever their order."""

import math
from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from typing import NamedTuple

import numpy as np

from qavren_jvm._model import Array, is_float
from qavren_jvm.parity.feeds.likeness import most_alike
from qavren_jvm.parity.feeds.rows import Row
from qavren_jvm.parity.metrics import Tolerance
from qavren_jvm.parity.metrics.tensors import norm

_NEIGHBOURS = 4


class RowPair(NamedTuple):
    java: Row
    python: Row


@dataclass
class Pairing:
    equal: list[RowPair] = field(default_factory=list)
    """Up to rounding."""
    different: list[RowPair] = field(default_factory=list)
    only_java: list[Row] = field(default_factory=list)
    only_python: list[Row] = field(default_factory=list)


def pair_rows(java: Sequence[Row], python: Sequence[Row]) -> Pairing:
    """A row that a side ran several times pairs with the same row of the other each time."""
    found = Pairing()
    index = _Index(python)
    partners = {row: index.find(row) for row in java}
    found.equal = [RowPair(row, partner) for row, partner in partners.items() if partner]
    taken = {pair.python.content for pair in found.equal}
    spare = [row for row in python if row.content not in taken]
    by_process: defaultdict[str, list[Row]] = defaultdict(list)
    for row in java:
        by_process[row.batch.process].append(row)
    for rows in by_process.values():
        # Two runs of an application may share a folder, and each should have Python's rows.
        own = {partner.content for row in rows if (partner := partners[row])}
        candidates = spare or [row for row in python if row.content not in own]
        left = [row for row in rows if not partners[row]]
        alike = _pair_by_tag(left, candidates)
        paired = {row.content for row in alike.values()}
        others = [row for row in candidates if row.content not in paired]
        alike |= _pair_by_likeness([row for row in left if row not in alike], others)
        found.different += [RowPair(row, alike[row]) for row in left if row in alike]
        found.only_java += [row for row in left if row not in alike]
    taken |= {pair.python.content for pair in found.different}
    found.only_python = [row for row in spare if row.content not in taken]
    return found


def agree(java: Array, python: Array, tolerance: Tolerance) -> bool:
    if java.dtype != python.dtype or java.shape != python.shape:
        return False
    if is_float(java.dtype) and java.size:
        atol, rtol = tolerance.bounds(java.dtype, norm(python.ravel()) / math.sqrt(python.size))
    elif java.dtype in (np.uint8, np.int8):  # pixels, where wider integers are ids
        atol, rtol = tolerance.atol or 0, tolerance.rtol or 0
    else:
        return np.array_equal(java, python)
    return np.allclose(java.astype(float), python.astype(float), rtol, atol, equal_nan=True)


def _pair_by_tag(java: list[Row], python: list[Row]) -> dict[Row, Row]:
    """Runs that have the same tag on both sides are of the same sample."""
    groups: defaultdict[str, tuple[list[Row], list[Row]]] = defaultdict(lambda: ([], []))
    for side, rows in enumerate((java, python)):
        for row in rows:
            if row.batch.tag:
                groups[row.batch.tag][side].append(row)
    pairs = (_pair_by_likeness(*sides) for sides in groups.values())
    return {row: partner for each in pairs for row, partner in each.items()}


def _pair_by_likeness(java: list[Row], python: list[Row]) -> dict[Row, Row]:
    """Repeats of a row count once, and then share its partner."""
    ours, theirs = ({row.content: row for row in rows} for rows in (java, python))
    partners = most_alike(list(ours.values()), list(theirs.values()))
    return {row: partners[first] for row in java if (first := ours[row.content]) in partners}


class _Index:
    """Finds a row that equals another, in about constant time."""

    def __init__(self, rows: Sequence[Row]) -> None:
        self._exact: defaultdict[bytes, list[Row]] = defaultdict(list)
        self._turns: Counter[bytes] = Counter()
        for row in rows:
            self._exact[row.content].append(row)

    def find(self, row: Row) -> Row | None:
        if (content := row.content) in self._exact:
            same = self._exact[content]
            self._turns[content] += 1
            return same[(self._turns[content] - 1) % len(same)]
        sums, rows = self._by_sum.get(row.digest(floats=False), ([], []))
        at = bisect_left(sums, own := _weighted_sum(row))
        near = range(max(0, at - _NEIGHBOURS), min(len(rows), at + _NEIGHBOURS))
        for index in sorted(near, key=lambda index: abs(sums[index] - own)):
            theirs = rows[index].inputs
            if all(agree(value, theirs[name], Tolerance()) for name, value in row.inputs.items()):
                return rows[index]
        return None

    @cached_property
    def _by_sum(self) -> dict[bytes, tuple[list[float], list[Row]]]:
        """Rows that differ only by rounding have nearly the same sum, and so lie side by side."""
        groups: defaultdict[bytes, tuple[list[float], list[Row]]] = defaultdict(lambda: ([], []))
        sums = {same[0]: _weighted_sum(same[0]) for same in self._exact.values()}
        for row in sorted(sums, key=sums.__getitem__):
            group = groups[row.digest(floats=False)]
            group[0].append(sums[row])
            group[1].append(row)
        return groups


def _weighted_sum(row: Row) -> float:
    """On a logarithmic scale, so that one huge column does not drown the others."""
    total = 0.0
    for _, value in sorted(row.inputs.items()):
        if is_float(value.dtype):
            values = np.arcsinh(np.nan_to_num(value.ravel().astype(float)))
            total += float(values @ _weights(len(values)))
    return total


@lru_cache(16)
def _weights(count: int) -> Array:
    return np.random.default_rng(0).uniform(0.5, 1.5, count)
