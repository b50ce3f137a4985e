"""What all runs with the same input and output names have in common."""

from collections.abc import Sequence

from qavren_jvm._backends.jvm.plans.calls import WARM_AFTER_RUNS, Call, cells
from qavren_jvm._backends.jvm.target import Target
from qavren_jvm._model import Signature, ValueInfo
from qavren_jvm.errors import UnsupportedError


class Route:
    def __init__(
        self, target: Target, inputs: Sequence[str], asked: tuple[str, ...] | None
    ) -> None:
        self.target, self.inputs, self.asked = target, inputs, asked
        self.outputs = target.signature.select(asked)
        require_runnable(target.signature, inputs, self.outputs)
        self.input_cells = cells(len(inputs))
        self.unpinned_runs = 0
        self.shapes_follow_layout = True
        """Until a run shows that the outputs' shapes depend on the inputs' values."""
        self._calls: dict[tuple[str, ...], Call] = {}

    @property
    def is_ready_for_pins(self) -> bool:
        return self.unpinned_runs >= WARM_AFTER_RUNS and self.shapes_follow_layout

    def call(self, pinned: tuple[str, ...]) -> Call:
        if pinned not in self._calls:
            free = [info.name for info in self.outputs if info.name not in pinned]
            self._calls[pinned] = Call(self.target, self.inputs, self.input_cells, pinned, free)
        return self._calls[pinned]


def require_runnable(signature: Signature, inputs: Sequence[str], outputs: list[ValueInfo]) -> None:
    if optional := [info.name for info in outputs if info.optional]:
        raise UnsupportedError(
            f"The outputs {optional} are optional, and an empty one crashes ONNX Runtime Java.",
            hint="Leave them out of `outputs=`, or unwrap them with OptionalGetElement.",
        )
    if signature.inputs and not inputs:
        raise UnsupportedError(
            "ONNX Runtime Java refuses a run in which every input is left out.",
            hint="Feed one of the optional inputs, or use backend='native'.",
        )
