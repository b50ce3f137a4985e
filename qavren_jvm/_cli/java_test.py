"""Write a Maven project that tests a model in Java against Python's outputs."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from qavren_jvm._cli import arguments, output
from qavren_jvm._codegen.java_test.project import write_project
from qavren_jvm._options import SessionOptions
from qavren_jvm.parity.spec import Spec

_FLAGS = {"inputs", "seed", "dims", "ranges", "edge_cases", "columns", "batch_size"}
_FLAGS |= {"atol", "rtol", "min_cosine", "max_flip_rate"}
_FLAGS |= {"ort_version", "jar", "service", "options", "python_options", "wheel_version"}
_FLAGS |= {"timeout", "memory_limit"}


def declare(parser: ArgumentParser) -> None:
    parser.add_argument("model", type=Path, help="an .onnx or .ort file")
    parser.add_argument("-o", "--output", type=Path, required=True, metavar="DIR")
    parser.add_argument("--package", metavar="NAME", help="of the Java classes")
    arguments.declare(parser, Spec, only=_FLAGS)
    arguments.declare(parser, SessionOptions)
    output.declare_json(parser)


def run(given: Namespace) -> int:
    spec = Spec(**arguments.keywords_with_options(given, Spec))
    project = write_project(given.model, given.output, spec, package=given.package)
    facts = {
        "files": project.files,
        "cases": project.cases,
        "ort_version": project.ort_version,
        "notes": project.notes,
    }
    return output.publish_facts(facts, project.findings, given.json)
