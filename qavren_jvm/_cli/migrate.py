"""Write a Python module for each recorded model, and a test that proves it."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from qavren_jvm._cli import output
from qavren_jvm._codegen.migration import migrate


def declare(parser: ArgumentParser) -> None:
    parser.add_argument("recording", type=Path)
    parser.add_argument("-o", "--output", type=Path, required=True, metavar="DIR")
    parser.add_argument("--target", choices=["onnxruntime", "qavren_jvm"], default="onnxruntime")
    parser.add_argument("--model-file", type=Path, metavar="FILE", help="if none was recorded")
    parser.add_argument(
        "--python", metavar="TARGET", help="the function to test, if not the one that pipeline ran"
    )
    output.declare_json(parser)


def run(given: Namespace) -> int:
    result = migrate(
        given.recording,
        given.output,
        target=given.target,
        model_file=given.model_file,
        python=given.python,
    )
    facts = {"files": result.files, "unused_sessions": result.unused_sessions}
    return output.publish_facts(facts, result.findings, given.json)
