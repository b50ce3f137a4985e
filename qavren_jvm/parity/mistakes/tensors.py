"""Names the mistakes, if they can be proven, that turn Python's tensor into Java's."""

import numpy as np

from qavren_jvm._model import Array
from qavren_jvm.parity.mistakes import exact
from qavren_jvm.parity.mistakes.mistake import Mistake
from qavren_jvm.parity.mistakes.pictures.naming import picture_mistakes, with_conventions
from qavren_jvm.parity.mistakes.text import diagnose_text


def diagnose(java: Array, python: Array) -> list[Mistake]:
    """For two tensors that differ, whose rows are paired along the first axis.

    There is one entry for each mistake, and none at all unless they explain the difference.
    """
    if not java.size or not python.size:
        return []
    if "O" in (java.dtype.kind, python.dtype.kind):
        return diagnose_text(java, python)
    if java.shape == python.shape and np.array_equal(java, python):
        return _listed(_other_type(java, python))
    with np.errstate(all="ignore"):
        if mistake := exact.transformation(java, python):
            return [with_conventions(mistake, java, python)]
        return picture_mistakes(java, python) or _listed(exact.padding(java, python))


def _listed(mistake: Mistake | None) -> list[Mistake]:
    return [mistake] if mistake else []


def _other_type(java: Array, python: Array) -> Mistake | None:
    if java.dtype == python.dtype:
        return None
    detail = f"the numbers are the same, as {java.dtype} in Java and {python.dtype} in Python"
    return Mistake("another element type", detail, "Convert Python's array with .astype().")
