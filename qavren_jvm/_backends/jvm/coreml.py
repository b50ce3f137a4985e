"""CoreML's options for a jar before 1.21, which takes them only as flags of `addCoreML`."""

from collections.abc import Mapping
from typing import Any

import jpype

from qavren_jvm._backends.jvm.capi import Ort

_DEFAULTS = {
    "MLComputeUnits": "ALL",
    "ModelFormat": "NeuralNetwork",
    "RequireStaticInputShapes": "0",
    "EnableOnSubgraphs": "0",
}
_FLAGS = {
    ("MLComputeUnits", "CPUOnly"): "CPU_ONLY",
    ("MLComputeUnits", "CPUAndGPU"): "CPU_AND_GPU",
    ("MLComputeUnits", "CPUAndNeuralEngine"): "ONLY_ENABLE_DEVICE_WITH_ANE",
    ("ModelFormat", "MLProgram"): "CREATE_MLPROGRAM",
    ("RequireStaticInputShapes", "1"): "ONLY_ALLOW_STATIC_INPUT_SHAPES",
    ("EnableOnSubgraphs", "1"): "ENABLE_ON_SUBGRAPH",
}


def coreml_flags(ort: Ort, options: Mapping[str, str]) -> Any:
    """Java's `EnumSet`. Raises `ValueError` for an option that this jar has no flag for."""
    known = ort["providers.CoreMLFlags"]
    flags = jpype.JClass("java.util.EnumSet").noneOf(known)
    for key, value in options.items():
        if _DEFAULTS.get(key) == value:
            continue
        name = _FLAGS.get((key, value))
        if name is None or not hasattr(known, name):
            raise ValueError(f"ONNX Runtime Java {ort.version} cannot give CoreML {key}={value}")
        flags.add(getattr(known, name))
    return flags
