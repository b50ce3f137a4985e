"""Providers that this machine lacks. The jar is told that it has them, and then refuses them."""

import numpy as np
import onnxruntime
import pytest

import qavren_jvm as qj
import qavren_jvm.onnxruntime as drop_in
from qavren_jvm._backends.jvm.capi import Ort
from qavren_jvm._backends.jvm.options import JavaSessionOptions

from support import doubler, python

CPU, CUDA, TENSORRT = (f"{name}ExecutionProvider" for name in ("CPU", "CUDA", "Tensorrt"))
FEED = {"x": np.ones((1, 4), np.float32)}


@pytest.fixture
def gpu_jar(monkeypatch):
    """It lists providers as Java's enum does, and accepts each."""
    monkeypatch.setattr(Ort, "available_providers", lambda _: [CPU, CUDA, TENSORRT])
    monkeypatch.setattr(JavaSessionOptions, "_add_provider", lambda *_: None)


def test_the_order_of_priority_is_the_wheels():
    ours, theirs = drop_in.get_all_providers(), onnxruntime.get_all_providers()
    assert [name for name in ours if name in theirs] == [name for name in theirs if name in ours]
    assert set(onnxruntime.get_available_providers()) < set(ours)


def test_the_cpu_comes_last(monkeypatch):
    listed = [CPU, "NewExecutionProvider", CUDA, TENSORRT]
    monkeypatch.setattr(Ort, "available_providers", lambda _: listed)
    expected = [TENSORRT, CUDA, "NewExecutionProvider", CPU]
    assert qj.available_providers() == drop_in.get_available_providers() == expected
    assert drop_in.get_device() == "GPU"


def test_a_gpu_tells_its_device(gpu_jar):
    session = drop_in.InferenceSession(doubler(), providers=drop_in.get_available_providers())
    assert session.get_providers() == [TENSORRT, CUDA, CPU]
    first = {"device_id": "0"}
    assert session.get_provider_options() == {TENSORRT: first, CUDA: first, CPU: {}}
    session.set_providers(["cuda", CPU], [{"device_id": 1}, {"ignored": 1}])
    assert session.get_provider_options() == {CUDA: {"device_id": "1"}, CPU: {}}


def test_providers_may_come_with_the_options(gpu_jar):
    (options := drop_in.SessionOptions()).add_provider(CUDA, {})
    assert options.has_providers()
    assert drop_in.InferenceSession(doubler(), options).get_providers() == [CUDA, CPU]


def test_providers_in_a_form_that_the_wheel_survives():
    assert drop_in.InferenceSession(doubler(), providers=CPU).get_providers() == [CPU]
    with pytest.warns(UserWarning, match="runs on the CPU"):
        drop_in.InferenceSession(doubler(), providers=[CPU], provider_options=[{}, {}])


def test_the_cpu_takes_over_from_a_provider_that_fails_at_load(gpu_jar, monkeypatch):
    load = qj.OrtSession

    def load_without_a_gpu(source, options):
        if options.providers:
            raise qj.ModelError("no CUDA-capable device is detected", code="ORT_FAIL")
        return load(source, options)

    monkeypatch.setattr(qj, "OrtSession", load_without_a_gpu)
    with pytest.warns(UserWarning, match="no CUDA-capable device"):
        assert drop_in.InferenceSession(doubler(), providers=[CUDA]).get_providers() == [CPU]
    with pytest.raises(qj.ModelError):
        drop_in.InferenceSession(doubler(), providers=[CUDA], enable_fallback=0)


def test_the_cpu_takes_over_from_a_provider_that_fails_in_a_run(gpu_jar):
    def fail(*_):
        raise qj.RunError("the device was lost", code="ORT_EP_FAIL")

    session = drop_in.InferenceSession(doubler(), providers=[CUDA])
    session._run_on_jvm = fail
    session.disable_fallback()
    with pytest.raises(onnxruntime.capi.onnxruntime_pybind11_state.EPFail):
        session.run(None, FEED)
    session.enable_fallback()
    with pytest.warns(UserWarning, match="the device was lost"):
        assert session.run(None, FEED)[0].sum() == 8
    assert session.get_providers() == [CPU]


def test_coreml_goes_through_javas_own_method_before_1_21():
    code = """
        import qavren_jvm as qj, support
        from qavren_jvm._backends.jvm.capi import Ort
        from qavren_jvm._backends.jvm.coreml import coreml_flags
        from qavren_jvm._backends.jvm.startup.runtime import default_ort

        qj.configure(ort_version=support.OLDEST)
        Ort.available_providers = lambda _: ["CoreMLExecutionProvider"]
        given = {"MLComputeUnits": "CPUOnly", "EnableOnSubgraphs": "1"}
        given["ModelFormat"] = "NeuralNetwork"  # the default, which needs no flag
        print(coreml_flags(default_ort(), given))
        for options in (given, {"ModelFormat": "MLProgram"}):
            providers = [qj.Provider("coreml", options)]
            session = qj.OrtSession(support.doubler(), qj.SessionOptions(providers=providers))
            print(session.rejected_providers.get("coreml"))
    """
    flags, asked, too_new = python(code).stdout.splitlines()
    assert flags == "[CPU_ONLY, ENABLE_ON_SUBGRAPH]"
    assert "not compiled with CoreML" in asked or asked == "None"  # the second on a Mac
    assert "cannot give CoreML ModelFormat=MLProgram" in too_new
