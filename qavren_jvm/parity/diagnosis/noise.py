"""A model's own noise: how far its outputs move when each weight moves by one bit."""

import logging
import math
import re
import tempfile
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path

import numpy as np

from qavren_jvm._model import ModelProto, ModelSource, read_model
from qavren_jvm._model.graph import all_nodes
from qavren_jvm._report import Failure
from qavren_jvm.parity.diagnosis.weights import Weights
from qavren_jvm.parity.inputs.case import Case, Origin
from qavren_jvm.parity.metrics import Deviation, compare_outputs
from qavren_jvm.parity.sides import Runner, Side
from qavren_jvm.parity.symptoms import Example

_log = logging.getLogger(__name__)

MARGIN = 5
"""A difference is within the noise if no figure of it is over this many times the noise's."""
LARGE = 1e-4
"""The relative noise from which a fault that matters could hide in it."""
_SWAMPING = 0.5
_DRAWS = 3
_QUANTISED_DRAWS = 12  # such noise is all or nothing: a value crosses a step, or none does
_QUANTISES = re.compile("Quant|^QLinear|^QAtt|^QGemm|Integer|NBits").search
_SMALL_SCALE = 0.1


def is_swamping(noise: float, error: float) -> bool:
    """Whether the noise is as large as the output, or excuses an error that is."""
    return noise >= _SWAMPING or min(MARGIN * noise, error) >= _SWAMPING


class Noise:
    """Measured on one side, and only as far as is needed."""

    def __init__(self, runner: Runner, side: Side, ordinary: Sequence[Case], seed: int) -> None:
        self.runner, self._side, self._ordinary = runner, side, ordinary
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
        cases = [each.case for examples in failing.values() for each in examples]
        is_quantised = any(_QUANTISES(node.op_type) for node in all_nodes(self.model))
        with tempfile.TemporaryDirectory(prefix="qavren-") as folder:
            weights = Weights(self.model, ModelSource.of(self._side.model), Path(folder))
            for _ in range(_QUANTISED_DRAWS if is_quantised else _DRAWS):
                twin = replace(weights.move(self._side, self._random), name="its twin")
                for case in dict.fromkeys([*cases, *self._ordinary]):
                    self._draw(twin, case)
                if not any(self.beyond(output, examples) for output, examples in failing.items()):
                    break
            self.runner.release(twin)

    def level(self, output: str) -> float | None:
        """The relative noise of an output, if it was measured."""
        worst = self._worst[output]
        return max(
            (noise.relative for noise in self._typical(output) or worst.values()), default=None
        )

    def beyond(self, output: str, examples: Sequence[Example]) -> list[Example]:
        return [each for each in examples if not self.covers(output, each.case, each.deviation)]

    def covers(self, output: str, case: Case, deviation: Deviation) -> bool:
        allowed = self.allowance(output, case)
        figures = ("relative", "peak", "tolerance_ratio")
        return all(getattr(deviation, name) <= getattr(allowed, name) for name in figures)

    def allowance(self, output: str, case: Case) -> Deviation:
        """A case that has not moved yet may do so at the next draw, so the others count for it."""
        seen = [self._worst[output].get(case, Deviation()), *self._typical(output)]
        return Deviation(*(MARGIN * max(figures) for figures in zip(*seen, strict=True)))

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

    def _draw(self, twin: Side, case: Case) -> None:
        moved, original = self.runner.run([twin, self._side], case)
        if isinstance(moved, Failure) or isinstance(original, Failure):
            _log.debug("No noise could be measured in %s: %s", case.name, moved)
            return
        for output, difference in compare_outputs(moved, original).items():
            if math.isfinite((noise := Deviation.of(difference)).relative):
                known = self._worst[output].get(case, noise)
                self._worst[output][case] = Deviation(*map(max, known, noise))
