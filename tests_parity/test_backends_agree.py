"""At equal versions, Java and Python give the same bits under every level and mode."""

import json
from collections import Counter
from functools import cache
from pathlib import Path

import numpy as np
import onnx
import pytest

import qavren_jvm as qj
from qavren_jvm.parity import compare_outputs

import sample_models
from support import NEWEST, minilm, model, python

OPTIONAL_OUTPUTS = ["test_identity_opt", "test_if_opt"]


@cache
def subject(name):
    if name == "scikit-learn":
        content, frame = sample_models.sklearn_pipeline()
        return content, {column: frame[[column]].to_numpy() for column in frame}
    if name == "resnet":
        pixels = np.random.default_rng(0).random((2, 3, 64, 64), np.float32)
        return sample_models.resnet_shaped(), {"pixels": pixels}
    return minilm(f"onnx/{name}.onnx"), sample_models.tokenised()


def both(name, options):
    content, feed = subject(name)
    return [qj.OrtSession(content, options, backend=each).run(feed) for each in ("jvm", "native")]


def test_the_versions_are_equal():
    assert qj.ort_version("jvm") == qj.ort_version("native") == NEWEST


@pytest.mark.parametrize("mode", qj.ExecutionMode)
@pytest.mark.parametrize("level", qj.OptLevel)
@pytest.mark.parametrize("name", ["scikit-learn", "resnet", "model", "model_quantized"])
def test_bit_identical(name, level, mode):
    differences = compare_outputs(
        *both(name, qj.SessionOptions(opt_level=level, execution_mode=mode))
    )
    assert {difference.status for difference in differences.values()} == {"bit-identical"}


def test_one_changed_bit_would_fail_that():
    java, native = both("resnet", qj.SessionOptions())
    java["logits"].view(np.uint32)[1, 7] ^= 1
    difference = compare_outputs(java, native)["logits"]
    assert (difference.status, difference.max_ulp.index) == ("within tolerance", (1, 7))


@pytest.mark.parametrize("backend", ["jvm", "native"])
def test_each_level_rewrites_the_graph_further(backend, tmp_path):
    def operators(level):
        path = tmp_path / f"{level.name}.onnx"
        options = qj.SessionOptions(opt_level=level, optimized_model_path=path, log_level="error")
        qj.OrtSession(sample_models.resnet_shaped(), options, backend=backend).close()
        return Counter(f"{node.domain}:{node.op_type}" for node in onnx.load(path).graph.node)

    none, basic, extended, layout, everything = map(operators, qj.OptLevel)
    assert (none[":BatchNormalization"], basic[":BatchNormalization"]) == (7, 0)
    assert (basic["com.microsoft:FusedConv"], extended["com.microsoft:FusedConv"]) == (0, 3)
    assert not extended["com.microsoft.nchwc:Conv"]
    assert layout["com.microsoft.nchwc:Conv"] == everything["com.microsoft.nchwc:Conv"] == 7


@pytest.mark.parametrize("backend", ["jvm", "native"])
def test_parallel_mode_creates_an_inter_op_pool(backend):
    code = """
        import sys, psutil, qavren_jvm as qj, support
        def threads(mode):
            options = qj.SessionOptions(execution_mode=mode, intra_op_threads=1, inter_op_threads=9)
            before = psutil.Process().num_threads()
            with qj.OrtSession(support.doubler(), options, backend=sys.argv[1]):
                return psutil.Process().num_threads() - before
        threads("sequential")
        assert threads("sequential") < 4 <= threads("parallel")
    """
    python(code, backend)


@pytest.mark.parametrize("backend", ["jvm", "native"])
def test_the_profile_shows_which_kernels_ran(backend, tmp_path):
    def kernels(level):
        options = qj.SessionOptions(opt_level=level, profile_prefix=tmp_path / level.name)
        content = model("g(float[2] x) => (float[2] y) { t = Identity(x) y = Neg(t) }")
        session = qj.OrtSession(content, options, backend=backend)
        session([1, 2])
        events = json.loads(session.end_profiling().read_bytes())
        return {event["args"]["op_name"] for event in events if event["cat"] == "Node"}

    assert kernels(qj.OptLevel.NO_OPT) == {"Identity", "Neg"}
    assert kernels(qj.OptLevel.BASIC_OPT) == {"Neg"}


def test_onnx_node_cases():
    finished = python(Path(__file__).with_name("node_cases.py").read_text(), timeout=280)
    outcomes = json.loads(finished.stdout)
    runnable = {name: each for name, each in outcomes.items() if each != "not run natively"}
    others = {name: each for name, each in runnable.items() if each != "bit-identical"}
    print(f"{len(runnable) - len(others)} of {len(runnable)} are bit-identical; not so: {others}")
    assert len(runnable) > 1300
    assert others == dict.fromkeys(OPTIONAL_OUTPUTS, "unsupported")
