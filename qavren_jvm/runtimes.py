"""Chooses a backend by name. Each is imported only when it is chosen."""

from qavren_jvm.backend import Backend, BackendName, Runtime
from qavren_jvm.errors import OptionsError
from qavren_jvm.model import ModelSource
from qavren_jvm.options import SessionOptions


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
