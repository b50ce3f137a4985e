"""Single mistakes that explain every element of a numeric tensor, whatever it holds."""

import itertools

import numpy as np

from qavren_jvm._model import Array
from qavren_jvm.parity.mistakes.kinds import (
    mean_and_scale,
    other_factor,
    sign_wrap,
    swapped_channels,
    transposed_axes,
)
from qavren_jvm.parity.mistakes.mistake import Mistake

_RELATIVE = 2e-5  # preprocessing in float and in double rounds differently
_ENOUGH_VALUES = 6  # with fewer distinct ones, a line through them proves nothing
_BYTE_UNITS = (1, 1 / 255, 1 / 256, 1 / 127.5, 1 / 128, 256)
_MAX_RANK_TO_PERMUTE = 5


def transformation(java: Array, python: Array) -> Mistake | None:
    """The one change of values, or of their order, that turns Python's tensor into Java's."""
    if mistake := _swapped_bytes(java, python):
        return mistake
    java, python = java.astype(np.float64), python.astype(np.float64)
    if java.shape != python.shape:
        return _transposed(java, python)
    checks = _zero_for_nan, _sign_wrap, _factor, _permuted, _transposed, _mean_and_scale
    return next(filter(None, (check(java, python) for check in checks)), None)


def padding(java: Array, python: Array) -> Mistake | None:
    check = _other_padding if java.shape == python.shape else _other_length
    return check(java.astype(np.float64), python.astype(np.float64))


def both_ways(java: Array, python: Array) -> list[tuple[str, Array, Array]]:
    return [("Java", java, python), ("Python", python, java)]


def near(first: Array, second: Array) -> Array:
    typical = np.abs(second[np.isfinite(second)])
    slack = _RELATIVE * np.median(typical) if typical.size else 0
    return np.isclose(first, second, rtol=_RELATIVE, atol=slack, equal_nan=True)


def _same(first: Array, second: Array) -> bool:
    if first.shape != second.shape:
        return False
    # Most guesses are wrong from the start, which spares the pass over a large tensor.
    heads = first.flat[:64], second.flat[:64]
    slack = 1e-2 * np.abs(np.nan_to_num(heads[1])).max()
    roughly = np.allclose(*heads, rtol=1e-2, atol=slack, equal_nan=True)
    return bool(roughly and near(first, second).all())


def _slices(array: Array, axis: int | None) -> Array:
    """One row for each position along the axis, or one row in all."""
    moved = array[None] if axis is None else np.moveaxis(array, axis, 0)
    return moved.reshape(len(moved), -1)


def _varied(values: Array) -> bool:
    parts = values.flat[:4096], values  # the head mostly settles it, without sorting everything
    return any(len(np.unique(part[np.isfinite(part)])) >= _ENOUGH_VALUES for part in parts)


def _swapped_bytes(java: Array, python: Array) -> Mistake | None:
    if java.itemsize == 1 or not _same(java.byteswap().astype(float), python.astype(float)):
        return None
    hint = "A ByteBuffer starts big-endian: call .order(ByteOrder.nativeOrder()) before filling it."
    return Mistake("swapped bytes", "the bytes of each of Java's elements are reversed", hint)


def _zero_for_nan(java: Array, python: Array) -> Mistake | None:
    for side, zeros, nans in both_ways(java, python):
        if np.isnan(nans).any() and _same(zeros, np.where(np.isnan(nans), 0, nans)):
            hint = "Mark missing values alike on both sides; a new Java array holds 0, not NaN."
            return Mistake("zero for NaN", f"{side} has 0 wherever the other has NaN", hint)
    return None


def _sign_wrap(java: Array, python: Array) -> Mistake | None:
    for side, wrapped, whole in both_ways(java, python):
        if not (wrapped < 0).any():
            continue
        moved = ~near(wrapped, whole)
        if not moved.any() or whole[moved].min() <= whole[~moved].max(initial=-np.inf):
            continue
        for unit in _BYTE_UNITS:
            mended = wrapped + moved * (256 * unit)
            if (wrapped[moved] < 0).all() and np.allclose(mended, whole, atol=unit * 1e-3, rtol=0):
                return sign_wrap(side)
    return None


def _factor(java: Array, python: Array) -> Mistake | None:
    usable = np.isfinite(python) & (python != 0)
    factor = float(np.median(java[usable] / python[usable])) if usable.any() else 0.0
    if not factor or np.isclose(factor, 1) or not _same(java, python * factor):
        return None
    if not (_varied(python) or np.isclose([factor, 1 / factor], 255).any()):
        return None
    return other_factor(factor)


def _permuted(java: Array, python: Array) -> Mistake | None:
    """The same slices along one axis, in another order."""
    channels = [axis for axis, size in enumerate(java.shape) if size in (3, 4) and java.ndim > 2]
    for axis in [*(axis for axis in channels if axis or java.ndim == 3), *range(java.ndim)[-1:]]:
        ours, theirs = _slices(java, axis), _slices(python, axis)
        weights = np.random.default_rng(0).random(ours.shape[1])  # to fingerprint each slice
        our_rank, their_rank = (np.argsort(np.nan_to_num(x) @ weights) for x in (ours, theirs))
        order = their_rank[np.argsort(our_rank)]
        if not _same(ours, theirs[order]) or _is_shifted(java, python):
            continue
        listed = f"{order[:32].tolist()}{'...' * (len(order) > 32)}"
        if axis in channels:
            detail = f"along axis {axis}, Java's channels are Python's {listed}"
            return swapped_channels(detail)
        if len(np.unique(python)) > 2:  # flags can be put in order by chance
            detail = f"Java's columns are Python's {listed}"
            return Mistake("reordered columns", detail, "Order the features as in training.")
    return None


def _transposed(java: Array, python: Array) -> Mistake | None:
    """Also where the shapes agree, and the data was poured into one of them in another order."""
    for side, moved, source in both_ways(java, python):
        if moved.size != source.size or source.ndim > _MAX_RANK_TO_PERMUTE or not _varied(source):
            continue
        for axes in itertools.permutations(range(source.ndim)):
            candidate = source.transpose(axes)
            long_axes = [axis for axis in axes if source.shape[axis] > 1]
            reshapes = candidate.shape == moved.shape != source.shape
            moves = reshapes or long_axes != sorted(long_axes)
            if moves and _same(moved.reshape(candidate.shape), candidate):
                detail = f"{side}'s elements lie as the other's do when transposed by {axes}"
                return transposed_axes(detail)
    return None


def _mean_and_scale(java: Array, python: Array) -> Mistake | None:
    """Java's is (Python's - mean) / std, with one pair in all, or one for each channel."""
    is_table = java.ndim == 2
    axes = [axis for axis, size in enumerate(java.shape) if 1 < size <= 4 or (is_table and axis)]
    for axis in [None, *axes]:
        ours, theirs = _slices(java, axis), _slices(python, axis)
        if not all(map(_varied, (*theirs, *ours))):
            continue
        centred = theirs - theirs.mean(axis=1, keepdims=True)
        slope = ((centred * ours).sum(axis=1) / (centred**2).sum(axis=1))[:, None]
        offset = (ours - slope * theirs).mean(axis=1, keepdims=True)
        if _same(ours, slope * theirs + offset):
            return mean_and_scale(slope, offset, "" if axis is None else f" along axis {axis}")
    return None


def _other_length(java: Array, python: Array) -> Mistake | None:
    if java.ndim != python.ndim:
        return None
    sizes = np.minimum(java.shape, python.shape)
    heads, tails = tuple(slice(n) for n in sizes), tuple(slice(-n, None) for n in sizes)
    for end, common in (("end", heads), ("start", tails)):
        if _same(java[common], python[common]):
            shapes = f"Java's shape is {java.shape} and Python's {python.shape}"
            return _padding(f"{shapes}; they part only at the {end}")
    return None


def _other_padding(java: Array, python: Array) -> Mistake | None:
    """Equal shapes, but padded with another value, from another place, or on the other side."""
    if java.ndim == 0:
        return None
    if _is_shifted(java, python):
        return _padding("one side pads on the left and the other on the right")
    ours, theirs = (each.reshape(-1, java.shape[-1]) for each in (java, python))
    differs = ~near(ours, theirs)
    parted = np.logical_or.accumulate(differs, axis=1)
    if parted[:, :2].any() or differs.sum() < 2:
        return None
    for side, rows in (("Java", ours), ("Python", theirs)):
        if len(filler := np.unique(rows[parted])) == 1:
            return _padding(f"the rows start alike, and {side} then fills them with {filler[0]:g}")
    return None


def _is_shifted(java: Array, python: Array) -> bool:
    ours, theirs = (each.reshape(-1, java.shape[-1]) for each in (java, python))
    for left, right in ((ours, theirs), (theirs, ours)):
        row = int((left != right).any(axis=1).argmax())
        filler = left[row, 0]
        filled = np.logical_and.accumulate(left == filler, axis=1).sum(axis=1, keepdims=True)
        places = (np.arange(left.shape[1]) + filled) % left.shape[1]
        rolled = np.take_along_axis(left, places, axis=1)
        if (filled.max() > 1 or filler == 0) and np.array_equal(rolled, right):
            return True
    return False


def _padding(detail: str) -> Mistake:
    hint = "Give both sides the same length, padding value and padding side."
    return Mistake("padding or truncation", detail, hint)
