"""Tell whether a Java service can run a model."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from qavren_jvm.cli import arguments, output
from qavren_jvm.parity import check


def declare(parser: ArgumentParser) -> None:
    parser.add_argument("model", type=Path)
    arguments.declare_jars(parser)
    output.declare_report(parser)
    arguments.declare_options(parser)


def run(given: Namespace) -> int:
    options = arguments.session_options(given)
    jars = {"ort_version": given.ort_version, "jar": given.jar}
    return output.publish(check(given.model, options, strict=given.strict, **jars), given)
