"""What the test allows each output: a tolerance, the user's gates, and the model's noise."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from qavren_jvm._codegen.java_test.fixtures import tensors_in
from qavren_jvm._model import ValueInfo, is_float
from qavren_jvm._report import WARNING, Cause, Finding
from qavren_jvm._report.java_test import NoiseSwampsTest, TestAllowsLargeNoise
from qavren_jvm.parity.diagnosis.noise import LARGE, SWAMPING, Noise, is_swamping
from qavren_jvm.parity.inputs.case import Case
from qavren_jvm.parity.limits import check_gate
from qavren_jvm.parity.metrics import Deviation, Gate
from qavren_jvm.parity.metrics.tensors import Place, Tensors
from qavren_jvm.parity.metrics.tolerance import tolerance_for
from qavren_jvm.parity.spec import Spec
from qavren_jvm.parity.symptoms import Example


@dataclass(frozen=True)
class Rule:
    output: str
    atol: float
    rtol: float
    is_stated: bool
    min_cosine: float | None
    max_flip_rate: float | None
    needs_noise: bool


class Allowance(NamedTuple):
    """For one output in one case. Java's class of this name reads the figures in this order."""

    relative: float = 0.0
    peak: float = 0.0
    tolerance_ratio: float = 0.0
    far_beyond: float = 0.0
    absolute: float = 0.0


def rule_for(info: ValueInfo, values: Sequence[Any], spec: Spec) -> Rule:
    """`values` are what Python gave for this output."""
    name, tolerance = info.name, tolerance_for(info.name, spec.tolerances)
    tensors = (tensor for value in values for tensor in tensors_in(value) if tensor.size)
    gates = [Tensors(each, each, tolerance, Place(name, "")).gate for each in tensors]
    gate = next(filter(None, gates), Gate())
    check_gate(spec, name, gate)
    needs_noise = is_float(info.dtype) and not (tolerance.is_stated or (gates and all(gates)))
    atol, rtol = tolerance.bounds(info.dtype)
    limits = gate.min_cosine, gate.max_flip_rate
    return Rule(name, atol, rtol, tolerance.is_stated, *limits, needs_noise)


class Allowances:
    """The model's noise, measured in every case, since the difference to come is not known yet."""

    def __init__(self, noise: Noise, rules: Sequence[Rule], cases: Sequence[Case]) -> None:
        self._noise = noise
        self._outputs = [rule.output for rule in rules if rule.needs_noise]
        if self._outputs:
            # No noise covers an infinite difference, so all the draws are made.
            worst = Deviation(math.inf, math.inf, math.inf, math.inf)
            examples = tuple(Example(case, worst) for case in cases)
            noise.measure(dict.fromkeys(self._outputs, examples))

    def of(self, output: str, case: Case) -> Allowance:
        if output not in self._outputs:
            return Allowance()
        rounding, level = self._noise.rounding_of_one(output), self._noise.level(output)
        if is_swamping(level, 0):
            return Allowance(absolute=rounding)
        allowed = self._noise.allowance(output, case)
        relative = SWAMPING if is_swamping(level, allowed.relative) else allowed.relative
        far_beyond = self._noise.most_far_beyond(output, case)
        return Allowance(relative, allowed.peak, allowed.tolerance_ratio, far_beyond, rounding)

    def findings(self) -> Iterator[Finding]:
        for output in self._outputs:
            if (level := self._noise.level(output)) >= LARGE:
                problem = NoiseSwampsTest if is_swamping(level, 0) else TestAllowsLargeNoise
                yield Finding(WARNING, Cause.MODEL, problem(output, level), output=output)
