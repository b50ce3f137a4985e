"""int8 products that saturate, judged from the graph and seen on an emulated processor."""

import platform
import shlex
import sys
from dataclasses import replace

import numpy as np
import onnx
import pytest

from qavren_jvm import SessionOptions
from qavren_jvm._model import ModelSource, declared_signature, read_model
from qavren_jvm._report import production
from qavren_jvm.parity.checking import check_with
from qavren_jvm.parity.java_side import CheckSpec
from qavren_jvm.parity.production.int8_weights import saturating_weights
from qavren_jvm.parity.production.saturation import saturation_findings
from qavren_jvm.parity.production.trials import outputs_of
from qavren_jvm.parity.sides import Side, WorkerPool

from support import NEWEST, edited, model, tool

EXACT = SessionOptions(config_entries={"session.x64quantprecision": "1"})
PRODUCT = "g(uint8[n, 16] x) => (int32[n, 16] y) { y = MatMulInteger(x, w) }"
LINEAR = """g(uint8[n, 16] x) => (uint8[n, 16] y) {
    y = QLinearMatMul(x, one, u0, w, one, s0, wide, u0) }"""
DEQUANTISED = """g(uint8[n, 16] x) => (float[n, 16] y) {
    a = DequantizeLinear(x, one, u0)  b = DequantizeLinear(w, one, s0)  y = MatMul(a, b) }"""
CONVOLUTION = """g(uint8[n, 16, 4, 4] x) => (uint8[n, 16, 4, 4] y) {
    y = QLinearConv<group = 1>(x, one, u0, w, one, s0, wide, u0) }"""
SCALARS = {"one": np.float32(1), "wide": np.float32(4096), "u0": np.uint8(0), "s0": np.int8(0)}
LARGE = np.full((16, 16), 127, np.int8)


def with_weights(graph, weights, **header):
    used = {name: value for name, value in SCALARS.items() if f" {name}" in graph}
    tensors = [
        onnx.numpy_helper.from_array(np.asarray(value), name)
        for name, value in {"w": weights, **used}.items()
    ]
    return edited(model(graph, **header), lambda proto: proto.graph.initializer.extend(tensors))


def judged(content):
    source = ModelSource.of(content)
    return saturating_weights(read_model(source), source, fused=True)


SATURATING = {
    "integer": with_weights(PRODUCT, LARGE),
    "zero points": with_weights(PRODUCT.replace("x, w", "x, w, u0, s0"), LARGE),
    "linear": with_weights(LINEAR, LARGE),
    "linear 21": with_weights(LINEAR, LARGE, opset=21, ir_version=10),
    "dequantised": with_weights(DEQUANTISED, LARGE),
    "convolution": with_weights(CONVOLUTION, LARGE.reshape(16, 16, 1, 1)),
}
SAFE = {
    "reduced range": with_weights(PRODUCT, LARGE // 2 + 1),
    "unsigned weights": with_weights(PRODUCT, LARGE.astype(np.uint8) * 2),
    "signed activations": with_weights(PRODUCT.replace("uint8", "int8"), LARGE),
    "no large neighbours": with_weights(PRODUCT, LARGE * np.int8([[1], [0]] * 8)),
    "depthwise": with_weights(
        CONVOLUTION.replace("group = 1", "group = 16, pads = [1, 1, 1, 1]"),
        np.full((16, 1, 3, 3), 127, np.int8),
    ),
}


@pytest.mark.parametrize("name", [*SATURATING, *SAFE])
def test_the_graph_tells(name):
    assert bool(judged((SATURATING | SAFE)[name])) == (name in SATURATING)


@pytest.mark.parametrize("largest", [64, 65])
def test_weights_in_another_file_are_read(tmp_path, largest):
    proto = onnx.load_from_string(with_weights(PRODUCT, np.full((16, 16), largest, np.int8)))
    onnx.save(proto, tmp_path / "m.onnx", save_as_external_data=True, size_threshold=0)
    assert bool(judged(tmp_path / "m.onnx")) == (largest > 64)


def test_the_option_is_offered_and_accepted_only_where_it_works():
    with WorkerPool() as pool:

        def kinds(options, name="zero points"):
            spec = CheckSpec(ort_version=NEWEST, options=options)
            report = check_with(pool, ModelSource.of(SATURATING[name]), spec)
            return [type(finding.problem) for finding in report.findings]

        assert kinds(SessionOptions()) == [production.SaturatesWithoutOption]
        assert kinds(EXACT) == []
        assert kinds(replace(EXACT, opt_level="BASIC_OPT")) == [production.Saturates]
        is_offered = kinds(SessionOptions(), "integer") == [production.SaturatesWithoutOption]
        assert is_offered == (kinds(EXACT, "integer") == [])


@pytest.fixture(scope="module")
def haswell(tmp_path_factory):
    """Workers on a processor with AVX2 and no VNNI. They run the wheel: a JVM is too slow there."""
    if platform.machine() != "x86_64":
        pytest.skip("needs an x86 Python")
    command = shlex.join([tool("qemu-x86_64"), "-cpu", "Haswell", sys.executable])
    script = tmp_path_factory.mktemp("emulated") / "python"
    script.write_text(f'#!/bin/sh\nexec {command} "$@"\n')
    script.chmod(0o755)
    with WorkerPool() as pool:
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(sys, "executable", str(script))
            pool.versions([Side("Python", b"", "native", SessionOptions())])
        yield pool


@pytest.mark.slow
@pytest.mark.parametrize("name", [*SATURATING, *SAFE])
def test_the_judgement_and_the_fixes_hold_without_vnni(haswell, name):
    from onnx.reference import ReferenceEvaluator

    content = (SATURATING | SAFE)[name]
    info = declared_signature(onnx.load_from_string(content)).inputs["x"]
    feed = {"x": np.full((2, *info.shape[1:]), np.iinfo(info.dtype).max, info.dtype)}
    newer = edited(content, lambda proto: setattr(proto.opset_import[0], "version", 21))
    (exact,) = ReferenceEvaluator(newer).run(None, feed)

    def is_exact(options):
        outputs = outputs_of(haswell, Side("Python", content, "native", options), feed)
        return np.array_equal(outputs["y"], exact)

    assert is_exact(SessionOptions()) == (name in SAFE)
    # Without zero points, the option aborts some releases, so `check` tries it first.
    if name not in ("integer", *SAFE) and judged(content)[0].can_be_converted:
        assert is_exact(EXACT)


@pytest.mark.slow
def test_it_is_measured_on_a_processor_that_shows_it(haswell):
    source = ModelSource.of(SATURATING["dequantised"])
    side, proto = Side("Python", source.location, "native", SessionOptions()), read_model(source)
    (finding,) = saturation_findings(haswell, [side], declared_signature(proto), proto, source)
    assert finding.problem.evidence.moved.by > 0
