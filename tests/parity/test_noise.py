"""Rounding passes, and a fault barely above it does not."""

from collections import Counter

import numpy as np
import onnx
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as hnp

import qavren_jvm as qj
from qavren_jvm._model import ModelSource
from qavren_jvm.parity import Tolerance, compare
from qavren_jvm.parity.diagnosis.weights import Weights, one_bit_away
from qavren_jvm.parity.inputs.case import Case
from qavren_jvm.parity.sides import Side, WorkerPool

from sample_models import with_weights
from support import causes, saved

RANDOM = np.random.default_rng(0)
WEIGHTS = (30 * RANDOM.standard_normal((256, 256))).astype("f")
FEED = {"x": RANDOM.standard_normal((128, 256), "f")}
LAYER = "g(float[b, 256] x, float[256, 256] w) => (float[b, 256] y)"
PRODUCT = with_weights(LAYER + "{ y = MatMul(x, w) }", w=WEIGHTS)
NUDGED = one_bit_away(WEIGHTS, RANDOM)


def against(weights, content=PRODUCT, feed=FEED, **choices):
    """Python's side has other weights."""
    options = qj.SessionOptions(initializers={"w": weights})
    return compare(content, feed, python_options=options, **choices)


def test_the_last_bits_pass_without_a_finding():
    report = against(NUDGED)
    found = report.cells[0].outputs["y"]
    assert (report.verdict, report.findings, found.status) == ("pass", [], "within noise")
    assert found.beyond
    assert found.relative_error == pytest.approx(found.noise, rel=0.5)


def test_the_unmoved_model_runs_once_for_all_draws(monkeypatch):
    runs, run = Counter(), WorkerPool.run

    def counted(pool, sides, case):
        runs[tuple(side.name for side in sides)] += 1
        return run(pool, sides, case)

    monkeypatch.setattr(WorkerPool, "run", counted)
    assert not against(WEIGHTS * 2).passed
    assert runs["its twin",] == 3 * runs["Python",] > 0


def test_a_stated_tolerance_decides_alone():
    assert causes(against(NUDGED, tolerance=Tolerance(1e-5, 1e-4))) == [("error", "options")]


def test_weights_in_another_file_have_noise_too(tmp_path):
    onnx.save(onnx.load_from_string(PRODUCT), tmp_path / "m.onnx", save_as_external_data=True)
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    other = qj.SessionOptions(initializers={"w": NUDGED})
    report = compare(tmp_path / "m.onnx", FEED, other, python_options=qj.SessionOptions())
    assert report.cells[0].status == "within noise"
    assert before == {path: path.read_bytes() for path in tmp_path.iterdir()}


def test_a_scaled_matrix_fails_with_its_node():
    graph = LAYER + "{ a = MatMul(x, v) b = MatMul(a, w) y = MatMul(b, v) }"
    (finding,) = against(
        WEIGHTS * 1.001, with_weights(graph, v=WEIGHTS, w=WEIGHTS), locate=True
    ).findings
    assert (finding.severity, finding.cause, finding.location.tensor) == ("error", "options", "b")
    assert not finding.location.fused


def test_one_wrong_element_among_many_fails_with_its_node():
    graph = LAYER.replace("256, 256", "128, 256") + "{ a = MatMul(x, v) y = Mul(a, w) }"
    (factors := np.ones((128, 256), "f")).flat[np.abs(FEED["x"] @ WEIGHTS).argmax()] = 1.01
    content = with_weights(graph, v=WEIGHTS, w=np.ones_like(factors))
    (finding,) = against(factors, content, locate=True).findings
    assert (finding.severity, finding.cause, finding.location.op_type) == (
        "error",
        "options",
        "Mul",
    )


def test_a_wrong_column_of_small_numbers_fails_beside_large_ones():
    weights = WEIGHTS * np.float32([1e-5] + [1e3] * 255)
    content = with_weights(LAYER + "{ y = MatMul(x, w) }", w=weights)
    assert against(weights * np.float32([-1] + [1] * 255), content).verdict == "fail"


def test_tiny_outputs_of_opposite_signs_fail():
    content = with_weights(
        "g(float[n] x, float[1] w) => (float[n] y) { y = Mul(x, w) }", w=np.float32([1e-6])
    )
    assert against(np.float32([-1e-6]), content, {"x": [1, 2]}).verdict == "fail"


def test_a_case_near_zero_neither_fails_nor_hides_a_fault():
    weights = np.float32([[0.3], [-0.3]])
    content = with_weights(
        "g(float[1, 2] x, float[2, 1] w) => (float[1, 1] y) { y = MatMul(x, w) }", w=weights
    )
    feeds = [np.float32([[5, 1]])] + [np.float32([[1 + step * 1e-5, 1]]) for step in range(1, 12)]
    nudged = np.nextafter(weights, np.float32(1))
    assert against(nudged, content, feeds).findings == []
    assert against(nudged * np.float32(1.001), content, feeds).verdict == "fail"


def test_large_noise_passes_with_a_warning_that_gives_the_cause():
    # The second layer spreads each value that crosses a step over its whole row.
    nodes = """{
        a = MatMul(x, w)
        a_steps, a_scale, a_zero = DynamicQuantizeLinear(a)
        a_rounded = DequantizeLinear(a_steps, a_scale, a_zero)
        b = MatMul(a_rounded, w)
        b_steps, b_scale, b_zero = DynamicQuantizeLinear(b)
        y = DequantizeLinear(b_steps, b_scale, b_zero)
    }"""
    feed = {"x": np.random.default_rng(1).standard_normal((4096, 256), "f")}
    report = against(NUDGED, with_weights(LAYER + nodes, w=WEIGHTS), feed)
    assert (report.verdict, causes(report)) == ("pass", [("warning", "options")])
    assert "could hide there" in report.findings[0].message


def test_noise_as_large_as_the_output_is_inconclusive():
    graph = LAYER + "{ a = MatMul(x, w) b = MatMul(x, v) y = Sub(a, b) }"
    report = against(NUDGED, with_weights(graph, w=WEIGHTS, v=one_bit_away(WEIGHTS, RANDOM)))
    assert report.verdict == "inconclusive"
    assert "swamps" in report.findings[0].message


def test_a_small_probability_rounds_as_one_does():
    graph = "g(float[n] x, float[1] w) => (float[n] y) { a = Add(x, w) y = Sigmoid(a) }"
    content = with_weights(graph, w=np.float32([0]))
    feed = {"x": np.linspace(-17, -14, 999, dtype="f")}
    assert against(np.float32([1e-3]), content, feed).cells[0].status == "within noise"
    assert against(np.float32([2]), content, feed).verdict == "fail"


def test_what_decides_or_is_logic_never_moves(tmp_path):
    graph = """g(float[n, 1] x) => (float[n, 1] y) {
        s = ai.onnx.ml.Scaler<offset = [0.1], scale = [0.3]>(x)
        leaf = ai.onnx.ml.TreeEnsembleRegressor<nodes_values = [0.7], target_weights = [0.9]>(s)
        shifted = Add(x, shift)
        above = Greater(shifted, limit)
        open = Sub(one, leaf)
        square = Pow(open, power)
        y = Mul(square, gain)
    }"""
    constants = {"shift": 0.1, "limit": 0.3, "one": 1, "power": 1.5, "gain": 0.7}
    path = saved(
        tmp_path,
        with_weights(graph, **{name: np.float32([value]) for name, value in constants.items()}),
    )

    def numbers(model):
        listed = {
            each.name: list(each.floats) for node in model.graph.node for each in node.attribute
        }
        return listed | {each.name: each.raw_data for each in model.graph.initializer}

    (folder := tmp_path / "twin").mkdir()
    side = Side("", path, "native", qj.SessionOptions())
    twin = Weights(onnx.load(path), ModelSource.of(path), folder).move(side, RANDOM)
    before, after = numbers(onnx.load(path)), numbers(onnx.load(twin.model))
    assert {name for name in before if before[name] != after[name]} == {"target_weights", "gain"}


@given(hnp.arrays(st.sampled_from([np.float16, np.float32, np.float64]), 9), st.integers(0, 99))
def test_a_weight_moves_to_a_neighbour_and_stays_finite_and_nonzero(weights, seed):
    moved = one_bit_away(weights, np.random.default_rng(seed))
    limits = np.finfo(weights.dtype)
    free = (np.abs(weights) > limits.smallest_subnormal) & (np.abs(weights) < limits.max)
    assert moved[~free].tobytes() == weights[~free].tobytes()
    assert (moved[free] != weights[free]).all()
    assert (np.nextafter(weights[free], moved[free]) == moved[free]).all()
    assert (np.isfinite(moved[free]) & (moved[free] != 0)).all()


def test_one_unstable_row_does_not_hide_a_fault_in_the_others():
    graph = LAYER + "{ a = MatMul(x, v) b = Sin(a) y = MatMul(b, w) }"
    content = with_weights(graph, v=WEIGHTS / 500, w=WEIGHTS)
    (x := FEED["x"].copy())[0, 0] = 9_999_999
    assert against(WEIGHTS * 1.001, content, {"x": x}).verdict == "fail"
    moved = qj.SessionOptions(initializers={"v": one_bit_away(WEIGHTS / 500, RANDOM)})
    assert compare(content, {"x": x}, python_options=moved).cells[0].status == "within noise"


def test_inputs_stand_in_for_missing_weights(tmp_path):
    graph = "g(float[n, n] x, float[n, n] z) => (float[n, n] y) { a = MatMul(x, x) y = Add(a, z) }"
    case = Case("given", {"x": WEIGHTS, "z": WEIGHTS})
    for weights, moving in (({}, ["x"]), ({"z": WEIGHTS}, [])):
        source = ModelSource.of(content := with_weights(graph, **weights))
        found = Weights(onnx.load_from_string(content), source, tmp_path)
        found.move(Side("Python", tmp_path, "native", qj.SessionOptions()), RANDOM)
        feed = found.move_feed(case, RANDOM).feed
        assert [name for name in feed if (feed[name] != WEIGHTS).any()] == moving


def test_many_flips_within_the_tolerance_get_a_warning():
    graph = "g(float[n, 4] x, float[4] w) => (float[n, 4] y) { y = Add(x, w) }"
    level = np.full(4, 1e4, "f")
    feed = {"x": FEED["x"][:, :4]}
    report = against(level + np.float32([0.5, -0.5, 0, 0]), with_weights(graph, w=level), feed)
    assert (report.verdict, causes(report)) == ("pass", [("warning", "inputs")])
    assert "top class differs" in report.findings[0].message
