"""The values and descriptions that onnxruntime's sessions take and give."""

import dataclasses
from typing import Any

import numpy as np

import qavren_jvm as qj


@dataclasses.dataclass(frozen=True)
class NodeArg:
    name: str
    type: str
    shape: list[int | str | None]


@dataclasses.dataclass(frozen=True)
class ModelMetadata:
    producer_name: str
    graph_name: str
    graph_description: str
    domain: str
    description: str
    version: int
    custom_metadata_map: dict[str, str]


@dataclasses.dataclass(frozen=True)
class OrtValue:
    """An array on the CPU, as initializers and feeds take it."""

    array: Any

    @classmethod
    def ortvalue_from_numpy(
        cls, numpy_obj: Any, device_type: str = "cpu", device_id: int = 0
    ) -> "OrtValue":
        if device_type != "cpu":
            raise qj.UnsupportedError("ONNX Runtime Java has no tensors on other devices.")
        return cls(numpy_obj)

    def numpy(self) -> Any:
        return self.array

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Any:
        return np.asarray(self.array, dtype)
