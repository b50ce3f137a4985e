"""How an option is declared: once, with its check, its setter in each API, and its flag."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, fields
from typing import Any

from qavren_jvm._options import parsing


@dataclass(frozen=True)
class Setters:
    java: str
    c: str
    native: str
    """An attribute or a method of onnxruntime's options object."""
    native_switch: str | None = None
    """An attribute that must also be set to True."""
    takes_all: bool = False
    """Whether a mapping goes in whole, and not by one call for each item."""


@dataclass(frozen=True)
class Flag:
    """An option on the command line. A list repeats it, and a mapping repeats NAME=VALUE."""

    help: str
    metavar: str | None = None
    name: str | None = None
    """By default, the option's name with hyphens."""
    convert: Callable[[str], Any] = str
    is_free_text: bool = False
    """Whether VALUE may hold an equals sign. Otherwise NAME may, as any name in a model can."""


@dataclass(frozen=True)
class Option:
    parse: Callable[[Any], Any]
    default: Any
    setters: Setters | None
    flag: Flag | None


def option(
    parse: Callable[[Any], Any],
    default: Any = None,
    setters: Setters | None = None,
    *,
    flag: Flag | None = None,
) -> Any:
    """A field of a `Declared` class. Left out or None, it is not set, and takes the default."""
    return field(default=None, metadata={"option": Option(parse, default, setters, flag)})


def declared(options_class: type) -> dict[str, Option]:
    return {each.name: each.metadata["option"] for each in fields(options_class) if each.metadata}


class Declared:
    """The base of a frozen dataclass of options, which are checked and normalised at creation."""

    def __post_init__(self) -> None:
        for name, each in declared(type(self)).items():
            value = getattr(self, name)
            if value is not None and value is not each.default:
                value = parsing.named(name, each.parse, value)
            object.__setattr__(self, name, each.default if value is None else value)


def changed(options: Declared) -> dict[str, Any]:
    """The values that differ from their defaults."""
    defaults = {name: each.default for name, each in declared(type(options)).items()}
    return {name: value for name in defaults if (value := getattr(options, name)) != defaults[name]}


def setter_calls(options: Declared) -> Iterator[tuple[str, Setters, tuple[Any, ...]]]:
    """Each call that brings an API's default options to these: option, setters, arguments."""
    for name, value in changed(options).items():
        if not (setters := declared(type(options))[name].setters):
            continue
        if isinstance(value, Mapping) and not setters.takes_all:
            yield from ((name, setters, item) for item in value.items())
        else:
            items = value if isinstance(value, tuple) else (value,)
            yield from ((name, setters, (item,)) for item in items)


def native_calls(options: Declared) -> Iterator[tuple[str, str, tuple[Any, ...]]]:
    """The same, as Python's onnxruntime takes them: option, attribute or method, arguments."""
    for name, setters, arguments in setter_calls(options):
        if setters.native_switch:
            yield name, setters.native_switch, (True,)
        if setters.takes_all:
            arguments = (list(arguments[0]), list(arguments[0].values()))
        yield name, setters.native, arguments
