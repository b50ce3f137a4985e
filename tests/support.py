"""What the test suites share: versions, models and child processes."""

import os
import shutil
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
NEWEST = "1.29.0"
OLDEST = "1.17.0"


def model(graph, opset=17, ir_version=8):
    """A model's bytes, from a graph in ONNX's text syntax."""
    from onnx import parser

    imports = f'["": {opset}, "ai.onnx.ml": 3]'
    header = f"<ir_version: {ir_version}, opset_import: {imports}>"
    return parser.parse_model(header + graph).SerializeToString()


def minilm(name="onnx/model.onnx"):
    from huggingface_hub import hf_hub_download

    return Path(hf_hub_download("Xenova/all-MiniLM-L6-v2", name))


def tool(name):
    """The path of a program that a test needs. Only outside CI may its absence skip the test."""
    if found := shutil.which(name):
        return found
    (pytest.fail if os.environ.get("CI") else pytest.skip)(f"needs {name} on PATH")
    return None


def python(code, *args, check=True, timeout=120, **environment):
    """Run `code` in a new interpreter, which can import this module."""
    finished = subprocess.run(
        [sys.executable, "-c", textwrap.dedent(code), *map(str, args)],
        env=os.environ | {"PYTHONPATH": str(ROOT / "tests")} | environment,
        capture_output=True,
        text=True,
        timeout=timeout,
        check=False,
    )
    assert not check or finished.returncode == 0, finished.stdout + finished.stderr
    return finished
