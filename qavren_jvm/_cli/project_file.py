"""Reads `qavren-jvm.toml`. Its keys are the flags of `parity`, and are parsed as those are."""

import difflib
import tomllib
from argparse import Namespace
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from qavren_jvm._cli import arguments
from qavren_jvm._options import Flag, SessionOptions, declared, parsing
from qavren_jvm.errors import OptionsError
from qavren_jvm.parity.spec import Spec

DEFAULT = Path("qavren-jvm.toml")
_MODELS, _PATH, _REPORTS = "model", "path", ("junit", "html")
_NAMES_A_PATH = ("FILE", "DIR", "PATH")


@dataclass(frozen=True)
class Project:
    shared: Namespace
    models: list[tuple[Path, Namespace]]
    """Each with only the flags that its own table has."""


def read_project(path: Path) -> Project:
    try:
        table = _with_plain_keys(tomllib.loads(path.read_bytes().decode("utf-8-sig")))
        reader, entries = _Reader(path.parent), table.pop(_MODELS, None)
        reports = {key: reader.path(key, table.pop(key)) for key in _REPORTS if key in table}
        shared = reader.flags(table, (_MODELS, *_REPORTS))
        if not (isinstance(entries, list) and entries):
            raise ValueError(f"it needs a [[{_MODELS}]] table for each model")
        models = [reader.model(number, entry) for number, entry in enumerate(entries, 1)]
        return Project(Namespace(**vars(shared), **reports), models)
    except OSError as problem:
        hint = "Name the models, or list them in that file."
        raise OptionsError(f"Cannot read {path}: {problem.strerror}.", hint=hint) from problem
    except ValueError as problem:
        raise OptionsError(f"{path}: {_reason(problem)}.") from problem


class _Reader:
    def __init__(self, folder: Path) -> None:
        self._folder, self._parser = folder, arguments.Parser(prog="qavren-jvm parity")
        self._flags: dict[str, tuple[str, Flag, Any]] = {}
        for options_class in (Spec, SessionOptions):
            arguments.declare(self._parser, options_class)
            for name, each in declared(options_class).items():
                if each.flag:
                    key = arguments.spelling(name, each).removeprefix("--")
                    self._flags[key] = name, each.flag, each.default

    def model(self, number: int, entry: Any) -> tuple[Path, Namespace]:
        try:
            table = _with_plain_keys(entry)
            path = table.pop(_PATH, None)
            flags = self.flags(table, (_PATH,))
            return self.path(_PATH, path), flags
        except ValueError as problem:
            raise ValueError(f"in model {number}, {_reason(problem)}") from problem

    def path(self, key: str, value: Any) -> Path:
        """Relative to the file."""
        if not (isinstance(value, str) and value):
            raise ValueError(f"{key} must be the name of a file or folder, in quotes")
        return self._folder / parsing.path(value)

    def flags(self, table: Mapping[str, Any], other_keys: tuple[str, ...]) -> Namespace:
        found, words = Namespace(), list[str]()
        for key, value in table.items():
            if key in _REPORTS:
                raise ValueError(f"{key} is for all the models, so it belongs at the top")
            if key not in self._flags:
                near = difflib.get_close_matches(key, [*self._flags, *other_keys], 1, cutoff=0)
                raise ValueError(f"there is no key {key!r} here; the nearest is {near[0]!r}")
            name, flag, default = self._flags[key]
            if isinstance(default, bool):
                setattr(found, name, parsing.named(key, parsing.flag, value) != default)
            elif isinstance(default, Mapping) and isinstance(value, Mapping):
                setattr(found, name, list(_pairs(key, flag, value)))
            else:
                words += [f"--{key}={text}" for text in self._texts(key, flag, value)]
        return self._parser.parse_args(words, found)

    def _texts(self, key: str, flag: Flag, value: Any) -> Iterator[str]:
        """One for each time that the flag would be given."""
        if isinstance(value, Mapping):
            yield from (f"{name}={_joined(flag, item)}" for name, item in _flattened(value))
        elif isinstance(value, list):
            if len(value) > 1 and not isinstance(self._flags[key][2], tuple | Mapping):
                raise ValueError(f"{key} takes one value")
            yield from (text for item in value for text in self._texts(key, flag, item))
        elif flag.metavar in _NAMES_A_PATH:
            yield str(self.path(key, value))
        elif key.endswith("version") and not isinstance(value, str):  # 1.20 would be read as 1.2
            raise ValueError(f"{key} must be in quotes")
        elif isinstance(value, bool):
            raise ValueError(f"{key} takes {flag.metavar}, not true or false")
        else:
            yield str(value)


def _with_plain_keys(table: Any) -> dict[str, Any]:
    if not isinstance(table, dict):
        raise ValueError(f"expected a table, got {table!r}")
    plain = {key.lower().replace("_", "-").lstrip("-"): value for key, value in table.items()}
    if len(plain) < len(table):
        raise ValueError("a key is given twice, in two spellings")
    return plain


def _flattened(table: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    """TOML nests a name that has dots in it."""
    for name, value in table.items():
        if isinstance(value, Mapping):
            yield from _flattened(value, f"{prefix}{name}.")
        else:
            yield prefix + name, value


def _pairs(key: str, flag: Flag, table: Mapping[str, Any]) -> Iterator[tuple[str, Any]]:
    """Not by way of NAME=VALUE, as in a table both may hold an equals sign."""
    for name, item in _flattened(table):
        try:
            yield name, flag.convert(_joined(flag, item))
        except ValueError as problem:
            raise ValueError(f"{key} takes {flag.metavar}, not {name}={item!r}") from problem


def _joined(flag: Flag, value: Any) -> str:
    separator = ":" if ":" in str(flag.metavar) else ","
    return separator.join(map(_text, value if isinstance(value, list) else [value]))


def _text(value: Any) -> str:
    return str(int(value) if isinstance(value, bool) else value)


def _reason(problem: ValueError) -> str:
    return str(getattr(problem, "message", problem)).rstrip(".")
