"""With no flags, `parity` gives a true verdict."""

import json

import numpy as np
import onnx
import pytest
from huggingface_hub import hf_hub_download

import qavren_jvm as qj
from qavren_jvm.parity import compare

import sample_models
from support import NEWEST, cli, minilm, saved, wheel


def verdict(path, status):
    return json.loads(cli("parity", path, "--json", check=status).stdout)


@pytest.mark.parametrize("name", ["minilm", "scikit-learn", "resnet"])
def test_a_healthy_model_passes(name, tmp_path):
    makers = {"scikit-learn": lambda: sample_models.sklearn_pipeline()[0]}
    makers["resnet"] = sample_models.resnet_shaped
    report = verdict(minilm() if name == "minilm" else saved(tmp_path, makers[name]()), 0)
    (cell,) = report["cells"]
    assert report["verdict"] == "pass"
    assert cell["status"] == "bit-identical" or wheel() != NEWEST
    assert cell["cases_compared"] >= 3
    said = [
        (each["severity"], each["cause"], "is a ZipMap" in each["message"])
        for each in report["findings"]
    ]
    assert said == [("warning", "binding", True)] * (name == "scikit-learn")


@pytest.mark.slow
def test_a_piper_voice_is_random_by_design_until_its_noise_is_off():
    name = "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx"
    report = verdict(voice := hf_hub_download("rhasspy/piper-voices", name), 2)
    assert report["verdict"] == "inconclusive"
    assert [finding["cause"] for finding in report["findings"]] == ["nondeterminism"]
    quiet = {"input": np.arange(1, 21)[None], "input_lengths": [20], "scales": [0, 1, 0]}
    assert compare(voice, quiet).passed


def test_quantised_minilm_moves_with_the_options():
    feed, unoptimised = sample_models.tokenised(), qj.SessionOptions(opt_level="NO_OPT")
    report = compare(minilm("onnx/model_quantized.onnx"), feed, python_options=unoptimised)
    assert [finding.cause for finding in report.findings] == ["options"]


@pytest.mark.slow
def test_quantised_minilm_moves_between_published_versions_but_only_by_its_noise():
    report = compare(minilm("onnx/model_quantized.onnx"), ort_version="1.20.0", locate=True)
    assert (report.verdict, report.cells[0].status) == ("pass", "within noise")
    (finding,) = report.findings
    assert (finding.severity, finding.cause) == ("warning", "version")
    assert "--wheel-version 1.20.0" in finding.hint
    assert finding.location


@pytest.mark.slow
def test_minilm_with_one_matrix_scaled_by_a_thousandth_fails_at_its_node(tmp_path):
    proto = onnx.load(minilm())
    weights = {tensor.name: tensor for tensor in proto.graph.initializer}
    node = [
        each for each in proto.graph.node if each.op_type == "MatMul" and each.input[1] in weights
    ][20]
    matrix = onnx.numpy_helper.to_array(weights[node.input[1]])
    proto.graph.input.append(onnx.helper.make_tensor_value_info(node.input[1], 1, matrix.shape))
    scaled = qj.SessionOptions(initializers={node.input[1]: matrix * np.float32(1.001)})
    path = saved(tmp_path, proto.SerializeToString())
    (finding,) = compare(path, python_options=scaled, ort_version="1.20.0", locate=True).findings
    assert (finding.severity, finding.cause, finding.location.node) == (
        "error",
        "options",
        node.name,
    )
