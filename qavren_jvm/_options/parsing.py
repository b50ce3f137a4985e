"""Checks for single values of options and settings, as Python, a file or a shell gives them."""

import json
import operator
import os
import threading
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any, TypeVar

from qavren_jvm._frozen import FrozenMap
from qavren_jvm.errors import OptionsError, QavrenError

T = TypeVar("T")

_FLAGS = {"1": True, "true": True, "yes": True, "on": True}
_FLAGS |= {"0": False, "false": False, "no": False, "off": False}


def named(name: str, parse: Callable[[Any], T], value: Any) -> T:
    """`parse(value)`, with any complaint raised as an `OptionsError` about `name`."""
    try:
        return parse(value)
    except (TypeError, ValueError) as problem:
        reason = problem.message if isinstance(problem, QavrenError) else f"{problem}."
        raise OptionsError(f"{name}: {reason}") from problem


def flag(value: Any) -> bool:
    if (parsed := _FLAGS.get(str(value).strip().lower())) is None:
        raise ValueError(f"expected true or false, got {value!r}")
    return parsed


def count(value: Any, limit: int = 2**63 - 1) -> int:
    number = int(value) if isinstance(value, str) and value.strip().isdecimal() else value
    if isinstance(number, bool) or not hasattr(number, "__index__") or not 0 <= number <= limit:
        raise ValueError(f"expected a whole number from 0 to {limit}, got {value!r}")
    return operator.index(number)


def small_count(value: Any) -> int:
    """A number of threads, or a verbosity."""
    return count(value, limit=4096)


def mebibytes(text: str) -> int:
    return int(text) << 20


def seconds(value: Any) -> float:
    if not 0 < float(value) < threading.TIMEOUT_MAX:
        raise ValueError(f"expected a positive number of seconds, got {value!r}")
    return float(value)


def text(value: Any) -> str:
    if not isinstance(value, str) or "\0" in value:
        raise ValueError(f"expected text with no NUL in it, got {value!r}")
    value.encode()  # refuses lone surrogates
    return value


def path(value: Any) -> Path:
    return Path(text(os.fspath(value))).expanduser()


def as_given(value: Any) -> Any:
    return value


def many(parse: Callable[[Any], T]) -> Callable[[Any], tuple[T, ...]]:
    """A parser for a list, which also takes one item alone."""

    def parse_each(value: Any) -> tuple[T, ...]:
        return tuple(map(parse, value if isinstance(value, list | tuple) else [value]))

    return parse_each


def by_name(parse: Callable[[Any], T]) -> Callable[[Any], FrozenMap[T]]:
    def parse_each(value: Any) -> FrozenMap[T]:
        items = _mapping(value).items()
        return FrozenMap((text(name), named(repr(name), parse, item)) for name, item in items)

    return parse_each


def entries(value: Any) -> FrozenMap[str]:
    """The engine's text-to-text settings. Joins the dotted keys that TOML has nested."""
    return FrozenMap(_flatten("", _mapping(value)))


def json_document(content: bytes) -> Any:
    """JSON in any Unicode encoding. Refuses a repeated name, of which `json` keeps the last."""
    try:
        return json.loads(content, object_pairs_hook=_without_repeats)
    except RecursionError:
        raise ValueError("it is nested too deeply") from None


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    table: dict[str, Any] = {}
    for name, value in pairs:
        if name in table:
            raise ValueError(f"{name!r} is given twice")
        table[name] = value
    return table


def _flatten(prefix: str, table: Mapping[Any, Any]) -> Iterator[tuple[str, str]]:
    for key, value in table.items():
        if isinstance(value, Mapping):
            yield from _flatten(f"{prefix}{text(key)}.", value)
        elif isinstance(value, int | float):
            yield prefix + text(key), str(int(value) if isinstance(value, bool) else value)
        else:
            yield prefix + text(key), text(value)


def _mapping(value: Any) -> Mapping[Any, Any]:
    if not isinstance(value, Mapping):
        raise TypeError(f"expected names with values, got {value!r}")
    return value
