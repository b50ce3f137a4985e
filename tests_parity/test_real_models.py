"""With no flags, `parity` gives a true verdict."""

import json

import numpy as np
import pytest
from huggingface_hub import hf_hub_download

from qavren_jvm.parity import compare

import sample_models
from support import NEWEST, cli, minilm, saved


def verdict(path, status):
    return json.loads(cli("parity", path, "--json", check=status).stdout)


@pytest.mark.parametrize("name", ["minilm", "scikit-learn", "resnet"])
def test_a_healthy_model_passes(name, tmp_path):
    makers = {"scikit-learn": lambda: sample_models.sklearn_pipeline()[0]}
    makers["resnet"] = sample_models.resnet_shaped
    report = verdict(minilm() if name == "minilm" else saved(tmp_path, makers[name]()), 0)
    (cell,) = report["cells"]
    assert (report["verdict"], cell["status"]) == ("pass", "bit-identical")
    assert cell["cases_compared"] >= 3
    expected = ["is a ZipMap", "empty batch, Java refused"] if name == "scikit-learn" else []
    for finding, text in zip(report["findings"], expected, strict=True):
        assert (finding["severity"], finding["cause"]) == ("warning", "binding")
        assert text in finding["message"]


@pytest.mark.slow
def test_a_piper_voice_is_random_by_design_until_its_noise_is_off():
    name = "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx"
    report = verdict(voice := hf_hub_download("rhasspy/piper-voices", name), 2)
    assert report["verdict"] == "inconclusive"
    assert [finding["cause"] for finding in report["findings"]] == ["nondeterminism"]
    quiet = {"input": np.arange(1, 21)[None], "input_lengths": [20], "scales": [0, 1, 0]}
    assert compare(voice, quiet).passed


def test_quantised_minilm_moves_with_the_options():
    import qavren_jvm as qj

    feed, unoptimised = sample_models.tokenised(), qj.SessionOptions(opt_level="NO_OPT")
    report = compare(minilm("onnx/model_quantized.onnx"), feed, python_options=unoptimised)
    assert [finding.cause for finding in report.findings] == ["options"]


@pytest.mark.slow
def test_quantised_minilm_moves_between_published_versions():
    report = compare(
        minilm("onnx/model_quantized.onnx"), ort_version=["1.20.0", NEWEST], locate=True
    )
    assert [cell.status for cell in report.cells] == ["different", "bit-identical"]
    (finding,) = report.findings
    assert (finding.cause, finding.location.fused) == ("version", True)
