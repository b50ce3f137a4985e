"""Runs whose outputs go into memory that was chosen beforehand: one call into Java, and no more."""

import weakref
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import jpype
import numpy as np

from qavren_jvm.dtypes import Array
from qavren_jvm.jvm.arguments import ValueMap
from qavren_jvm.jvm.ort import Ort
from qavren_jvm.signature import Signature

COPY_UP_TO_BYTES = 32 << 10
PIN_UP_TO_BYTES = 2 << 20
LOAN_SETS = 2
"""One being written, while the caller still holds the previous result."""


@dataclass(frozen=True)
class Target:
    """The Java session that is called, with the run options that the exit can terminate."""

    ort: Ort
    session: Any
    signature: Signature
    ordinary: Any
    quiet: Any


class PinnedCall:
    """`session.run` with all its arguments bound inside Java, so that JPype converts nothing."""

    def __init__(self, target: Target, inputs: ValueMap, outputs: Mapping[str, Array]) -> None:
        self._inputs, self._outputs = inputs, ValueMap(target.ort)
        for name, array in outputs.items():
            self._outputs.hold(target.signature.outputs[name], array)
        java = jpype.JClass
        maps, runnable = java("java.util.Map"), java("java.lang.Runnable")
        method = target.session.getClass().getMethod(
            "run", maps, java("java.util.Set"), maps, target.ort["OrtSession$RunOptions"]
        )
        handles = java("java.lang.invoke.MethodHandles")
        nothing = java("java.util.Collections").emptySet()
        arguments = [target.session, inputs.java, nothing, self._outputs.java, target.quiet]
        bound = handles.insertArguments(handles.publicLookup().unreflect(method), 0, arguments)
        proxy = java("java.lang.invoke.MethodHandleProxies").asInterfaceInstance(runnable, bound)
        self.run: Callable[[], None] = jpype.JObject(proxy, runnable).run
        """Valid only while this object lives."""


class CopiedPins:
    """For small outputs: the caller gets copies."""

    def __init__(self, target: Target, inputs: ValueMap, examples: Mapping[str, Array]) -> None:
        self._pins = [(name, np.empty_like(example)) for name, example in examples.items()]
        self._call = PinnedCall(target, inputs, dict(self._pins))

    def run(self) -> dict[str, Array] | None:
        self._call.run()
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
