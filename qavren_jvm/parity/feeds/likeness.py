"""Pairs rows that differ, by features that the usual mistakes leave alone."""

import math
import unicodedata
import zlib
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import numpy as np

from qavren_jvm._model import Array, is_float
from qavren_jvm.parity.feeds.rows import Row
from qavren_jvm.parity.mistakes.likeness import fingerprint

MAX_ROWS = 20_000
"""Of each side. Every row is held against every other, so further ones stay unpaired."""
_BUCKETS = 256
_BLOCK = 1000
_ROUNDS = 8

Features: TypeAlias = Callable[[Sequence[Row]], Array]


def most_alike(java: Sequence[Row], python: Sequence[Row]) -> dict[Row, Row]:
    """Uses the features by which rows stand out most clearly. What is still left pairs in order."""
    java, python = java[:MAX_ROWS], python[:MAX_ROWS]
    if not (java and python) or len(java) == len(python) == 1:
        return dict(zip(java, python, strict=False))
    with np.errstate(all="ignore"):
        views = [(view(java), view(python)) for view in _views(java, python)]
        ours, theirs = min(views, key=lambda view: _ambiguity(*view))
    left, right = np.arange(len(java)), np.arange(len(python))
    pairs: list[Any] = []
    for _ in range(_ROUNDS):
        if not (len(left) and len(right)):
            break
        forth, back = _nearest(ours[left], theirs[right]), _nearest(theirs[right], ours[left])
        mutual = np.flatnonzero(back[forth] == np.arange(len(left)))
        pairs += zip(left[mutual], right[forth[mutual]], strict=True)
        left, right = np.delete(left, mutual), np.delete(right, forth[mutual])
    pairs += zip(left, right, strict=False)
    return {java[a]: python[b] for a, b in pairs}


def _views(java: Sequence[Row], python: Sequence[Row]) -> list[Features]:
    samples = [*java[0].inputs.values(), *python[0].inputs.values()]
    if all(
        any(_picture(value) is not None for value in rows[0].inputs.values())
        for rows in (java, python)
    ):
        return [_pictures]
    views: list[Features] = []
    if any(not is_float(value.dtype) for value in samples):
        views.append(_words)
    if len({_numbers(row).size for row in (*java, *python)}) == 1:
        views += [_exact_values, _values, _ranks, _sorted_values]
    elif any(is_float(value.dtype) for value in samples):
        views.append(_beginnings)
    return views


def _picture(value: Array) -> Array | None:
    if value.ndim < 2 or value.dtype == object:
        return None
    return fingerprint(value[0] if len(value) == 1 else value)


def _pictures(rows: Sequence[Row]) -> Array:
    found = [
        next((p for p in map(_picture, row.inputs.values()) if p is not None), None) for row in rows
    ]
    return np.array([np.zeros_like(found[0]) if each is None else each for each in found])


def _words(rows: Sequence[Row]) -> Array:
    """Which tokens, or which triples of letters, a row has."""
    bags = np.zeros((len(rows), _BUCKETS))
    for bag, row in zip(bags, rows, strict=True):
        for value in row.inputs.values():
            if value.dtype == object:
                text = unicodedata.normalize("NFKD", " ".join(value.flat).casefold())
                letters = text.encode("ascii", "ignore")
                bag[[zlib.crc32(letters[at : at + 3]) % _BUCKETS for at in range(len(letters))]] = 1
            elif not is_float(value.dtype):
                bag[_bucket(value.ravel().astype(np.int64))] = 1
    return _unit(bags)


def _numbers(row: Row) -> Array:
    parts = [value.ravel() for _, value in sorted(row.inputs.items()) if value.dtype != object]
    return np.asarray(np.nan_to_num(np.concatenate([*parts, []], dtype=float, casting="unsafe")))


def _exact_values(rows: Sequence[Row]) -> Array:
    """For a mistake in a few columns, which leaves the others as they were."""
    codes = _values(rows).astype(np.float16).view(np.uint16).astype(np.int64)
    bags = np.zeros((len(rows), _BUCKETS))
    np.put_along_axis(bags, _bucket(codes + 7919 * np.arange(codes.shape[1])), 1, axis=1)
    return _unit(bags)


def _bucket(codes: Array) -> Array:
    return np.asarray(codes * 40503 % 65537 % _BUCKETS)


def _values(rows: Sequence[Row]) -> Array:
    """For small errors everywhere."""
    return np.array([np.arcsinh(_thinned(_numbers(row))) for row in rows])


def _ranks(rows: Sequence[Row]) -> Array:
    """For another scale or mean of each column."""
    values = _values(rows)
    columns = zip(np.sort(values, axis=0).T, values.T, strict=True)
    return np.divide([np.searchsorted(*column) for column in columns], len(rows)).T


def _sorted_values(rows: Sequence[Row]) -> Array:
    """For values in another order, and on another scale."""
    return _unit(np.array([_thinned(np.sort(_numbers(row))) for row in rows]))


def _beginnings(rows: Sequence[Row]) -> Array:
    """For signals that are cut or padded to other lengths."""
    starts = [_numbers(row)[:_BUCKETS] for row in rows]
    return _unit(np.array([np.pad(start, (0, _BUCKETS - len(start))) for start in starts]))


def _thinned(values: Array) -> Array:
    return values[:: math.ceil(len(values) / _BUCKETS) or 1]


def _unit(rows: Array) -> Array:
    units: Array = rows / np.linalg.norm(rows, axis=1, keepdims=True)
    return np.nan_to_num(units)


def _distances(first: Array, second: Array) -> Array:
    lengths = np.square(first).sum(axis=1, keepdims=True) + np.square(second).sum(axis=1)
    squares: Array = np.maximum(lengths - 2 * first @ second.T, 0)
    return squares


def _nearest(first: Array, second: Array) -> Array:
    blocks = (first[start : start + _BLOCK] for start in range(0, len(first), _BLOCK))
    return np.concatenate([_distances(block, second).argmin(axis=1) for block in blocks])


def _ambiguity(ours: Array, theirs: Array) -> float:
    """How near the second nearest row typically is. 1 means that none stands out."""
    if len(theirs) < 2 or not ours.size:
        return 1.0
    nearest, second = np.partition(_distances(ours[:_BLOCK], theirs), 1, axis=1)[:, :2].T
    return float(np.mean((nearest + 1e-12) / (second + 1e-12)))
