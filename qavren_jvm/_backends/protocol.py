"""The protocol between `OrtSession` and the runtimes behind it."""

from collections.abc import Callable, Mapping
from typing import Any, Literal, Protocol, TypeAlias

from qavren_jvm._backends.gate import Gate
from qavren_jvm._model import Array, Feed, ModelMetadata, Signature
from qavren_jvm._options import Negotiation, RunOptions

BackendName: TypeAlias = Literal["jvm", "jvm-plain", "native"]


class Control(Protocol):
    """A runtime's own run options, for one run."""

    def terminate(self) -> None: ...

    def close(self) -> None: ...


class Backend(Protocol):
    """One loaded model. Callers reach every method through `gate`."""

    name: BackendName
    gate: Gate
    signature: Signature
    metadata: ModelMetadata
    providers: Negotiation

    @property
    def java(self) -> Any:
        """The `ai.onnxruntime.OrtSession`, if there is one. Asking for it may load it."""

    def run(self, feed: Feed, outputs: tuple[str, ...] | None, control: Any) -> dict[str, Any]:
        """Check the feed and run. `control` is None, or came from `control()`."""

    def control(self, options: RunOptions) -> Control: ...

    def pin(
        self, inputs: Mapping[str, Array], outputs: Mapping[str, Array], trusted: bool
    ) -> Callable[[], bool] | None:
        """A function that runs straight into `outputs` and tells if it succeeded, or None.

        A graph that is not `trusted` may leave an output unwritten, which must count as failure.
        """

    def end_profiling(self) -> str: ...
