"""A model's own noise: how far its outputs move when each weight moves by one bit."""

import logging
import math
import re
import tempfile
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cache, cached_property
from pathlib import Path

import numpy as np

from qavren_jvm._model import ModelProto, ModelSource, NodeProto, read_model
from qavren_jvm._model.graph import all_nodes
from qavren_jvm._report import Failure
from qavren_jvm.parity.diagnosis.weights import Weights
from qavren_jvm.parity.inputs.case import Case, Origin
from qavren_jvm.parity.metrics import Deviation, compare_outputs
from qavren_jvm.parity.sides import Runner, Side
from qavren_jvm.parity.sides.side import Outcome
from qavren_jvm.parity.symptoms import Example

_log = logging.getLogger(__name__)

# A difference is within the noise if no figure of it is over this many times the noise's. Noise
# that is large already is the worst of many draws, and gets less room.
_MARGIN, _QUANTISED_MARGIN = 5, 2
LARGE = 1e-4
"""The relative noise from which a fault that matters could hide in it."""
SWAMPING = 0.5
"""The relative noise, or error, from which an output proves nothing."""
_DRAWS = 3
_QUANTISED_DRAWS = 12  # such noise is all or nothing: a value crosses a step, or none does
_QUANTISES = re.compile("Quant|^QLinear|^QAtt|^QGemm|Integer|NBits").search
_SMALL_SCALE = 0.1
# These compute a probability as a difference from one, so even a tiny one rounds as one does.
_ROUNDS_AS_ONE = re.compile("Sigmoid|.*Classifier").fullmatch
_PASSES_ON = {
    "Cast",
    "Flatten",
    "Identity",
    "Reshape",
    "Squeeze",
    "Transpose",
    "Unsqueeze",
    "ZipMap",
}
_ROUNDING_OF_ONE = 2.0**-23


def is_swamping(noise: float, error: float) -> bool:
    """Whether the noise is as large as the output, or excuses an error that is."""
    return noise >= SWAMPING or min(_MARGIN * noise, error) >= SWAMPING


class Noise:
    """Measured on one side, and only as far as is needed."""

    def __init__(self, runner: Runner, side: Side, ordinary: Sequence[Case], seed: int) -> None:
        self.runner, self._side, self._ordinary = runner, side, ordinary
        self.is_measured = False
        self._random = np.random.default_rng(seed)
        self._worst: defaultdict[str, dict[Case, Deviation]] = defaultdict(dict)

    @cached_property
    def model(self) -> ModelProto | None:
        """None for a file whose weights cannot be read, as in the .ort format."""
        return read_model(ModelSource.of(self._side.model))

    def measure(self, failing: Mapping[str, Sequence[Example]]) -> None:
        """Draw until the noise covers every example of these outputs, or enough draws have not."""
        if not self.model:
            return
        self.is_measured = True
        cases = [each.case for examples in failing.values() for each in examples]
        unmoved = cache(lambda case: self.runner.run([self._side], case)[0])
        with tempfile.TemporaryDirectory(prefix="qavren-") as folder:
            weights = Weights(self.model, ModelSource.of(self._side.model), Path(folder))
            for _ in range(_QUANTISED_DRAWS if self._is_quantised else _DRAWS):
                twin = replace(weights.move(self._side, self._random), name="its twin")
                for case in dict.fromkeys([*cases, *self._ordinary]):
                    (moved,) = self.runner.run([twin], weights.move_feed(case, self._random))
                    self._note(case, moved, unmoved(case))
                if not any(self.beyond(output, examples) for output, examples in failing.items()):
                    break
            self.runner.release(twin)

    def level(self, output: str) -> float:
        """The relative noise of an output in ordinary cases."""
        return max((noise.relative for noise in self._typical(output)), default=0.0)

    def in_case(self, output: str, case: Case) -> Deviation:
        """A case that has not moved yet may do so at the next draw, so the others count for it."""
        seen = [self._worst[output].get(case, Deviation()), *self._typical(output)]
        return Deviation(*(max(figures) for figures in zip(*seen, strict=True)))

    def allowance(self, output: str, case: Case) -> Deviation:
        noise = self.in_case(output, case)
        margin = _QUANTISED_MARGIN if self._is_quantised and noise.relative >= LARGE else _MARGIN
        return Deviation(*(margin * figure for figure in noise))

    def beyond(self, output: str, examples: Sequence[Example]) -> list[Example]:
        return [each for each in examples if not self.covers(output, each.case, each.deviation)]

    def covers(self, output: str, case: Case, deviation: Deviation) -> bool:
        if self.is_rounding_of_one(output, deviation):
            return True
        if deviation.far_beyond > self.most_far_beyond(output, case):
            return False
        allowed = self.allowance(output, case)
        figures = ("relative", "peak", "tolerance_ratio")
        return all(getattr(deviation, name) <= getattr(allowed, name) for name in figures)

    def most_far_beyond(self, output: str, case: Case) -> float:
        """One unstable row makes all the figures of the noise large, but it moves no other row."""
        own = None if self._is_quantised else self._worst[output].get(case)
        return _MARGIN * max(own.beyond, 1) if own else math.inf

    def rounding_of_one(self, output: str) -> float:
        """How far any element may move, whatever the noise."""
        return _MARGIN * _ROUNDING_OF_ONE if self._is_probability(output) else 0.0

    def is_rounding_of_one(self, output: str, deviation: Deviation) -> bool:
        return deviation.absolute <= _MARGIN * _ROUNDING_OF_ONE and self._is_probability(output)

    @cached_property
    def _is_quantised(self) -> bool:
        nodes = all_nodes(self.model) if self.model else ()
        return any(_QUANTISES(node.op_type) for node in nodes)

    @cached_property
    def _producers(self) -> dict[str, NodeProto]:
        nodes = self.model.graph.node if self.model else ()
        return {name: node for node in nodes for name in node.output}

    def _is_probability(self, output: str) -> bool:
        while (node := self._producers.get(output)) and node.op_type in _PASSES_ON:
            output = node.input[0]
        return node is not None and bool(_ROUNDS_AS_ONE(node.op_type))

    def _typical(self, output: str) -> list[Deviation]:
        """Without edge cases, and without those near zero, whose relative noise says little."""
        moved = [
            noise
            for case, noise in self._worst[output].items()
            if case.origin is not Origin.EDGE and noise.peak
        ]
        scales = [noise.absolute / noise.peak for noise in moved]
        smallest = _SMALL_SCALE * max(scales, default=0)
        return [noise for noise, scale in zip(moved, scales, strict=True) if scale >= smallest]

    def _note(self, case: Case, moved: Outcome, original: Outcome) -> None:
        if isinstance(moved, Failure) or isinstance(original, Failure):
            _log.debug("No noise could be measured in %s: %s", case.name, moved)
            return
        for output, difference in compare_outputs(moved, original).items():
            if math.isfinite((noise := Deviation.of(difference)).relative):
                known = self._worst[output].get(case, noise)
                self._worst[output][case] = Deviation(*map(max, known, noise))
