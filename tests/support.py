"""What the test suites share: versions, models and child processes."""

import os
import shutil
import subprocess
import sys
import textwrap
from collections import Counter
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
NEWEST = "1.29.0"
OLDEST = "1.17.0"
EVERY_PATH = range(24)
"""Enough calls with one layout to go from shared inputs, through staged ones, to pinned outputs."""


def model(graph, opset=17, ir_version=8):
    """A model's bytes, from a graph in ONNX's text syntax."""
    from onnx import parser

    imports = f'["": {opset}, "ai.onnx.ml": 3]'
    header = f"<ir_version: {ir_version}, opset_import: {imports}>"
    return parser.parse_model(header + graph).SerializeToString()


def identity(element="float", shape="[]", **header):
    return model(f"g({element}{shape} x) => ({element}{shape} y) {{ y = Identity(x) }}", **header)


def doubler(shape="[batch, 4]"):
    return model(f"g(float{shape} x) => (float{shape} y) {{ y = Add(x, x) }}")


def endless():
    """Loops `n` times, which for a large `n` is until it is terminated."""
    return model("""g(int64 n) => (float y) {
        zero = Constant<value = float {0}>()
        y = Loop(n, "", zero) <body = b(int64 i, bool go, float a) => (bool on, float sum) {
            on = Identity(go)
            one = Constant<value = float {1}>()
            sum = Add(a, one)
        }>
    }""")


def edited(content, edit):
    import onnx

    proto = onnx.load_from_string(content)
    edit(proto)
    return proto.SerializeToString()


def saved(folder, content, name="model.onnx"):
    (folder / name).write_bytes(content)
    return folder / name


def cli(*arguments, check=None, **options):
    """Run `qavren-jvm`. `check` is the exit status that it must have."""
    command = [sys.executable, "-m", "qavren_jvm", *map(str, arguments)]
    finished = subprocess.run(command, capture_output=True, text=True, timeout=280, **options)
    assert check in (None, finished.returncode), finished.stdout + finished.stderr
    return finished


def ort_jar(version=NEWEST):
    from qavren_jvm._artifacts.ort_jar import resolve
    from qavren_jvm._options import Settings

    return resolve(Settings(ort_version=version))


def compile_java(folder, *sources, classpath=()):
    entries = os.pathsep.join(map(str, classpath or [ort_jar(OLDEST)]))
    command = [tool("javac"), "--release", "17", "-encoding", "UTF-8", "-cp", entries, "-d", folder]
    subprocess.run([*command, *sources], check=True)
    return folder


def java(classpath, *arguments):
    """The command for a Java program."""
    return [tool("java"), "-cp", os.pathsep.join(map(str, classpath)), *map(str, arguments)]


def at_least(version, backend="jvm"):
    import qavren_jvm as qj

    return tuple(map(int, qj.ort_version(backend).split(".")[:2])) >= version


def wheel():
    """The installed one. CI runs the parity tests on the newest too."""
    from qavren_jvm._artifacts.ort_jar import wheel_version

    return wheel_version()


def causes(report):
    return [(finding.severity, finding.cause) for finding in report.findings]


def resident_mb():
    import psutil

    return psutil.Process().memory_info().rss / 1e6


def minilm(name="onnx/model.onnx"):
    from huggingface_hub import hf_hub_download

    return Path(hf_hub_download("Xenova/all-MiniLM-L6-v2", name))


def tool(name):
    """The path of a program that a test needs. Only outside CI may its absence skip the test."""
    if found := shutil.which(name):
        return found
    (pytest.fail if os.environ.get("CI") else pytest.skip)(f"needs {name} on PATH")
    return None


def functions_called(work, *arguments):
    """How often each Python function is entered during one call of `work`."""
    calls = Counter()
    sys.setprofile(
        lambda frame, event, _: calls.update([frame.f_code.co_qualname] * (event == "call"))
    )
    try:
        work(*arguments)
    finally:
        sys.setprofile(None)
    return calls


def python(code, *args, check=True, timeout=120, **environment):
    """Run `code` in a new interpreter, which can import this module."""
    environment = os.environ | environment
    path = filter(None, [str(ROOT / "tests"), environment.get("PYTHONPATH")])
    finished = subprocess.run(
        [sys.executable, "-c", textwrap.dedent(code), *map(str, args)],
        env=environment | {"PYTHONPATH": os.pathsep.join(path)},
        capture_output=True,
        text=True,
        timeout=timeout,
        check=False,
    )
    assert not check or finished.returncode == 0, finished.stdout + finished.stderr
    return finished
