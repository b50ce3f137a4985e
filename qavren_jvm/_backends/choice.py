"""Chooses a backend by name. Each is imported only when it is chosen."""

from typing import Any

from qavren_jvm._backends.native.runtime import onnxruntime
from qavren_jvm._backends.protocol import BackendName
from qavren_jvm._options.providers import by_priority
from qavren_jvm.errors import OptionsError


def ort_version(backend: BackendName = "jvm") -> str:
    """The version of ONNX Runtime behind a backend, which this starts."""
    return str(onnxruntime().__version__ if checked_name(backend) == "native" else _jvm().version)


def available_providers(backend: BackendName = "jvm") -> list[str]:
    """The execution providers that are built into a backend, which this starts. Best first."""
    if checked_name(backend) == "native":
        return list(onnxruntime().get_available_providers())
    return by_priority(_jvm().available_providers())  # Java lists the CPU first


def _jvm() -> Any:
    from qavren_jvm._backends.jvm.startup.runtime import default_ort

    return default_ort()


def checked_name(name: BackendName) -> BackendName:
    if name not in ("jvm", "jvm-plain", "native"):
        raise OptionsError(f"Unknown backend {name!r}: use 'jvm', 'jvm-plain' or 'native'.")
    return name


def attach() -> None:
    """Join the JVM that embeds this Python, as Jep's does. Call it before anything else."""
    from qavren_jvm._backends.jvm.hosts.attach import attach

    attach()
