"""Names, text and options as Java source. Users' text gets in only as a literal."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from qavren_jvm._options import ExecutionMode, OptLevel, SessionOptions
from qavren_jvm._options.declaration import changed, setter_calls
from qavren_jvm._text import listed, survives_jni
from qavren_jvm.errors import OptionsError, UnsupportedError

_KEYWORDS = re.compile(
    "_|abstract|assert|boolean|break|byte|case|catch|char|class|const|continue|default|do|double"
    "|else|enum|extends|false|final|finally|float|for|goto|if|implements|import|instanceof|int"
    "|interface|long|native|new|null|package|private|protected|public|return|short|static"
    "|strictfp|super|switch|synchronized|this|throw|throws|transient|true|try|void|volatile|while"
)
_LONGEST_NAME = 60
_OPTIONS_WITH_NO_SOURCE = {"initializers", "external_initializers", "providers", "log_level"}


def literal(text: str) -> str:
    """A string literal, in ASCII."""
    return '"' + re.sub(r'[^ -~]|["\\]', lambda found: _escape(found[0]), text) + '"'


def _escape(character: str) -> str:
    """The compiler expands \\u before it looks for a literal's end, so ASCII gets octal escapes."""
    if character == '"':
        return '\\"'
    if character.isascii():
        return f"\\{ord(character):03o}"
    units = character.encode("utf-16-be", "surrogatepass").hex(" ", 2).split()
    return "".join(f"\\u{unit}" for unit in units)


def comment(text: object) -> str:
    """Only characters that can neither end a comment nor mean something to Javadoc."""
    return re.sub(r"[^\w ,.()\[\]?+-]", "_", str(text), flags=re.ASCII)


def field_names(names: Iterable[str]) -> list[str]:
    """In camel case, and all different."""
    used: dict[str, None] = {}
    for name in names:
        base = _capitalised(name, "Value")
        base = base[0].lower() + base[1:]
        candidate, number = base, 1
        while candidate in used or _KEYWORDS.fullmatch(candidate):
            number += 1
            candidate = f"{base}{number}"
        used[candidate] = None
    return list(used)


def class_name(stem: str) -> str:
    """No other class that the project declares or imports ends in `Model`."""
    return _capitalised(stem, "Model").removesuffix("Model") + "Model"


def package_name(given: str | None, stem: str) -> str:
    if given is None:
        return "models." + field_names([_capitalised(stem, "Model").lower()])[0]
    parts = given.split(".")
    are_names = all(re.fullmatch(r"[A-Za-z_]\w*", part, re.ASCII) for part in parts)
    if not are_names or any(map(_KEYWORDS.fullmatch, parts)) or parts[0] == "java":
        raise OptionsError(
            f"{given!r} cannot be a Java package.", hint="Give a name such as com.acme.models."
        )
    return given


def _capitalised(name: str, prefix: str) -> str:
    words = [word.lower() if word.isupper() else word for word in re.findall("[A-Za-z0-9]+", name)]
    joined = "".join(word[0].upper() + word[1:] for word in words)[:_LONGEST_NAME]
    return joined if joined[:1].isalpha() else prefix + joined


def option_calls(options: SessionOptions) -> Iterator[str]:
    """Calls on an `OrtSession.SessionOptions`."""
    if unwritten := sorted(changed(options).keys() & _OPTIONS_WITH_NO_SOURCE):
        raise UnsupportedError(
            f"java-test cannot write {listed(unwritten)} as Java.",
            hint="Give Python's side these with --python-options, and add them to the generated "
            "class's options() by hand.",
        )
    for _, setters, arguments in setter_calls(options):
        yield f"{setters.java}({', '.join(map(_argument, arguments))})"


def _argument(value: object) -> str:
    match value:
        case OptLevel() | ExecutionMode():
            return f"SessionOptions.{type(value).__name__}.{value.name}"
        case bool():
            return str(value).lower()
        case str() | Path():
            return literal(crossing_jni(str(value)))
        case int() if value >= 2**31:
            return f"{value}L"
    return str(value)


def crossing_jni(name: str) -> str:
    if not survives_jni(name):
        raise UnsupportedError(
            f"Java cannot pass {name!r} to ONNX Runtime.", hint="Rename it, with no emoji or NUL."
        )
    return name
