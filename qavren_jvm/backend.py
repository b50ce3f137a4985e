"""The protocol between `OrtSession` and the runtimes behind it."""

from collections.abc import Callable, Mapping
from typing import Any, Literal, Protocol, TypeAlias

from qavren_jvm.dtypes import Array
from qavren_jvm.errors import OptionsError
from qavren_jvm.gate import Gate
from qavren_jvm.model import ModelSource
from qavren_jvm.options import SessionOptions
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
        self, inputs: Mapping[str, Array], outputs: Mapping[str, Array]
    ) -> Callable[[], bool] | None:
        """A run on the arrays' own memory, which tells if it succeeded. None if there is none."""

    def end_profiling(self) -> str: ...


class Runtime(Protocol):
    """One copy of ONNX Runtime."""

    version: str

    def available_providers(self) -> list[str]: ...


def load(name: BackendName, source: ModelSource, options: SessionOptions) -> Backend:
    if checked_name(name) == "native":
        from qavren_jvm.native.backend import NativeBackend

        return NativeBackend(source, options)
    from qavren_jvm.jvm.backend import load_in_java

    return load_in_java(source, options, plain=name == "jvm-plain")


def ort_version(backend: BackendName = "jvm") -> str:
    """The version of ONNX Runtime behind a backend, which this starts."""
    return _runtime(backend).version


def available_providers(backend: BackendName = "jvm") -> list[str]:
    """The execution providers that are built into a backend, which this starts."""
    return _runtime(backend).available_providers()


def _runtime(name: BackendName) -> Runtime:
    if checked_name(name) == "native":
        from qavren_jvm.native.runtime import NativeRuntime

        return NativeRuntime()
    from qavren_jvm.jvm.runtime import default_ort

    return default_ort()


def checked_name(name: BackendName) -> BackendName:
    if name not in ("jvm", "jvm-plain", "native"):
        raise OptionsError(f"Unknown backend {name!r}: use 'jvm', 'jvm-plain' or 'native'.")
    return name


def attach() -> None:
    """Join the JVM that embeds this Python, as Jep's does. Call it before anything else."""
    from qavren_jvm.jvm.attach import attach

    attach()
