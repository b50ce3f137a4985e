"""Memory for the small inputs or outputs of a run."""

from collections.abc import Mapping

import numpy as np

from qavren_jvm._model import Array

ALIGNMENT = 16
"""NumPy's. Vectorised sums round differently at other alignments, so small inputs get this."""


class Scratch:
    """Only one plan of a lane runs at a time, so all of them use the same bytes."""

    def __init__(self) -> None:
        self._block = np.empty(0, np.uint8)

    def arrays_like(self, examples: Mapping[str, Array]) -> dict[str, Array]:
        """They lie one after the other, and over the arrays of all earlier calls."""
        offsets, end = {}, 0
        for name, example in examples.items():
            offsets[name] = end
            end += example.nbytes + -example.nbytes % ALIGNMENT
        if end > self._block.size:  # earlier arrays keep the old block
            self._block = np.empty(2 * end, np.uint8)
        return {
            name: np.ndarray(example.shape, example.dtype, self._block, offsets[name])
            for name, example in examples.items()
        }
