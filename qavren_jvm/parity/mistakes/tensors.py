"""Names the mistakes, if they can be proven, that turn Python's tensor into Java's."""

import numpy as np

from qavren_jvm._model import Array
from qavren_jvm.parity.mistakes import exact
from qavren_jvm.parity.mistakes.description import evidence
from qavren_jvm.parity.mistakes.exact import both_ways
from qavren_jvm.parity.mistakes.mistake import Mistake
from qavren_jvm.parity.mistakes.pictures.naming import picture_mistakes, with_conventions
from qavren_jvm.parity.mistakes.pictures.viewing import as_pictures

__all__ = ["as_pictures", "diagnose", "evidence"]

_CODECS = ("latin-1", "cp1252", "ascii", "cp437", "mac_roman", "gbk", "shift_jis")


def diagnose(java: Array, python: Array) -> list[Mistake]:
    """For two tensors that differ, whose rows are paired along the first axis.

    There is one entry for each mistake, and none at all unless they explain the difference.
    """
    if not java.size or not python.size:
        return []
    if "O" in (java.dtype.kind, python.dtype.kind):
        are_alike = java.dtype == python.dtype and java.shape == python.shape
        return _listed(_wrong_decoding(java, python) if are_alike else None)
    if java.shape == python.shape and np.array_equal(java, python):
        return []  # only the types differ
    with np.errstate(all="ignore"):
        if mistake := exact.transformation(java, python):
            return [with_conventions(mistake, java, python)]
        return picture_mistakes(java, python) or _listed(exact.padding(java, python))


def _listed(mistake: Mistake | None) -> list[Mistake]:
    return [mistake] if mistake else []


def _wrong_decoding(java: Array, python: Array) -> Mistake | None:
    for side, garbled, right in both_ways(java, python):
        for codec in _CODECS:
            for written, read in (("utf-8", codec), (codec, "utf-8")):
                sent = [text.encode(written, "replace") for text in right.flat]
                if list(garbled.flat) == [content.decode(read, "replace") for content in sent]:
                    detail = f"{side}'s text was written as {written} and read as {read}"
                    hint = "Name the charset wherever bytes become text: StandardCharsets.UTF_8."
                    return Mistake("wrongly decoded text", detail, hint)
    return None
