"""Tell whether a Java service can run a model."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from qavren_jvm._cli import arguments, output
from qavren_jvm._options import SessionOptions
from qavren_jvm.parity import check
from qavren_jvm.parity.java_side import CheckSpec


def declare(parser: ArgumentParser) -> None:
    parser.add_argument("model", type=Path)
    arguments.declare(parser, CheckSpec)
    arguments.declare(parser, SessionOptions)
    output.declare_report(parser)


def run(given: Namespace) -> int:
    choices = arguments.keywords_with_options(given, CheckSpec)
    return output.publish(check(given.model, **choices), given)
