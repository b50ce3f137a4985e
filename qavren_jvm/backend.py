"""The protocol between `OrtSession` and the runtimes behind it."""

from collections.abc import Callable, Mapping
from typing import Any, Literal, Protocol, TypeAlias

from qavren_jvm.dtypes import Array
from qavren_jvm.gate import Gate
from qavren_jvm.providers import Negotiation
from qavren_jvm.run_options import RunOptions
from qavren_jvm.signature import ModelMetadata, Signature

BackendName: TypeAlias = Literal["jvm", "jvm-plain", "native"]
Feed: TypeAlias = Mapping[str, Any]
Run: TypeAlias = Callable[[Feed, tuple[str, ...] | None, Any], dict[str, Any]]


class Control(Protocol):
    """A runtime's own run options, for one run."""

    def terminate(self) -> None: ...

    def close(self) -> None: ...


class Backend(Protocol):
    """One loaded model. Callers reach every method through `gate`."""

    gate: Gate
    signature: Signature
    metadata: ModelMetadata
    providers: Negotiation

    def run(self, feed: Feed, outputs: tuple[str, ...] | None, control: Any) -> dict[str, Any]:
        """Check the feed and run. `control` is None, or came from `control()`."""

    def control(self, options: RunOptions) -> Control: ...

    def pin(
        self, inputs: Mapping[str, Array], outputs: Mapping[str, Array], trusted: bool
    ) -> Callable[[], bool] | None:
        """A run on the arrays' own memory, which tells if it succeeded. None if there is none.

        A graph that is not `trusted` may leave an output unwritten, which must count as failure.
        """

    def end_profiling(self) -> str: ...


class Runtime(Protocol):
    """One copy of ONNX Runtime."""

    version: str

    def available_providers(self) -> list[str]: ...
