"""Run a Java method and its Python port on raw samples, and say at which stage they part."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from qavren_jvm._cli import arguments, output
from qavren_jvm._cli.progress import shown_progress
from qavren_jvm.parity.pipelines.api import compare_pipelines
from qavren_jvm.parity.pipelines.spec import PipelineSpec


def declare(parser: ArgumentParser) -> None:
    arguments.declare(parser, PipelineSpec)
    parser.add_argument(
        "-o", "--output", type=Path, metavar="DIR", help="keep both recordings and the results"
    )
    output.declare_report(parser)


def run(given: Namespace) -> int:
    with shown_progress() as progress:
        report = compare_pipelines(progress=progress, **arguments.keywords(given, PipelineSpec))
    return output.publish(report, given)
