"""The source of cases when the caller gives no inputs."""

from functools import cached_property

from qavren_jvm._model import ModelSource, read_model
from qavren_jvm.parity.inputs.clues import Clues
from qavren_jvm.parity.inputs.generation import Recipe, generate
from qavren_jvm.parity.measuring import Advance, Meter
from qavren_jvm.parity.tally import Tally


class GeneratedCases:
    def __init__(self, model: ModelSource, recipe: Recipe) -> None:
        self._model, self._recipe = model, recipe
        self.notes: list[str] = []

    def measure(self, meter: Meter, advance: Advance) -> Tally:
        return meter.measure(generate(meter.signature, self._clues, self._recipe), advance)

    @cached_property
    def _clues(self) -> Clues:
        return Clues(read_model(self._model))
