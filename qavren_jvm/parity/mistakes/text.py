"""Mistakes in string inputs."""

import itertools
import unicodedata
from collections.abc import Callable
from functools import partial

from qavren_jvm._model import Array
from qavren_jvm.parity.mistakes.mistake import Mistake

_CODECS = ("latin-1", "cp1252", "ascii", "cp437", "mac_roman", "gbk", "shift_jis")

# Each mistake, with a function that makes two texts equal if nothing else parts them.
_EVENINGS: list[tuple[Mistake, Callable[[str], str]]] = [
    (
        Mistake(
            "Unicode normalisation",
            "the same letters are composed in other ways",
            "Normalise alike: Normalizer.normalize(text, Form.NFKC) in Java, and "
            'unicodedata.normalize("NFKC", text) in Python.',
        ),
        partial(unicodedata.normalize, "NFKC"),
    ),
    (
        Mistake(
            "case rules of a locale",
            "one side has the dotted and dotless i of Turkish",
            "Java's toLowerCase() follows the default locale: call toLowerCase(Locale.ROOT).",
        ),
        lambda text: text.replace("i\u0307", "i").translate({0x131: "i", 0x130: "I"}),
    ),
    (
        Mistake(
            "letter case", "the texts differ in case", "Change the case on both sides or none."
        ),
        str.lower,
    ),
    (
        Mistake("white space", "the texts differ in spaces", "Trim and join words alike."),
        lambda text: " ".join(text.split()),
    ),
]


def diagnose_text(java: Array, python: Array) -> list[Mistake]:
    """The fewest mistakes that explain every string."""
    if java.shape != python.shape or java.dtype != python.dtype:
        return []
    ours, theirs = list(java.flat), list(python.flat)
    for count in range(1, len(_EVENINGS) + 1):
        for chosen in itertools.combinations(_EVENINGS, count):
            evened = ours, theirs
            for _, even in chosen:
                evened = list(map(even, evened[0])), list(map(even, evened[1]))
            if evened[0] == evened[1]:
                return [mistake for mistake, _ in chosen]
    return _wrong_decoding(ours, theirs)


def _wrong_decoding(java: list[str], python: list[str]) -> list[Mistake]:
    for side, garbled, right in (("Java", java, python), ("Python", python, java)):
        for codec in _CODECS:
            for written, read in (("utf-8", codec), (codec, "utf-8")):
                sent = [text.encode(written, "replace") for text in right]
                if garbled == [content.decode(read, "replace") for content in sent]:
                    detail = f"{side}'s text was written as {written} and read as {read}"
                    hint = "Name the charset wherever bytes become text: StandardCharsets.UTF_8."
                    return [Mistake("wrongly decoded text", detail, hint)]
    return []
