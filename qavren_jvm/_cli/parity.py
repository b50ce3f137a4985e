"""Run a model, or replay a recording, in Java and in Python, and compare the outputs."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from qavren_jvm._cli import arguments, output
from qavren_jvm._cli.progress import shown_progress
from qavren_jvm._options import SessionOptions
from qavren_jvm.parity import compare
from qavren_jvm.parity.spec import Spec


def declare(parser: ArgumentParser) -> None:
    parser.add_argument("model", type=Path, help="an .onnx file, or a recording's folder")
    arguments.declare(parser, Spec)
    arguments.declare(parser, SessionOptions)
    output.declare_report(parser)


def run(given: Namespace) -> int:
    choices = arguments.keywords_with_options(given, Spec)
    with shown_progress() as progress:
        report = compare(given.model, progress=progress, **choices)
    return output.publish(report, given)
