"""Users' text, on its way through JNI or onto a screen."""

import re
from collections.abc import Sequence

_CHANGED_BY_JNI = "[\0\ud800-\udfff\U00010000-\U0010ffff]"
_UNPRINTABLE = "[\0-\x09\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]"


def survives_jni(text: str) -> bool:
    """JNI's modified UTF-8 differs from UTF-8 in NUL and in all beyond U+FFFF, such as emoji."""
    return not re.search(_CHANGED_BY_JNI, text)


def printable(text: object) -> str:
    """With escapes for whatever would steer a terminal or break XML."""
    return re.sub(_UNPRINTABLE, lambda found: ascii(found[0])[1:-1], str(text))


def shown(value: object) -> str:
    return f"{value:.8g}" if isinstance(value, float) else f"{value!r:.80}"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def listed(words: Sequence[str]) -> str:
    return " and ".join([", ".join(words[:-1]), words[-1]]) if len(words) > 1 else "".join(words)


def without_jni_changes(text: str) -> str:
    return re.sub(_CHANGED_BY_JNI, " ", text)
