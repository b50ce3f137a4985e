"""How far apart two floats may be."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, TypeAlias

import numpy as np

from qavren_jvm._model import is_float
from qavren_jvm.errors import OptionsError


@dataclass(frozen=True)
class Gate:
    """Judges an output by what matters to its task, in place of its elements."""

    min_cosine: float | None = None
    max_flip_rate: float | None = None
    names_scores: bool = False
    """Whether the user has said that this very output holds scores of classes."""

    def __post_init__(self) -> None:
        if self.min_cosine is not None and not -1 <= self.min_cosine <= 1:
            raise OptionsError(f"A cosine is a number from -1 to 1, not {self.min_cosine}.")
        if self.max_flip_rate is not None and not 0 <= self.max_flip_rate <= 1:
            raise OptionsError(f"A flip rate is a share from 0 to 1, not {self.max_flip_rate}.")


@dataclass(frozen=True)
class Tolerance:
    """Floats agree if `|java - python| <= atol + rtol * |python|`. None is the dtype's default.

    A tolerance that states either number decides alone. Otherwise `atol` shrinks with a small
    output, and a difference beyond it is judged against the model's noise.
    """

    atol: float | None = None
    rtol: float | None = None
    gate: Gate | None = field(default=None, kw_only=True)

    def __post_init__(self) -> None:
        for bound in (self.atol, self.rtol):
            if bound is not None and not 0 <= bound < math.inf:
                raise OptionsError(f"A tolerance is a number from 0 up, not {bound}.")

    @property
    def is_stated(self) -> bool:
        return self.atol is not None or self.rtol is not None

    def bounds(self, dtype: np.dtype[Any], scale: float = 1.0) -> tuple[float, float]:
        """`atol` and `rtol` for an output whose root mean square is `scale`."""
        if not is_float(dtype):
            return 0.0, 0.0
        atol, rtol = _DEFAULTS.get(dtype.name, (0.0, 0.0))
        if not self.is_stated:
            return atol * min(scale, 1.0), rtol
        return atol if self.atol is None else self.atol, rtol if self.rtol is None else self.rtol


Tolerances: TypeAlias = Tolerance | Mapping[str, Tolerance] | None
"""One for all outputs, or one for each named output, with `"*"` for the rest."""

_DEFAULTS = {
    "float64": (1e-9, 1e-7),
    "float32": (1e-5, 1e-4),
    "float16": (1e-3, 1e-2),
    "bfloat16": (1e-2, 4e-2),
}


def tolerance_for(output: str, tolerances: Tolerances) -> Tolerance:
    if isinstance(tolerances, Mapping):
        return tolerances.get(output) or tolerances.get("*") or Tolerance()
    return tolerances or Tolerance()
