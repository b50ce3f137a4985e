"""Run models, or replay a recording, in Java and in Python, and compare the outputs."""

from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import Any

from qavren_jvm._cli import models, output
from qavren_jvm._cli.progress import shown_progress
from qavren_jvm._report import Report
from qavren_jvm.parity.api import compare_with
from qavren_jvm.parity.sides import Runner
from qavren_jvm.parity.spec import Spec


def declare(parser: ArgumentParser) -> None:
    models.declare(parser, Spec)


def run(given: Namespace) -> int:
    with shown_progress() as progress:

        def compare(runner: Runner, model: Path, choices: dict[str, Any]) -> Report:
            def tell(label: str, done: int) -> None:
                progress(label if given.models == [model] else f"{model}: {label}", done)

            return compare_with(runner, model, Spec(**choices), tell)

        result = models.run_all(given, Spec, compare)
    return output.publish(result, given)
