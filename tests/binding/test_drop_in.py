import inspect
import queue
import threading

import numpy as np
import onnx
import onnxruntime
import pytest
from onnxruntime.datasets import get_example

import qavren_jvm as qj
import qavren_jvm.onnxruntime as drop_in
from qavren_jvm._artifacts.ort_jar import version_key

from support import ROOT, at_least, doubler, endless, model, python, saved, wheel

IRIS = get_example("logreg_iris.onnx")
FLOWERS = {"float_input": np.arange(6, dtype=np.float32).reshape(3, 2)}
X = np.array([[1, -2, 3, -4]], np.float32)
WEIGHTED = "g(float[n] x, float[m] w) => (float[n] y) <float[1] w = {2}> { y = Mul(x, w) }"
RANDOM = """g(float[1, 4] x) => (float[1, 4] a, float[1, 4] b) {
    one = Constant<value = float {1}>()
    a = RandomNormalLike(x)
    drawn = RandomNormalLike(x)
    b = Add(drawn, one)
}"""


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
    with pytest.warns(UserWarning, match="ignores .'provider'."):
        drop_in.InferenceSession(doubler(), provider=["CUDAExecutionProvider"])
    options = drop_in.SessionOptions()
    options.add_initializer("absent", drop_in.OrtValue.ortvalue_from_numpy(X))
    with pytest.warns(UserWarning, match="no initializers named .'absent'."):
        drop_in.InferenceSession(doubler(), options)


def test_terminate_reaches_a_run_that_began_before_another_change():
    session, options = drop_in.InferenceSession(endless()), drop_in.RunOptions()

    def change_and_terminate():
        options.logid = "later"
        options.terminate = True

    threading.Timer(0.1, change_and_terminate).start()
    with pytest.raises(qj.TerminatedError):
        session.run(None, {"n": np.array(2**60)}, options)


def public(owner):
    return {name for name in dir(owner) if not name.startswith("_")}


@pytest.mark.skipif(version_key(wheel())[:2] > (1, 32), reason="the manual's list ends there")
def test_the_wheels_names_are_here_or_in_the_manual():
    lacking = (ROOT / "docs/from-python.md").read_text().split("## What is missing")[1]
    options = ("SessionOptions", "RunOptions")
    for name in ("InferenceSession", "IOBinding", "OrtValue", *options):
        theirs, ours = getattr(onnxruntime, name), getattr(drop_in, name)
        missing = public(theirs) - public(ours() if name in options else ours)
        assert {each for each in missing if f"`{each}`" not in lacking} == set()
    functions = {
        name for name in public(onnxruntime) if inspect.isroutine(getattr(onnxruntime, name))
    }
    assert {each for each in functions - public(drop_in) if f"`{each}`" not in lacking} == set()


@pytest.mark.parametrize("name", ["SessionOptions", "RunOptions"])
def test_options_have_the_wheels_defaults_and_take_them_back(name):
    ours, theirs = getattr(drop_in, name)(), getattr(onnxruntime, name)()
    for key in public(ours):
        if not callable(default := getattr(theirs, key)):
            assert getattr(ours, key) == (int(default) if key == "execution_order" else default)
            setattr(ours, key, default)


def test_minus_one_thread_means_the_default():
    (options := drop_in.SessionOptions()).intra_op_num_threads = -1
    assert drop_in.InferenceSession(doubler(), options).run(None, {"x": X})[0].sum() == -4


@pytest.mark.parametrize("form", ["path", "bytes", "ort"])
def test_an_output_listed_twice_keeps_its_position(tmp_path, form):
    outputs = "float[1, 4] y, float[1, 4] z, float[1, 4] y"
    given = model(f"g(float[1, 4] x) => ({outputs}) {{ y = Neg(x) z = Abs(x) }}")
    if form == "path":
        given = saved(tmp_path, given)
    elif form == "ort":
        (options := drop_in.SessionOptions()).optimized_model_filepath = tmp_path / "model.ort"
        drop_in.InferenceSession(given, options)
        given = tmp_path / "model.ort"
    session, value = drop_in.InferenceSession(given), drop_in.OrtValue.ortvalue_from_numpy(X)
    assert [each.name for each in session.get_outputs()] == ["y", "z", "y"]
    np.testing.assert_equal(session.run(None, {"x": X}), [-X, abs(X), -X])
    values = session.run_with_ort_values([], {"x": value})
    np.testing.assert_equal([each.numpy() for each in values], [-X, abs(X), -X])


@pytest.mark.parametrize("external", [False, True])
def test_an_overridable_initializer_can_be_fed(tmp_path, external):
    proto = onnx.load_from_string(
        model(WEIGHTED.replace("y = Mul(x, w)", "p = Mul(x, w) y = Add(p, b)"))
    )
    proto.graph.initializer.append(onnx.numpy_helper.from_array(np.ones(256, np.float32), "b"))
    onnx.save(proto, tmp_path / "model.onnx", save_as_external_data=external)
    x = np.arange(256, dtype=np.float32)
    feeds = [{"x": x, "w": x}, {"x": x}, {"x": x, "w": x[3:4]}, {"x": x}]

    def answers(ort):
        session = ort.InferenceSession(tmp_path / "model.onnx")
        return [session.run(None, feed) for feed in feeds]

    if external and not at_least((1, 21)):
        with pytest.raises(qj.UnsupportedError, match=r"1\.21"):
            answers(drop_in)
    else:
        np.testing.assert_equal(answers(drop_in), answers(onnxruntime))


def test_disabled_optimizers_stay_off(tmp_path):
    nodes = "a = Neg(w) b = Identity(x) y = Add(a, b)"
    graph = f"g(float[1] x) => (float[1] y) <float[1] w = {{2}}> {{ {nodes} }}"

    def operators(**keywords):
        (options := drop_in.SessionOptions()).optimized_model_filepath = tmp_path / "saved.onnx"
        drop_in.InferenceSession(model(graph), options, **keywords)
        return {node.op_type for node in onnx.load(tmp_path / "saved.onnx").graph.node}

    assert operators() == {"Add"}
    disabled = ["ConstantFolding", "EliminateIdentity"]
    if at_least((1, 18)):
        assert operators(disabled_optimizers=disabled) == {"Add", "Neg", "Identity"}
    else:
        with pytest.raises(qj.UnsupportedError, match=r"1\.18"):
            operators(disabled_optimizers=disabled)


def test_a_seed_gives_the_wheels_random_numbers(tmp_path):
    code = """
        import sys, numpy as np, onnxruntime, qavren_jvm.onnxruntime as drop_in

        def draws(ort, seed):
            ort.set_seed(seed)
            session = ort.InferenceSession(sys.argv[1])
            return np.array([session.run(None, {"x": np.ones((1, 4), "f")}) for _ in range(30)])

        np.testing.assert_allclose(draws(drop_in, 7), draws(onnxruntime, 7), atol=1e-6)
        large = draws(drop_in, 2**40 + 5)
        assert (large == draws(drop_in, 2**40 + 5)).all()
        assert not np.allclose(large[:, 0] + 1, large[:, 1])
        (options := drop_in.SessionOptions()).optimized_model_filepath = sys.argv[1] + ".saved"
        drop_in.InferenceSession(sys.argv[1], options)
        assert b"seed" not in open(options.optimized_model_filepath, "rb").read()
    """
    python(code, saved(tmp_path, model(RANDOM)))


def test_the_log_level_changes_at_any_time():
    code = """
        import sys, qavren_jvm as qj, qavren_jvm.onnxruntime as ort, support

        for level in (3, 1, 2, 1):
            ort.set_default_logger_severity(level)
            for backend in ("jvm", "native"):
                qj.OrtSession(support.doubler(), backend=backend)
                print("<loaded>", file=sys.stderr, flush=True)
    """
    logs = python(code).stderr.split("<loaded>")[:-1]
    assert ["Initializing session" in log for log in logs] == [False, False, True, True] * 2


def test_settings_start_nothing_and_importing_leaves_the_wheel_alone():
    code = """
        import sys, jpype, numpy as np, qavren_jvm.onnxruntime as ort, support

        ort.set_default_logger_severity(3)
        ort.set_default_logger_verbosity(1)
        ort.disable_telemetry_events()
        ort.set_global_thread_pool_sizes(1, 1)
        assert not jpype.isJVMStarted()
        (options := ort.SessionOptions()).use_per_session_threads = False
        ort.InferenceSession(support.doubler(), options).run(None, {"x": np.ones((1, 4), "f")})
        assert "onnxruntime" not in sys.modules
    """
    python(code)


def test_the_telemetry_switches_reach_a_running_engine(monkeypatch):
    qj.ort_version()
    switched = []
    monkeypatch.setattr("qavren_jvm._backends.jvm.engine.set_telemetry", switched.append)
    drop_in.enable_telemetry_events()
    drop_in.disable_telemetry_events()
    assert switched == [True, False]
    monkeypatch.undo()
    drop_in.disable_telemetry_events()


def test_build_info_is_the_jars():
    assert drop_in.get_build_info().startswith("ORT Build Info: ")


@pytest.mark.slow
def test_polygraphys_runner_takes_the_session():
    from polygraphy.backend.onnxrt import OnnxrtRunner

    x = np.ones((3, 4), np.float32)
    with OnnxrtRunner(drop_in.InferenceSession(doubler())) as runner:
        assert list(runner.get_input_metadata()["x"].shape) == ["batch", 4]
        assert (runner.infer({"x": x})["y"] == 2).all()
