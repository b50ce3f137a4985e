"""Cuts the converted rows of a table into feeds."""

import math
from collections.abc import Iterator

import numpy as np

from qavren_jvm._model import Array, Signature, ValueInfo, is_float
from qavren_jvm.errors import InputError
from qavren_jvm.parity.inputs.case import Batching, Case
from qavren_jvm.parity.inputs.tables.columns import Converted

_FLOATS_PER_RUN = 1 << 18
_OTHERS_PER_RUN = 1 << 16  # a token becomes hundreds of floats inside the model


class Batcher:
    """Raises `InputError` for a model that no table can feed."""

    def __init__(self, signature: Signature, batch_size: int | None) -> None:
        self._inputs = signature.inputs
        for name, info in signature.inputs.items():
            if info.value_type.kind != "tensor" or not info.shape:
                raise InputError(f"Input {name!r} is a {info}, which has no axis for rows.")
        first_sizes = (info.shape[0] for info in signature.inputs.values())
        self._fixed_size = next((size or 1 for size in first_sizes if isinstance(size, int)), None)
        self._batch_size = self._fixed_size or batch_size
        are_floats = all(is_float(info.dtype) for info in signature.inputs.values())
        self._elements_per_run = _FLOATS_PER_RUN if are_floats else _OTHERS_PER_RUN
        chosen = Batching.CHOSEN if batch_size else Batching.FREE
        self.batching = Batching.FIXED if self._fixed_size else chosen

    def cases(
        self, converted: dict[str, list[Converted]], usable: Array, position: int, source: str
    ) -> Iterator[tuple[Case, Array]]:
        """Rows whose lists have the same lengths run together."""
        parts = [part for each in converted.values() for part in each]
        groups = np.zeros(len(usable), np.intp)
        if varying := [part.counts for part in parts if np.ptp(part.counts)]:
            groups = np.unique(np.stack(varying, axis=1), axis=0, return_inverse=True)[1].ravel()
        for group in np.unique(groups[usable]):
            members = np.flatnonzero(usable & (groups == group))
            width = sum(int(part.counts[members[0]]) for part in parts)
            size = self._batch_size or max(1, self._elements_per_run // max(width, 1))
            for start in range(0, len(members), size):
                picked = members[start : start + size]
                fed = np.resize(picked, self._fixed_size or len(picked))
                inputs = self._inputs.items()
                feed = {name: _tensor(info, converted[name], fed) for name, info in inputs}
                yield Case(f"the batch from row {position + picked[0]}{source}", feed), picked


def fills(info: ValueInfo, counts: Array) -> Array:
    """Which rows have as many values as the input needs, with at most one size left free."""
    fixed = math.prod(size for size in info.shape[1:] if isinstance(size, int))
    free = sum(not isinstance(size, int) for size in info.shape[1:])
    if free > 1:
        raise InputError(
            f"Input {info.name!r} is a {info}, whose sizes a row's values cannot tell.",
            hint="Pin all but one in free_dimension_overrides.",
        )
    fits: Array = counts % max(fixed, 1) == 0 if free else counts == fixed
    return fits


def _tensor(info: ValueInfo, parts: list[Converted], rows: Array) -> Array:
    blocks = [part.block(rows) for part in parts]
    shape = [size if isinstance(size, int) else -1 for size in info.shape[1:]]
    return np.concatenate(blocks, axis=1).reshape(len(rows), *shape)
