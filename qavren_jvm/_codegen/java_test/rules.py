"""What the test allows each output: a tolerance, the user's gates, and the model's noise."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from qavren_jvm._codegen.java_test.fixtures import tensors_in
from qavren_jvm._model import Array, Signature, ValueInfo, is_float
from qavren_jvm._report import WARNING, Cause, Finding
from qavren_jvm._report.java_test import NoiseSwampsTest, TestAllowsLargeNoise
from qavren_jvm.errors import OptionsError
from qavren_jvm.parity.diagnosis.noise import LARGE, Noise, is_swamping
from qavren_jvm.parity.inputs.case import Case
from qavren_jvm.parity.metrics import Deviation, Tolerance
from qavren_jvm.parity.metrics.tensors import Place, Tensors
from qavren_jvm.parity.metrics.tolerance import tolerance_for
from qavren_jvm.parity.spec import Spec
from qavren_jvm.parity.symptoms import Example

_LARGEST_EXCUSED = 0.5  # a relative error from which `parity` no longer says pass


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


def check_choices(spec: Spec, signature: Signature) -> None:
    named = {*spec.tolerances, *spec.min_cosine, *spec.max_flip_rate}
    if unknown := named - {"*", *signature.outputs}:
        raise OptionsError(
            f"Tolerances or gates are given for {sorted(unknown)}, but the model's outputs are "
            f"{list(signature.outputs)}."
        )
    if not all(-1 <= each <= 1 for each in spec.min_cosine.values()):
        raise OptionsError("--min-cosine takes a number from -1 to 1.")
    if not all(0 <= each <= 1 for each in spec.max_flip_rate.values()):
        raise OptionsError("--max-flip-rate takes a number from 0 to 1.")


def rule_for(info: ValueInfo, values: Sequence[Any], spec: Spec) -> Rule:
    """`values` are what Python gave for this output."""
    name, has_floats = info.name, is_float(info.dtype)
    tensors = [tensor for value in values for tensor in tensors_in(value)]
    with_rows = [each for each in tensors if has_floats and each.shape[-1:] > (1,)]
    can_flip = bool(with_rows) or not has_floats
    holds_classes = not has_floats or any(_holds_scores(name, each) for each in with_rows)
    min_cosine = _gate(spec.min_cosine, name, "--min-cosine", bool(with_rows), bool(with_rows))
    max_flip_rate = _gate(spec.max_flip_rate, name, "--max-flip-rate", can_flip, holds_classes)
    is_gated = (min_cosine, max_flip_rate) != (None, None) and len(with_rows) == len(tensors)
    tolerance = tolerance_for(name, spec.tolerances)
    needs_noise = has_floats and not (tolerance.is_stated or is_gated)
    atol, rtol = tolerance.bounds(info.dtype)
    return Rule(name, atol, rtol, tolerance.is_stated, min_cosine, max_flip_rate, needs_noise)


def _gate(
    gates: Mapping[str, float], output: str, flag: str, can_apply: bool, applies_unnamed: bool
) -> float | None:
    if output in gates and not can_apply:
        raise OptionsError(
            f"{flag} cannot judge {output!r}, which has no rows of several floats.",
            hint="Leave it out for this output.",
        )
    return gates.get(output, gates.get("*") if applies_unnamed else None)


def _holds_scores(output: str, tensor: Array) -> bool:
    return Tensors(tensor, tensor, Tolerance(), Place(output, "")).holds_scores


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
        relative = _LARGEST_EXCUSED if is_swamping(level, allowed.relative) else allowed.relative
        far_beyond = self._noise.most_far_beyond(output, case)
        return Allowance(relative, allowed.peak, allowed.tolerance_ratio, far_beyond, rounding)

    def findings(self) -> Iterator[Finding]:
        for output in self._outputs:
            if (level := self._noise.level(output)) >= LARGE:
                problem = NoiseSwampsTest if is_swamping(level, 0) else TestAllowsLargeNoise
                yield Finding(WARNING, Cause.MODEL, problem(output, level), output=output)
