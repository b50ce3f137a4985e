import queue
import threading

import numpy as np
import onnxruntime
import pytest
from onnxruntime.datasets import get_example

import qavren_jvm as qj
import qavren_jvm.onnxruntime as drop_in

from support import doubler, endless, model

IRIS = get_example("logreg_iris.onnx")
FLOWERS = {"float_input": np.arange(6, dtype=np.float32).reshape(3, 2)}


def pipeline(ort, folder):
    options = ort.SessionOptions()
    options.graph_optimization_level = ort.GraphOptimizationLevel.ORT_ENABLE_BASIC
    options.execution_mode = ort.ExecutionMode.ORT_PARALLEL
    options.intra_op_num_threads = 1
    options.enable_profiling, options.profile_file_prefix = True, str(folder / "p")
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    options.add_free_dimension_override_by_name("absent", 1)
    session = ort.InferenceSession(IRIS, options, providers=["CPUExecutionProvider"])
    run_options = ort.RunOptions()
    run_options.logid = "mine"
    scores, labels = session.run(["probabilities", "label"], FLOWERS, run_options)
    meta = session.get_modelmeta()
    return (
        [(arg.name, arg.type, arg.shape) for arg in session.get_inputs() + session.get_outputs()],
        (meta.producer_name, meta.graph_name, meta.version, meta.custom_metadata_map),
        (session.get_providers(), session.get_provider_options(), ort.get_device()),
        session.get_session_options().intra_op_num_threads,
        (labels.tolist(), [{key: round(p, 4) for key, p in row.items()} for row in scores]),
        session.end_profiling().endswith(".json"),
    )


def test_one_pipeline_on_both_modules(tmp_path):
    assert pipeline(drop_in, tmp_path) == pipeline(onnxruntime, tmp_path)
    assert drop_in.__version__ == qj.ort_version()


@pytest.mark.parametrize("ort", [drop_in, onnxruntime], ids=["drop-in", "native"])
def test_initializers_and_entries(ort):
    graph = "g(float[2] x, float[2] w) => (float[2] y) <float[2] w = {1, 1}> { y = Mul(x, w) }"
    weights, options, run = np.full(2, 3, np.float32), ort.SessionOptions(), ort.RunOptions()
    options.add_initializer("w", value := ort.OrtValue.ortvalue_from_numpy(weights))
    options.add_session_config_entry("a", "1")
    run.add_run_config_entry("b", "2")
    session = ort.InferenceSession(model(graph), options)
    assert session.run(None, {"x": value}, run)[0].tolist() == [9, 9]
    assert (options.get_session_config_entry("a"), run.get_run_config_entry("b")) == ("1", "2")
    assert [each.name for each in session.get_overridable_initializers()] == ["w"]


def test_terminate_can_be_set_and_cleared():
    session, options = drop_in.InferenceSession(endless()), drop_in.RunOptions()
    threading.Timer(0.05, setattr, (options, "terminate", True)).start()
    with pytest.raises(qj.TerminatedError):
        session.run(None, {"n": np.array(2**60)}, options)
    options.terminate = False
    assert session.run(None, {"n": np.array(2)}, options) == [2]


def test_run_async_calls_back():
    answers = queue.Queue()
    session = drop_in.InferenceSession(doubler())
    session.run_async(None, {"x": [[1, 2, 3, 4]]}, lambda *given: answers.put(given), "mine")
    (y,), user_data, error = answers.get(timeout=30)
    assert (y.sum(), user_data, error) == (20, "mine", "")


def test_nothing_is_dropped_in_silence():
    with pytest.raises(qj.UnsupportedError, match="enable_mem_reuse"):
        drop_in.SessionOptions().enable_mem_reuse = False
    with pytest.warns(UserWarning, match="CUDA"):
        drop_in.InferenceSession(doubler(), providers=[("CUDAExecutionProvider", {"device_id": 0})])


@pytest.mark.slow
def test_polygraphys_runner_takes_the_session():
    from polygraphy.backend.onnxrt import OnnxrtRunner

    x = np.ones((3, 4), np.float32)
    with OnnxrtRunner(drop_in.InferenceSession(doubler())) as runner:
        assert list(runner.get_input_metadata()["x"].shape) == ["batch", 4]
        assert (runner.infer({"x": x})["y"] == 2).all()
