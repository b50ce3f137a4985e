"""A gate replaces the element-wise test, and a reference shows which side is nearer."""

import json
import sys

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as hnp

import qavren_jvm as qj
from qavren_jvm._report.html import as_html
from qavren_jvm._report.terminal import as_text
from qavren_jvm.parity import Tolerance, compare
from qavren_jvm.parity.metrics import Gate, compare_outputs

from sample_models import with_weights
from support import causes, python, saved, tool

SHIFT = "g(float[n, 2] x, float[2] w) => (float[n, 2] y, int64[n] label) {}".format(
    "{ y = Add(x, w) label = ArgMax<axis = 1, keepdims = 0>(y) }"
)
CONTENT = with_weights(SHIFT, w=np.float32([0.5, 0.5]))
OTHER = qj.SessionOptions(initializers={"w": np.float32([0.7, 0.5])})
X = np.float32([[100, 200]] * 98 + [[0.5, 0.6], [30, 10]])  # only row 98 flips


def gated(actual, expected, name="y", **limits):
    tolerance = Tolerance(gate=Gate(**limits))
    return compare_outputs({name: np.array(actual)}, {name: np.array(expected)}, tolerance)[name]


@given(
    rows=hnp.arrays("f", (2, 5, 3), elements=st.floats(0.125, 8, width=32)),
    limit=st.floats(0.5, 0.999),
)
def test_the_figures_are_those_of_plain_numpy(rows, limit):
    a, b = rows.astype(float)
    cosines = (a * b).sum(1) / np.linalg.norm(a, axis=1) / np.linalg.norm(b, axis=1)
    found = gated(*rows, min_cosine=limit, max_flip_rate=0.2)
    flips = (a.argmax(1) != b.argmax(1)).sum()
    assert (found.gate.low_rows, found.gate.flips) == ((cosines < limit).sum(), flips)
    assert found.agrees == (cosines.min() >= limit and flips <= 1)


@pytest.mark.parametrize(
    ("actual", "expected", "agrees"),
    [
        ([[1, np.nan]], [[1, 1e-9]], False),
        ([[0.0, 0]], [[1.0, 2]], False),
        ([[0.0, 0], [1, 2]], [[0.0, 0], [1, 2.01]], True),
        ([[-np.inf, 1, 2]], [[-np.inf, 1, 2.01]], True),
        ([[-np.inf, 1, 2]], [[-np.inf, 2, 1]], False),
        ([[1.0], [2]], [[1.0], [2.01]], False),
        ([1.0, 2], [1.0, 2.01], False),
        ([[1.0, 2]], [[1.0, 2, 3]], False),
    ],
)
def test_a_cosine_excuses_nothing_that_it_cannot_see(actual, expected, agrees):
    assert gated(actual, expected, min_cosine=0.99).agrees is agrees


def test_a_flip_rate_for_all_leaves_features_to_the_tolerance():
    values = [[1.0, 2]], [[1.0, 3]]
    assert gated(*values, "logits", max_flip_rate=0).agrees
    assert not gated(*values, "embedding", max_flip_rate=0).agrees
    assert gated(*values, "embedding", max_flip_rate=0, names_scores=True).agrees


def test_a_rate_holds_over_all_batches_and_the_worst_rows_are_listed():
    table = pa.table({"a": X[:, 0], "b": X[:, 1], "id": [f"k{n}" for n in range(100)]})
    choices = {"python_options": OTHER, "key": "id", "batch_size": 10, "min_cosine": 0.99}
    report = compare(CONTENT, table, max_flip_rate=0.01, **choices)
    assert (report.verdict, report.findings) == ("pass", [])
    worst = report.cells[0].rows.worst[0]
    assert (worst.key, worst.label_flipped) == ("k98", True)
    assert worst.cosine == pytest.approx(0.9959, abs=1e-4)
    report = compare(CONTENT, table, max_flip_rate={"label": 0.009}, **choices)
    assert causes(report) == [("error", "options")]
    assert "1 of 100 rows in another class" in report.findings[0].message


def test_a_cosine_fails_on_generated_inputs_with_its_worst_row():
    choices = {"python_options": OTHER, "max_flip_rate": 1, "ranges": {"x": (1, 2)}}
    assert compare(CONTENT, min_cosine=0.98, **choices).passed
    report = compare(CONTENT, min_cosine={"y": 0.9999}, **choices)
    assert causes(report) == [("error", "options")]
    worst = str(report.cells[0].outputs["y"].gate.worst[0])
    assert worst in report.findings[0].message
    assert worst in as_html(report)


@pytest.mark.parametrize(
    ("choices", "said"),
    [
        ({"min_cosine": {"label": 0.9}}, "cannot judge the output 'label'"),
        ({"min_cosine": {"z": 0.9}}, "the model's outputs are"),
        ({"min_cosine": {"y": 0.9}, "atol": {"y": 1}}, "both a tolerance and a gate"),
        ({"max_flip_rate": 5}, "from 0 to 1"),
    ],
)
def test_a_gate_that_would_judge_nothing_is_refused(choices, said):
    with pytest.raises(qj.OptionsError, match=said):
        compare(CONTENT, X, **choices)


def test_a_reference_shows_the_nearer_side(tmp_path):
    original = saved(tmp_path, with_weights(SHIFT, w=np.float32([0.65, 0.5])))
    feeds = iter([X])  # which has to last for three passes
    report = compare(CONTENT, feeds, python_options=OTHER, reference=original, max_flip_rate=1)
    found = report.cells[0].reference
    assert (report.verdict, found["y"].nearer, found["label"].nearer) == (
        "pass",
        "Python",
        "Python",
    )
    assert found["y"].java.relative_error == pytest.approx(
        3 * found["y"].python.relative_error, 1e-2
    )
    assert (found["label"].java.flips, found["label"].python.flips) == (1, 0)
    assert "From the reference" in as_text(report)


def test_a_reference_may_have_more_bits_but_no_other_inputs(tmp_path):
    graph = "g({0}[n, 2] {1}) => ({0}[n, 2] y) {{ y = Sqrt({1}) }}"
    half = with_weights(graph.format("float16", "x"))
    original = saved(tmp_path, with_weights(graph.format("float", "x")))
    found = compare(half, X.astype("f2"), reference=original).cells[0].reference["y"]
    assert (found.nearer, found.java.relative_error < 1e-3) == ("neither", True)
    unfit = saved(tmp_path, with_weights(graph.format("float", "z")), "z.onnx")
    report = compare(CONTENT, X, python_options=OTHER, reference=unfit)
    assert causes(report) == [("error", "options"), ("warning", "model")]
    assert "the reference refused" in report.findings[1].message


def test_a_tolerance_that_names_its_output_outranks_a_gate_for_all():
    choices = {"python_options": OTHER, "min_cosine": 0.9, "max_flip_rate": 1}
    report = compare(CONTENT, X, atol={"y": 0.1}, **choices)
    assert (report.verdict, report.cells[0].outputs["y"].gate) == ("fail", None)
    assert "min_cosine judged no output" in report.notes[-1]
    assert compare(CONTENT, X, atol=0.1, **choices).passed


def test_rows_of_nan_do_not_dilute_a_rate():
    empty = [[np.nan, np.nan]] * 199
    assert not gated([*empty, [1, 2]], [*empty, [2, 1]], max_flip_rate=0.01).agrees


@pytest.mark.slow
def test_gates_and_a_reference_on_spark(tmp_path):
    tool("java")
    code = f"""
        import sys, numpy, qavren_jvm as qj
        from pyspark.sql import SparkSession
        from qavren_jvm.parity import compare
        builder = SparkSession.builder.master("local[2]").config("spark.ui.enabled", "false")
        spark = builder.config("spark.driver.host", "127.0.0.1").getOrCreate()
        frame = spark.createDataFrame({X.tolist()}, ["a", "b"])
        other = qj.SessionOptions(initializers={{"w": numpy.float32([0.7, 0.5])}})
        gates = dict(min_cosine=0.99, max_flip_rate=0.01, reference=sys.argv[2])
        print(compare(sys.argv[1], frame, python_options=other, **gates).to_json())
        spark.stop()
    """
    original = saved(tmp_path, with_weights(SHIFT, w=np.float32([0.65, 0.5])), "original.onnx")
    report = json.loads(
        python(
            code, saved(tmp_path, CONTENT), original, timeout=280, PYSPARK_PYTHON=sys.executable
        ).stdout
    )
    (cell,) = report["cells"]
    assert (report["verdict"], cell["rows"]["worst"][0]["position"]) == ("pass", 98)
    assert (cell["outputs"]["y"]["gate"]["flips"], cell["reference"]["y"]["nearer"]) == (
        1,
        "Python",
    )
