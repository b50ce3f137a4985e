"""Memory that is set aside for the outputs of a plan, which spares reading them."""

import weakref
from collections.abc import Mapping

import numpy as np

from qavren_jvm.dtypes import Array
from qavren_jvm.jvm.arguments import ValueMap
from qavren_jvm.jvm.calls import PinnedCall, Target

COPY_UP_TO_BYTES = 32 << 10
PIN_UP_TO_BYTES = 2 << 20
LOAN_SETS = 2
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


class LoanedPins:
    """For larger outputs: the caller gets the memory itself, which is reused once it is dropped."""

    def __init__(self, target: Target, inputs: ValueMap, examples: Mapping[str, Array]) -> None:
        self._sets = [_LoanSet(target, inputs, examples) for _ in range(LOAN_SETS)]

    def run(self) -> dict[str, Array] | None:
        """None, and no run, while the caller holds results from every set."""
        for each in self._sets:
            for loan in each.loans:
                if loan() is not None:
                    break
            else:
                each.call.run()
                results = each.arrays()
                each.loans = list(map(weakref.ref, results.values()))
                return results
        return None


class _LoanSet:
    def __init__(self, target: Target, inputs: ValueMap, examples: Mapping[str, Array]) -> None:
        # Over memory that is no array, NumPy makes each view hold the array that it was taken
        # from. So a result is alive for as long as anything views it.
        self._layouts = [
            (name, example.shape, example.dtype, bytearray(example.nbytes))
            for name, example in examples.items()
        ]
        self.call = PinnedCall(target, inputs, self.arrays())
        self.loans: list[weakref.ref[Array]] = []

    def arrays(self) -> dict[str, Array]:
        return {
            name: np.ndarray(shape, dtype, memory) for name, shape, dtype, memory in self._layouts
        }
