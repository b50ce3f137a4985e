"""Show which Java, jar and wheel are in use, and whether they run a model."""

from argparse import ArgumentParser, Namespace

from qavren_jvm._cli import output
from qavren_jvm.parity.doctor import examine


def declare(parser: ArgumentParser) -> None:
    output.declare_json(parser)


def run(given: Namespace) -> int:
    return output.publish_facts(*examine(), given.json)
