"""The runs of one side, cut into rows so that batch sizes and padding do not matter."""

import hashlib
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from qavren_jvm._model import Array, Signature, is_float
from qavren_jvm._model.masks import is_mask


@dataclass(frozen=True, eq=False)
class Batch:
    """What one run was fed."""

    name: str
    inputs: dict[str, Array]
    outputs: Mapping[str, Any] = field(default_factory=dict)
    """Empty unless they were recorded."""
    process: str = ""
    tag: str | None = None

    def __str__(self) -> str:
        return f"{self.name} for {self.tag}" if self.tag else self.name


@dataclass(frozen=True, eq=False)
class Row:
    batch: Batch
    index: int | None
    """None if the run has no axis for rows, and so is one row as a whole."""
    size: int = 1
    """The number of rows in the batch."""

    def __str__(self) -> str:
        return f"row {self.index} of {self.batch}" if self.size > 1 else str(self.batch)

    @cached_property
    def padded(self) -> dict[str, Array]:
        """Its inputs as a batch of one. An input with no rows, such as a rate, is in every row."""
        return {name: self._cut(value) for name, value in self.batch.inputs.items()}

    @cached_property
    def inputs(self) -> dict[str, Array]:
        """The same, without the positions that an attention mask rules out."""
        return {name: self._unpadded(value) for name, value in self.padded.items()}

    @cached_property
    def content(self) -> bytes:
        return self.digest(floats=True)

    def digest(self, floats: bool) -> bytes:
        """Of its names, types, shapes and values, with or without the values of floats."""
        digest = hashlib.sha256()
        for name, value in sorted(self.inputs.items()):
            digest.update(ascii((name, value.dtype.str, value.shape)).encode())
            if value.dtype == object:
                digest.update(ascii(value.tolist()).encode())
            elif floats or not is_float(value.dtype):
                digest.update(value.tobytes())
        return digest.digest()

    def part_of(self, outputs: Mapping[str, Any]) -> dict[str, Any]:
        """This row's share of its batch's outputs."""
        return {name: self._unpadded(self._cut(value)) for name, value in outputs.items()}

    def _cut(self, value: Any) -> Any:
        if self.index is None or _length(value) != self.size:
            return value
        return value[self.index : self.index + 1]

    def _unpadded(self, value: Any) -> Any:
        length, attended = self._attended
        has_positions = isinstance(value, np.ndarray) and value.shape[:2] == (1, length)
        return value[:, attended] if has_positions else value

    @cached_property
    def _attended(self) -> tuple[int, slice]:
        for name, mask in self.padded.items():
            if is_mask(name) and mask.ndim == 2 and len(mask) == 1 and mask.dtype != object:
                ones = np.flatnonzero(mask[0] == 1)
                if len(ones) and np.count_nonzero(mask) == len(ones):
                    return mask.shape[1], slice(ones[0], ones[-1] + 1)
        return -1, slice(None)


def batch_inputs(signature: Signature, recorded: Iterable[Batch]) -> list[str]:
    """The inputs whose first axis counts rows. None if the outputs show that it does not."""
    first_axes = {name: info.shape[0] for name, info in signature.inputs.items() if info.shape}
    free = [name for name, size in first_axes.items() if not isinstance(size, int)]
    for batch in recorded:
        sizes = {_length(batch.inputs.get(name)) for name in free}
        if len(sizes | set(map(_length, batch.outputs.values()))) > 1:
            return []
    return free


def rows_of(batch: Batch, batched: Sequence[str]) -> list[Row]:
    sizes = {_length(batch.inputs.get(name)) for name in batched}
    size = sizes.pop() if len(sizes) == 1 else None
    return [Row(batch, index, size) for index in range(size)] if size else [Row(batch, None)]


def _length(value: Any) -> int | None:
    has_axis = isinstance(value, list) or (isinstance(value, np.ndarray) and value.ndim > 0)
    return len(value) if has_axis else None
