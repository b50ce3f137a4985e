"""Execution providers: what the user asks for, and what a session gets."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from typing import Any

from qavren_jvm._frozen import FrozenMap
from qavren_jvm._options import parsing
from qavren_jvm.errors import UnsupportedError

CPU = "CPUExecutionProvider"
JAVA_PROVIDERS = {
    "addCPU": (CPU, None),
    "addCUDA": ("CUDAExecutionProvider", "device_id"),
    "addCoreML": ("CoreMLExecutionProvider", None),
    "addDirectML": ("DmlExecutionProvider", "device_id"),
    "addDnnl": ("DnnlExecutionProvider", "use_arena"),
    "addOpenVINO": ("OpenVINOExecutionProvider", "device_type"),
    "addQnn": ("QNNExecutionProvider", None),
    "addROCM": ("ROCMExecutionProvider", "device_id"),
    "addTensorrt": ("TensorrtExecutionProvider", "device_id"),
    "addWebGPU": ("WebGpuExecutionProvider", None),
    "addXnnpack": ("XnnpackExecutionProvider", None),
}
"""By Java's method: the provider, and the option that a lone argument stands for."""
_BY_PRIORITY = """
    NvTensorRTRTX Tensorrt CUDA MIGraphX ROCM OpenVINO Dnnl VitisAI QNN Nnapi VSINPU Js CoreML ACL
    Dml Rknpu WebNN WebGpu Xnnpack CANN Azure CPU
"""
ALL_PROVIDERS = tuple(f"{name}ExecutionProvider" for name in _BY_PRIORITY.split())
"""In ONNX Runtime's order of priority, as its `get_execution_providers.cc` has them."""


@dataclass(frozen=True)
class Provider:
    """A provider by its full name or its short one: `CUDAExecutionProvider` or `cuda`."""

    name: str
    options: Mapping[str, Any] = field(default_factory=FrozenMap)
    _: KW_ONLY
    required: bool = False

    def __post_init__(self) -> None:
        checks = {"name": parsing.text, "options": parsing.entries, "required": parsing.flag}
        for name, parse in checks.items():
            parsed = parsing.named(f"Provider {name}", parse, getattr(self, name))
            object.__setattr__(self, name, parsed)

    @classmethod
    def parse(cls, value: Any) -> "Provider":
        if isinstance(value, Provider):
            return value
        return cls(**value) if isinstance(value, Mapping) else cls(value)


def short_name(name: str) -> str:
    short = name.lower().removesuffix("executionprovider").replace("_", "")
    return "dml" if short == "directml" else short


def by_priority(names: Iterable[str]) -> list[str]:
    """The best first and the CPU last. A provider that is new to us comes just before the CPU."""
    ranks = {short_name(name): rank for rank, name in enumerate(ALL_PROVIDERS)}
    return sorted(names, key=lambda name: (name == CPU, ranks.get(short_name(name), len(ranks))))


class Negotiation:
    """Offers the wanted providers to a backend in order, and keeps the answers."""

    def __init__(self, wanted: Sequence[Provider] = ()) -> None:
        self._wanted = wanted
        self._accepted: dict[str, Provider] = {}
        self.rejected: dict[str, str] = {}

    @property
    def accepted(self) -> tuple[str, ...]:
        """The engine always has the CPU, last unless it was placed elsewhere."""
        return tuple(dict.fromkeys([*self._accepted, CPU]))

    def offer(self, available: Sequence[str], add: Callable[[str, Provider], str | None]) -> None:
        """`add` takes the full name, and returns its reason if it refuses."""
        full_names = {short_name(name): name for name in available}
        for provider in self._wanted:
            name = full_names.get(short_name(provider.name))
            if name is None:
                self._reject(provider, f"not in this build, which has {', '.join(available)}")
            elif name in self._accepted:
                continue
            elif reason := add(name, provider):
                self._reject(provider, reason)
            else:
                self._accepted[name] = provider

    def confirm(self, running: Sequence[str]) -> None:
        """For a backend that drops providers at load, without raising."""
        for name in [name for name in self._accepted if name not in running]:
            self._reject(self._accepted.pop(name), "it failed to start; see ONNX Runtime's log")

    def _reject(self, provider: Provider, reason: str) -> None:
        if provider.required:
            raise UnsupportedError(
                f"The required provider {provider.name!r} is unavailable: {reason}.",
                hint="CUDA and TensorRT need configure(artifact='onnxruntime_gpu') on the JVM, "
                "and the onnxruntime-gpu wheel on the native backend.",
            )
        self.rejected[provider.name] = reason
