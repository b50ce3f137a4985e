"""Arguments that several commands take."""

from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeVar

from qavren_jvm.options import SessionOptions

T = TypeVar("T")


def assignment(parse: Callable[[str], T], form: str) -> dict[str, Any]:
    """`add_argument`'s keywords for a repeatable NAME=VALUE."""

    def parse_pair(text: str) -> tuple[str, T]:
        name, equals, value = text.rpartition("=")
        try:
            if equals or form.startswith("["):
                return name or "*", parse(value)
        except ValueError:
            pass
        raise ArgumentTypeError(f"expected {form}, got {text!r}")

    return {"type": parse_pair, "metavar": form, "action": "append", "default": []}


def declare_jars(parser: ArgumentParser) -> None:
    repeatable: dict[str, Any] = {"action": "append", "default": []}
    parser.add_argument(
        "--ort-version",
        metavar="V",
        help="the jar that your service runs; repeatable",
        **repeatable,
    )
    parser.add_argument("--jar", type=Path, help="the same, as a file; repeatable", **repeatable)


def declare_options(parser: ArgumentParser) -> None:
    group = parser.add_argument_group("session options (flags override the file)")
    group.add_argument("--options", type=Path, metavar="FILE", help="JSON or TOML")
    group.add_argument("--opt-level", metavar="LEVEL", help="NO_OPT, BASIC_OPT, ... ALL_OPT")
    group.add_argument("--execution-mode", metavar="MODE", help="SEQUENTIAL or PARALLEL")
    group.add_argument("--intra-op-threads", metavar="N")
    group.add_argument("--inter-op-threads", metavar="N")
    group.add_argument("--config-entry", **assignment(str, "KEY=VALUE"))
    group.add_argument("--free-dimension", **assignment(int, "NAME=SIZE"))


def session_options(given: Namespace) -> SessionOptions | None:
    """None if the user set nothing."""
    options = SessionOptions.from_file(given.options) if given.options else SessionOptions()
    flags = ("opt_level", "execution_mode", "intra_op_threads", "inter_op_threads")
    changes = {name: value for name in flags if (value := getattr(given, name)) is not None}
    if given.config_entry:
        changes["config_entries"] = {**options.config_entries, **dict(given.config_entry)}
    if given.free_dimension:
        pinned = {**options.free_dimension_overrides, **dict(given.free_dimension)}
        changes["free_dimension_overrides"] = pinned
    return replace(options, **changes) if changes or given.options else None
