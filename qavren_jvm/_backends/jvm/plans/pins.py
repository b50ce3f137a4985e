"""Pinned outputs: memory that the engine writes into, so that no result has to be read."""

import weakref
from collections.abc import Mapping

import numpy as np

from qavren_jvm._backends.jvm.plans.calls import PinnedCall, Target
from qavren_jvm._backends.jvm.plans.value_map import ValueMap
from qavren_jvm._model import Array

COPY_UP_TO_BYTES = 32 << 10
PIN_UP_TO_BYTES = 2 << 20
SHARED_SETS = 2
"""One being written, while the caller still holds the previous result."""


class CopiedPins:
    """For small outputs: the caller gets copies."""

    def __init__(self, target: Target, inputs: ValueMap, examples: Mapping[str, Array]) -> None:
        self._pins = [(name, np.empty_like(example)) for name, example in examples.items()]
        self._call = PinnedCall(target, inputs, dict(self._pins))
        self._run = self._call.run

    def run(self) -> dict[str, Array] | None:
        self._run()
        results = {}
        for name, pin in self._pins:  # before Python 3.12, a comprehension costs a call
            results[name] = pin.copy()
        return results


class SharedPins:
    """For larger outputs: the caller gets the memory itself, which is reused once it is dropped."""

    def __init__(self, target: Target, inputs: ValueMap, examples: Mapping[str, Array]) -> None:
        self._sets = [_PinSet(target, inputs, examples) for _ in range(SHARED_SETS)]

    def run(self) -> dict[str, Array] | None:
        """None, and no run, while the caller holds results from every set."""
        for each in self._sets:
            for result in each.results:
                if result() is not None:
                    break
            else:
                each.call.run()
                results = each.arrays()
                each.results = list(map(weakref.ref, results.values()))
                return results
        return None


class _PinSet:
    def __init__(self, target: Target, inputs: ValueMap, examples: Mapping[str, Array]) -> None:
        # The memory is a bytearray so that a slice of a result refers to that result. Over an
        # array, NumPy would skip it, and the result would seem dropped while it is in use.
        self._layouts = [
            (name, example.shape, example.dtype, bytearray(example.nbytes))
            for name, example in examples.items()
        ]
        self.call = PinnedCall(target, inputs, self.arrays())
        self.results: list[weakref.ref[Array]] = []

    def arrays(self) -> dict[str, Array]:
        return {name: np.ndarray(shape, dtype, data) for name, shape, dtype, data in self._layouts}
