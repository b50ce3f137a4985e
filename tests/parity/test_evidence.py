"""A pass needs evidence, and what gives little of it says so."""

import numpy as np
import onnx
import pytest

from qavren_jvm._model import data_sets, declared_signature
from qavren_jvm.parity import compare

from sample_models import with_weights
from support import causes, doubler, model


def one_to_one(body, constants=""):
    return model(f"g(float[b, 4] x) => (float[b, 4] y) {constants} {{ {body} }}")


@pytest.mark.parametrize(
    ("content", "inputs"),
    [
        (one_to_one("zero = Sub(x, x) y = Div(zero, zero)"), None),
        (doubler(), np.zeros((0, 4), "f")),
        (doubler(), np.full((2, 4), np.inf, "f")),
        (model("g(float[4] x) => (int64[1, ?] y) { zero = Sub(x, x) y = NonZero(zero) }"), None),
    ],
    ids=["all NaN", "empty batch", "all infinite", "empty output"],
)
def test_no_finite_element_is_inconclusive(content, inputs):
    report = compare(content, inputs)
    assert (report.verdict, report.cells[0].status) == ("inconclusive", "not compared")
    assert causes(report) == [("warning", "inputs")]


def test_edge_cases_alone_are_no_evidence_and_refused_cases_are_named():
    lookup = model("g(int64[n] i) => (float[n] y) <float[2] t = {1, 2}> { y = Gather(t, i) }")
    report = compare(lookup, ranges={"i": (5, 9)})
    assert (report.verdict, report.cells[0].cases_compared) == ("inconclusive", 1)
    assert report.cells[0].refused_cases == ["case 0 (n=1)", "case 1 (n=2)", "case 2 (n=5)"]


def test_one_output_with_no_evidence_is_a_warning():
    graph = "g(float[4] x) => (float[4] y, float[4] z) { y = Neg(x) o = Sub(x, x) z = Div(o, o) }"
    report = compare(model(graph))
    assert (report.verdict, causes(report)) == ("pass", [("warning", "inputs")])
    assert "element of 'z'" in report.findings[0].message


@pytest.mark.parametrize(
    ("content", "said"),
    [
        (one_to_one("zero = Sub(x, x) y = Cos(zero)"), "constant"),
        (one_to_one("y = Mul(x, k)", "<float k = {1e-7}>"), "near zero"),
        (one_to_one("y = Mul(x, k)", "<float k = {1e12}>"), "exploded"),
    ],
)
def test_generated_inputs_that_barely_test_the_model(content, said):
    report = compare(content)
    assert (report.verdict, causes(report)) == ("pass", [("warning", "inputs")])
    assert said in report.findings[0].message
    assert not compare(content, np.float32([[1, 2, 3, 4]] * 2)).findings


def test_an_svc_far_from_its_training_data_is_constant():
    from skl2onnx import to_onnx
    from sklearn.datasets import load_wine
    from sklearn.svm import SVC

    x, labels = load_wine(return_X_y=True)
    content = to_onnx(
        SVC().fit(x, labels), x[:1].astype("f"), target_opset=17, options={"zipmap": False}
    )
    assert "constant" in compare(content.SerializeToString()).findings[0].message


@pytest.mark.parametrize(("factor", "expected"), [(1, []), (1.01, [("error", "model")])])
def test_expected_outputs_are_compared_within_the_noise(tmp_path, factor, expected):
    random = np.random.default_rng(0)
    weights, x = (
        30 * random.standard_normal((256, 256), "f"),
        random.standard_normal((64, 256), "f"),
    )
    content = with_weights(
        "g(float[b, 256] x) => (float[b, 256] y) { y = MatMul(x, w) }", w=weights
    )
    y = (x.astype(float) @ weights * factor).astype("f")
    data_sets.save(tmp_path, declared_signature(onnx.load_from_string(content)), {"x": x}, {"y": y})
    assert causes(compare(content, tmp_path)) == expected


def test_expected_doubles_are_compared_by_value_and_saved_with_a_failure(tmp_path):
    content = model("g(float[n] x) => (float[n] y) { y = Sqrt(x) }")
    signature, x = declared_signature(onnx.load_from_string(content)), np.float32([2, 3])
    for name, power in (("right", 0.5), ("wrong", 0.6)):
        folder = data_sets.save(tmp_path / name, signature, {"x": x}, {})
        onnx.save_tensor(
            onnx.numpy_helper.from_array(np.float64(x) ** power), folder / "output_0.pb"
        )
    assert compare(content, tmp_path / "right").findings == []
    assert compare(content, tmp_path / "wrong", save_failures=tmp_path / "saved").verdict == "fail"
    assert causes(compare(content, tmp_path / "saved")) == [("error", "model")]


def test_a_crash_on_an_edge_case_that_neither_side_runs_is_a_warning():
    from skl2onnx import to_onnx
    from sklearn.neighbors import KNeighborsClassifier

    x = np.random.default_rng(0).standard_normal((30, 4), "f")
    fitted = KNeighborsClassifier().fit(x, x[:, 0] > 0)
    report = compare(to_onnx(fitted, x[:1], options={"zipmap": False}).SerializeToString())
    (finding,) = [each for each in report.findings if "crashed" in each.message]
    assert (report.verdict, finding.cause) == ("pass", "inputs")
    assert "--no-edge-cases" in finding.hint
