"""What a runner calls."""

from dataclasses import dataclass
from typing import Any

from qavren_jvm._backends.jvm.capi import Ort
from qavren_jvm._backends.jvm.controls import JavaControl
from qavren_jvm._model import Signature


@dataclass(frozen=True)
class Target:
    ort: Ort
    session: Any
    """The `ai.onnxruntime.OrtSession`."""
    signature: Signature
    control: JavaControl
    """For runs that bring none, since only a run with options can be stopped at exit."""
