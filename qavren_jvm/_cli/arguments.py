"""Turns declared options into flags, and the flags' values back into keywords."""

from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Container, Mapping
from contextlib import suppress
from functools import partial
from typing import Any, NoReturn

from qavren_jvm._options import Flag, SessionOptions, declared
from qavren_jvm._options.declaration import Option
from qavren_jvm.errors import OptionsError


class Parser(ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise OptionsError(message, hint=f"See `{self.prog} --help`.")


def declare(parser: ArgumentParser, options_class: type, only: Container[str] = ()) -> None:
    """Each base class makes a group of flags, under the first line of its docstring."""
    for owner in options_class.__mro__:
        group = parser.add_argument_group(str(owner.__doc__).rstrip("."))
        for name, each in declared(options_class).items():
            if each.flag and name in vars(owner) and (not only or name in only):
                _add(group, name, each, each.flag)


def keywords(given: Namespace, options_class: type) -> dict[str, Any]:
    """Only those that the user gave."""
    options = declared(options_class)
    values = {name: value for name in options if (value := getattr(given, name, None)) is not None}
    return {
        name: dict(value) if isinstance(options[name].default, Mapping) else value
        for name, value in values.items()
    }


def keywords_with_options(given: Namespace, spec_class: type) -> dict[str, Any]:
    """The flags for single session options are laid over the file of them."""
    from_file = SessionOptions.from_file(given.options) if given.options else SessionOptions()
    from_flags = SessionOptions(**keywords(given, SessionOptions))
    return keywords(given, spec_class) | {"options": from_flags.laid_over(from_file)}


def spelling(name: str, option: Option) -> str:
    own = option.flag and option.flag.name
    return own or f"--{'no-' * (option.default is True)}{name.replace('_', '-')}"


def _add(group: Any, name: str, option: Option, flag: Flag) -> None:
    settings: dict[str, Any] = {"metavar": flag.metavar, "type": partial(_value, option, flag)}
    if isinstance(option.default, bool):
        settings = {"action": "store_const", "const": not option.default}
    elif isinstance(option.default, tuple | Mapping):
        settings["action"] = "append"
    group.add_argument(
        spelling(name, option), dest=name, help=flag.help.replace("%", "%%"), **settings
    )


def _value(option: Option, flag: Flag, text: str) -> Any:
    name, _, value = text.partition("=") if flag.is_free_text else text.rpartition("=")
    with suppress(ValueError):
        if not isinstance(option.default, Mapping):
            return flag.convert(text)
        if (name and "=" in text) or str(flag.metavar).startswith("["):
            return name or "*", flag.convert(value)
    raise ArgumentTypeError(f"expected {flag.metavar}, got {text!r}")
