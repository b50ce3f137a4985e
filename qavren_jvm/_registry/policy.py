"""What must hold for a registered model, and how it shares memory."""

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from qavren_jvm._frozen import FrozenMap
from qavren_jvm._options import Declared, option, parsing


def _factor(value: Any) -> float:
    if not 0 <= float(value) < math.inf:
        raise ValueError(f"expected a number from 0 up, got {value!r}")
    return float(value)


def _digest(value: Any) -> str:
    if not re.fullmatch(r"[0-9a-f]{64}", digest := parsing.text(value).strip().lower()):
        raise ValueError(f"expected 64 hexadecimal digits, got {value!r}")
    return digest


def _axis(value: Any) -> str | None:
    return None if value is None else parsing.text(value)


@dataclass(frozen=True, kw_only=True, eq=False)
class ModelPolicy(Declared):
    memory_headroom_factor: float = option(_factor, 2.5)
    """A load needs the model's bytes times this, plus the headroom bytes. 0 turns the check off."""
    memory_headroom_bytes: int = option(parsing.count, 48 << 20)
    drop_on_memory_pressure: bool = option(parsing.flag, True)
    """False keeps the model loaded: it is not evicted for another's load either."""
    sha256: str | None = option(_digest)
    expected_inputs: Mapping[str, str] | None = option(parsing.by_name(parsing.text))
    """Every input, as `str(session.inputs[name])` writes it, or without the shape."""
    expected_outputs: Mapping[str, str] | None = option(parsing.by_name(parsing.text))
    warm_up: Mapping[str, Any] | None = option(parsing.by_name(parsing.as_given))
    """A feed that is run once after each load."""
    require_static_input_shapes: bool = option(parsing.flag, False)
    pad_values: Mapping[str, Any] = option(parsing.by_name(parsing.as_given), FrozenMap())
    """For each input that may be smaller than its fixed shape, the value that fills it up."""
    output_axes: Mapping[str, Sequence[str | None]] = option(
        parsing.by_name(parsing.many(_axis)), FrozenMap()
    )
    """The fixed dimension along each axis of an output, where the model does not name it."""
