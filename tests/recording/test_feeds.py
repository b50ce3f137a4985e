"""A real Java recording against Python's feeds, tables and recordings."""

import sys

import numpy as np
import pyarrow as pa
import pytest

from qavren_jvm.parity import compare

from support import causes, cli, doubler, java, model, ort_jar, saved

X = np.float32([[1, 2, 3, 4], [5, 6, 7, 9], [20, 10, 40, 30], [8, 3, 1, 7]])
CENTRED = model("""g(float[n, 4] x) => (float[n, 4] y) {
    mean = ReduceMean<axes = [0]>(x)
    y = Sub(x, mean)
}""")
APP = """
import sys, numpy, onnxruntime
options = onnxruntime.SessionOptions()
if sys.argv[2:]:
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
onnxruntime.InferenceSession(sys.argv[1], options).run(None, {"x": numpy.load("x.npy")})
"""


@pytest.fixture
def in_java(classes, tmp_path):
    def record(*batches, content=None):
        texts = [";".join(",".join(map(str, row)) for row in batch) for batch in batches]
        command = java(
            [classes, ort_jar()], "Feeder", saved(tmp_path, content or doubler()), *texts
        )
        cli("record", "-o", tmp_path / "java", "--", *command, check=0)
        return tmp_path / "java"

    return record


@pytest.fixture
def in_python(tmp_path):
    def record(x, content, *flags):
        np.save(tmp_path / "x.npy", x)
        command = [sys.executable, "-c", APP, saved(tmp_path, content, "own.onnx"), *flags]
        cli("record", "-o", "python", "--", *command, check=0, cwd=tmp_path)
        return tmp_path / "python"

    return record


def test_other_orders_batches_and_forms_agree(in_java, in_python):
    recording = in_java(X[[3, 0, 2]], X[[1]])
    table = pa.table(dict(zip("abcd", X.T, strict=True)))
    for inputs in (list(X[:, None]), table, in_python(X, doubler())):
        report = compare(recording, inputs)
        assert (report.verdict, report.findings, report.stage) == ("pass", [], None)
        assert "Java fed 4 rows in 2 runs" in report.notes[-2]
        assert "4 were paired with an equal row" in report.notes[-2]
        assert "after the run" in report.notes[-1]


def test_a_mistake_is_named_with_its_effect_and_can_be_accepted(in_java, in_python):
    recording, python = in_java(X[::-1] * 255), in_python(X, doubler())
    report = compare(recording, python)
    assert (causes(report), report.stage) == ([("error", "inputs")], "inputs")
    assert "times 255" in report.findings[0].message
    assert "relative error of 2.5e+02" in report.findings[0].message
    accepted = compare(recording, python, input_rtol={"x": 255})
    assert accepted.passed
    assert "accepts the inputs of 4 rows" in " ".join(accepted.notes)


def test_rows_that_only_one_side_has_are_listed(in_java):
    recording = in_java(X[:3])
    more, fewer = (compare(recording, x).findings for x in (X, X[:2]))
    assert "Only Python has row 3 of the given feed" in more[0].message
    assert "Only Java has row 2 of test_data_set_0" in fewer[0].message
    assert compare(recording, []).verdict == "inconclusive"


def test_a_second_recording_in_the_folder_is_compared_too(in_java):
    in_java(X[:1])
    assert compare(in_java(X[:1] * 255), X[:1]).verdict == "fail"


@pytest.mark.parametrize("recorded", [False, True])
def test_batching_that_changes_the_outputs(in_java, in_python, recorded):
    recording = in_java(X[:2], X[2:], content=CENTRED)
    report = compare(recording, in_python(X, CENTRED) if recorded else X)
    assert (report.verdict, report.stage) == ("fail", "model")
    assert ["batching" in finding.message for finding in report.findings] == [True]


def test_another_model_file(in_java, in_python):
    tripler = model("g(float[n, 4] x) => (float[n, 4] y) { y = Sum(x, x, x) }")
    report = compare(in_java(X), in_python(X, tripler))
    assert (causes(report), report.stage) == ([("error", "model"), ("warning", "model")], "model")


def test_pythons_recorded_options_are_replayed(in_java, in_python):
    content = model("""g(float[n, 4] x) => (float[n, 4] y)
        <float fine = {0.02}, float coarse = {3.0}, uint8 z = {128}> {
        q = QuantizeLinear(x, fine, z)
        d = DequantizeLinear(q, fine, z)
        r = QuantizeLinear(d, coarse, z)
        e = DequantizeLinear(r, coarse, z)
        y = Neg(e)
    }""")
    report = compare(in_java(X / 20, content=content), in_python(X / 20, content, "unoptimised"))
    assert (causes(report), report.stage) == ([("error", "options")], "model")
    assert "opt_level" in report.findings[0].hint
