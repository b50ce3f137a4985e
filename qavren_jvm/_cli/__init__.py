"""The `qavren-jvm` command: arguments and rendering only."""

import argparse
import importlib
import itertools
import sys
from collections.abc import Sequence
from typing import NoReturn

from qavren_jvm._cli.arguments import Parser
from qavren_jvm._cli.output import report_error
from qavren_jvm.errors import OptionsError

_COMMANDS = ("parity", "pipeline", "check", "record", "migrate", "java-test", "fetch", "doctor")


def main(arguments: Sequence[str] | None = None) -> int:
    parser = Parser(
        prog="qavren-jvm",
        description="Whether a model gives the same outputs in Java and in Python, and why not.",
        epilog="Exit status: 0 pass, 1 fail, 2 inconclusive or unable to run.",
    )
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    arguments = sys.argv[1:] if arguments is None else arguments
    # Only the command that is asked for is imported, unless they all have to be listed.
    for name in [name for name in _COMMANDS if name in arguments[:1]] or _COMMANDS:
        module = importlib.import_module(f"{__name__}.{name.replace('-', '_')}")
        command = commands.add_parser(name, help=module.__doc__, description=module.__doc__)
        module.declare(command)
        command.set_defaults(run=module.run)
    try:
        given = parser.parse_args(arguments)
        return int(given.run(given))
    except Exception as error:  # a pipeline must get its status and its JSON, whatever happened
        own_arguments = itertools.takewhile(lambda each: each != "--", arguments)
        return report_error(error, as_json="--json" in own_arguments)
    except KeyboardInterrupt:
        return 130
