"""How an option is declared: once, with its check and its setter in each API."""

import dataclasses
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from qavren_jvm import parsing


@dataclass(frozen=True)
class Setters:
    java: str
    c: str
    native: str
    """An attribute or a method of onnxruntime's options object."""


def option(
    parse: Callable[[Any], Any],
    default: Any = None,
    *,
    java: str = "",
    c: str = "",
    native: str = "",
) -> Any:
    """A field of a frozen options class. One without setters is applied by other means."""
    setters = Setters(java, c, native) if java else None
    return dataclasses.field(default=default, metadata={"parse": parse, "setters": setters})


def declared(options_class: type) -> tuple[dataclasses.Field[Any], ...]:
    return tuple(field for field in dataclasses.fields(options_class) if field.metadata)


def parse_fields(options: object) -> None:
    """Check and normalise each field in place, for `__post_init__`. None means the default."""
    for field in declared(type(options)):
        value = getattr(options, field.name)
        if value is None:
            object.__setattr__(options, field.name, field.default)
        elif value is not field.default:
            parsed = parsing.named(field.name, field.metadata["parse"], value)
            object.__setattr__(options, field.name, parsed)


def changed(options: object) -> Iterator[tuple[dataclasses.Field[Any], Any]]:
    for field in declared(type(options)):
        value = getattr(options, field.name)
        if value is not field.default and value != field.default:
            yield field, value


def setter_calls(options: object) -> Iterator[tuple[str, Setters, tuple[Any, ...]]]:
    """Each call that brings an API's default options to these: option, setters, arguments."""
    for field, value in changed(options):
        if not (setters := field.metadata["setters"]):
            continue
        if isinstance(value, Mapping):
            yield from ((field.name, setters, item) for item in value.items())
        else:
            items = value if isinstance(value, tuple) else (value,)
            yield from ((field.name, setters, (item,)) for item in items)
