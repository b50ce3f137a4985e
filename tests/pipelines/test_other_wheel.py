"""Results that differ, of a function to which Java's raw outputs cannot be handed."""

import numpy as np
import pytest

import qavren_jvm as qj
from qavren_jvm._report.evidence import Untested
from qavren_jvm._report.pipelines import ResultUndecided
from qavren_jvm.parity import compare_pipelines
from qavren_jvm.parity.diagnosis.weights import one_bit_away

from sample_models import with_weights
from support import causes, saved

pytestmark = pytest.mark.slow
JAR = "1.20.0"
PORT = f"""
import numpy as np, onnxruntime as ort

options = ort.SessionOptions()
if ort.__version__ != {JAR!r}:  # stands in for a release that rounds otherwise
    weights = ort.OrtValue.ortvalue_from_numpy(np.load("nudged.npy"))
    options.add_initializer("w", weights)
run = ort.InferenceSession("doubler.onnx", options).run  # bound early, so it cannot be replaced

def right(row, offset=0):
    y = run(None, {{"x": np.float32([row])}})[0][0]
    return {{"top_label": "yes" if y[0] > 0 else "no", "odd_score": 3 * y[1] + y[2] + offset}}

def wrong(row):
    return right(row, 1)
"""


@pytest.fixture
def compared(app, tmp_path):
    """The terms of the score cancel, so the last bit of a weight moves it beyond the tolerance."""
    random = np.random.default_rng(0)
    weights = (3000 * random.standard_normal((32, 32))).astype("f")
    weights[16:, 1:] = -weights[:16, 1:]
    graph = "g(float[b, 32] x, float[32, 32] w) => (float[b, 32] y) { y = MatMul(x, w) }"
    saved(tmp_path, with_weights(graph, w=weights), "doubler.onnx")
    np.save("nudged.npy", one_bit_away(weights, random))
    (tmp_path / "early.py").write_text(PORT)
    rows = np.tile(random.integers(1, 5, (3, 16)), 2).tolist()
    return lambda port: compare_pipelines(
        java="App#classify", classpath=app, ort_version=JAR, python=f"early:{port}", samples=rows
    )


def test_the_jars_wheel_tells_noise_from_a_mistake(compared):
    report = compared("right")
    assert report.verdict == "pass", report.findings
    assert report.results.parts["result.odd_score"].status == "within noise"
    (mistake,) = (each for each in compared("wrong").findings if each.severity == "error")
    assert (mistake.cause, mistake.output) == ("results", "result.odd_score")
    assert JAR in str(mistake.experiments[-1])
    assert "still disagree" in str(mistake.experiments[-1])


def test_without_that_wheel_the_verdict_is_open(compared, monkeypatch):
    def unavailable(version, settings):
        raise qj.SetupError("There is no network.")

    monkeypatch.setattr("qavren_jvm.parity.pipelines.workers.wheel_folder", unavailable)
    report = compared("right")
    (finding,) = (each for each in report.findings if each.output == "result.odd_score")
    assert report.verdict == "inconclusive", causes(report)
    assert isinstance(finding.problem, ResultUndecided)
    assert isinstance(finding.experiments[-1], Untested)
