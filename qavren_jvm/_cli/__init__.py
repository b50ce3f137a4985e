"""The `qavren-jvm` command: arguments and rendering only."""

import argparse
from collections.abc import Sequence

from qavren_jvm._cli import check, doctor, fetch, migrate, parity, record
from qavren_jvm._cli.output import report_error
from qavren_jvm.errors import QavrenError


def main(arguments: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(
        prog="qavren-jvm",
        description="Whether a model gives the same outputs in Java and in Python, and why not.",
        epilog="Exit status: 0 pass, 1 fail, 2 inconclusive or unable to run.",
    )
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for module in (parity, check, record, migrate, fetch, doctor):
        name = module.__name__.rpartition(".")[2]
        command = commands.add_parser(name, help=module.__doc__, description=module.__doc__)
        module.declare(command)
        command.set_defaults(run=module.run)
    given = parser.parse_args(arguments)
    try:
        return int(given.run(given))
    except (QavrenError, OSError) as error:
        return report_error(error, as_json=getattr(given, "json", False))
    except KeyboardInterrupt:
        return 130
