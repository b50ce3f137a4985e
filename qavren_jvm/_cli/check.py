"""Tell whether a Java service can run models, and what will differ in production."""

from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import Any

from qavren_jvm._cli import models, output
from qavren_jvm._model import ModelSource
from qavren_jvm._report import Report
from qavren_jvm.parity.checking import check_with
from qavren_jvm.parity.java_side import CheckSpec
from qavren_jvm.parity.sides import Runner


def declare(parser: ArgumentParser) -> None:
    models.declare(parser, CheckSpec)


def run(given: Namespace) -> int:
    return output.publish(models.run_all(given, CheckSpec, _check), given)


def _check(runner: Runner, model: Path, choices: dict[str, Any]) -> Report:
    return check_with(runner, ModelSource.of(model), CheckSpec(**choices))
