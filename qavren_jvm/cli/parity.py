"""Run a model, or replay a recording, in Java and in Python, and compare the outputs."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from qavren_jvm.cli import arguments, output
from qavren_jvm.cli.arguments import assignment
from qavren_jvm.options import SessionOptions
from qavren_jvm.parity import Tolerance, compare


def declare(parser: ArgumentParser) -> None:
    parser.add_argument("model", type=Path, help="an .onnx file, or a recording's folder")
    arguments.declare_jars(parser)
    parser.add_argument("--sweep", action="store_true", help="every OptLevel and ExecutionMode")
    parser.add_argument("--locate", action="store_true", help="name the node that differs first")
    parser.add_argument("--save-failures", type=Path, metavar="DIR", help="as test_data_set_N")
    parser.add_argument("--atol", help="absolute tolerance", **assignment(float, "[OUTPUT=]X"))
    parser.add_argument("--rtol", help="relative tolerance", **assignment(float, "[OUTPUT=]X"))
    parser.add_argument("--timeout", type=float, metavar="SECONDS", help="for each run (120)")
    parser.add_argument("--memory-limit", type=int, metavar="MIB", help="for each side")
    output.declare_report(parser)
    arguments.declare_options(parser)
    parser.add_argument(
        "--python-options", type=Path, metavar="FILE", help="Python's options, if they differ"
    )
    generated = parser.add_argument_group("generated inputs")
    generated.add_argument("--seed", type=int, default=0)
    generated.add_argument("--dim", help="sizes to try", **assignment(_sizes, "NAME=N[,N...]"))
    generated.add_argument("--range", help="both included", **assignment(_range, "INPUT=LOW:HIGH"))
    generated.add_argument("--no-edge-cases", action="store_true")
    own = parser.add_argument_group("your own inputs")
    own.add_argument(
        "--inputs", type=Path, metavar="PATH", help=".npz, .npy, .json, .parquet, .csv or a folder"
    )
    own.add_argument("--columns", help="of a table", **assignment(_names, "INPUT=A[,B...]"))
    own.add_argument("--key", metavar="COLUMN", help="identifies a table's rows in the report")
    own.add_argument("--batch-size", type=int, metavar="ROWS")
    own.add_argument("--model-file", type=Path, metavar="FILE", help="for a recording without one")


def run(given: Namespace) -> int:
    atol, rtol = dict(given.atol), dict(given.rtol)
    tolerance = {
        name: Tolerance(atol.get(name, atol.get("*")), rtol.get(name, rtol.get("*")))
        for name in atol | rtol
    }
    with output.progress() as progress:
        report = compare(
            given.model,
            given.inputs,
            arguments.session_options(given),
            ort_version=given.ort_version,
            jar=given.jar,
            python_options=given.python_options and SessionOptions.from_file(given.python_options),
            sweep=given.sweep,
            tolerance=tolerance,
            strict=given.strict,
            locate=given.locate,
            save_failures=given.save_failures,
            seed=given.seed,
            dims=dict(given.dim),
            ranges=dict(given.range),
            edge_cases=not given.no_edge_cases,
            columns=dict(given.columns),
            key=given.key,
            batch_size=given.batch_size,
            timeout=given.timeout,
            memory_limit=given.memory_limit and given.memory_limit << 20,
            model_file=given.model_file,
            progress=progress,
        )
    return output.publish(report, given)


def _names(text: str) -> list[str]:
    return text.split(",")


def _sizes(text: str) -> list[int]:
    return list(map(int, _names(text)))


def _range(text: str) -> tuple[float, float]:
    low, high = (int(end) if end.lstrip("-").isdecimal() else float(end) for end in text.split(":"))
    return low, high
