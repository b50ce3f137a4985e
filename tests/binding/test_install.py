"""`install()` changes its process for good, so each test has one of its own."""

import textwrap

import pytest

from qavren_jvm.recording import read_recording
from qavren_jvm.recording.launcher import RecordingLimits, environment

from support import OLDEST, python, wheel

START = """
import sys, warnings
import numpy as np, pytest, support
import qavren_jvm as qj, qavren_jvm.onnxruntime as drop_in

MODEL, X = support.doubler(), np.ones((1, 4), "f")
"""


def in_a_process(code, *arguments, **environment):
    return python(START + textwrap.dedent(code), *arguments, **environment)


def test_every_path_to_a_session_leads_to_the_jvm():
    in_a_process("""
        drop_in.install()
        drop_in.install()
        import onnxruntime, onnxruntime.backend
        from onnxruntime import GraphOptimizationLevel, InferenceSession, SessionOptions
        from onnxruntime.capi import _pybind_state, onnxruntime_inference_collection as collection
        from onnxruntime.capi.onnxruntime_inference_collection import OrtValue, Session
        from onnxruntime.capi.onnxruntime_pybind11_state import InvalidArgument, RunOptions

        assert "jpype" not in sys.modules
        assert InferenceSession is collection.InferenceSession is drop_in.InferenceSession
        assert _pybind_state.get_available_providers is drop_in.get_available_providers
        options = SessionOptions()
        options.graph_optimization_level = GraphOptimizationLevel.ORT_DISABLE_ALL
        session = InferenceSession(MODEL, options)
        assert isinstance(session, Session)
        assert session.run(None, {"x": OrtValue.ortvalue_from_numpy(X)}, RunOptions())[0].sum() == 8
        with pytest.raises(InvalidArgument):
            session.run(None, {"x": X.astype("d")})
        assert onnxruntime.__version__ == qj.ort_version()
        assert not hasattr(onnxruntime, "absent")
    """)


def test_modules_that_were_imported_before_follow(tmp_path):
    (tmp_path / "library.py").write_text(
        "import onnxruntime as ort\n"
        "from onnxruntime import InferenceSession, InferenceSession as Wheel\n"
        "class Early(InferenceSession): ...\n"
    )
    code = """
        sys.path.append(sys.argv[1])
        import library

        earlier = library.InferenceSession(MODEL)
        with pytest.warns(UserWarning, match="library.Early .* will not run on the JVM"):
            drop_in.install()
        assert library.InferenceSession is library.ort.InferenceSession is drop_in.InferenceSession
        for session in (earlier, library.Wheel(MODEL)):
            binding = session.io_binding()
            binding.bind_cpu_input("x", X)
            binding.bind_output("y")
            session.run_with_iobinding(binding)
            assert binding.get_outputs()[0].numpy().sum() == 8
        assert "jpype" not in sys.modules
    """
    in_a_process(code, tmp_path)


def test_what_stays_the_wheels_takes_the_new_options_and_values():
    in_a_process("""
        import gc, threading, ml_dtypes, onnxruntime as ort
        from onnxruntime import InferenceSession as Wheel

        earlier, endless = Wheel(MODEL), Wheel(support.endless())
        drop_in.install()
        x, y = (ort.OrtValue.ortvalue_from_numpy(X.copy()) for _ in range(2))
        run = ort.RunOptions()
        assert earlier.run(None, {"x": x}, run)[0].sum() == 8
        assert earlier.run_with_ort_values(None, {"x": x}, run_options=run)[0].numpy().sum() == 8
        binding = ort.IOBinding(earlier)
        binding.bind_ortvalue_input("x", x)
        binding.bind_ortvalue_output("y", y)
        earlier.run_with_iobinding(binding, run)
        assert y.numpy().sum() == 8

        threading.Timer(0.05, setattr, (run, "terminate", True)).start()
        with pytest.raises(Exception, match="terminate"):
            endless.run(None, {"n": np.array(2**60)}, run)
        halves = ort.OrtValue.ortvalue_from_numpy(X.astype(ml_dtypes.bfloat16))
        with pytest.raises(TypeError, match="install"):
            earlier.run(None, {"x": halves})

        def tripling():
            options, weights = ort.SessionOptions(), np.full(4, 3, "f")
            options.add_initializer("w", ort.OrtValue.ortvalue_from_numpy(weights))
            options.intra_op_num_threads = 1
            return options

        graph = "g(float[1, 4] x) => (float[1, 4] y) <float[4] w = {1, 1, 1, 1}> { y = Mul(x, w) }"
        aliased = Wheel(support.model(graph), tripling())
        compiler = ort.ModelCompiler(tripling(), support.model(graph))
        gc.collect()
        assert aliased.get_session_options().intra_op_num_threads == 1
        assert aliased.run(None, {"x": X})[0].sum() == 12
        assert Wheel(compiler.compile_to_bytes()).get_inputs()[0].name == "x"
        assert "jpype" not in sys.modules
    """)


def test_a_tuning_option_that_java_lacks_does_not_stop_a_library():
    in_a_process("""
        drop_in.install()
        import onnxruntime as ort

        options, order = ort.SessionOptions(), ort.ExecutionOrder.PRIORITY_BASED
        for name, value in {"enable_mem_reuse": False, "execution_order": order}.items():
            with pytest.warns(UserWarning, match=name):
                setattr(options, name, value)
        assert ort.InferenceSession(MODEL, options).run(None, {"x": X})[0].sum() == 8
        wheels = ort.__wrapped__.InferenceSession(MODEL, options).get_session_options()
        assert (wheels.enable_mem_reuse, int(wheels.execution_order)) == (False, order)
    """)


@pytest.mark.parametrize("used_before", [False, True])
def test_the_native_backend_stays_the_wheel(used_before):
    code = f"""
        import ml_dtypes

        qj.configure(global_intra_op_threads=1)
        if {used_before}:
            qj.ort_version("native")
        drop_in.install()
        options = qj.SessionOptions(opt_level="BASIC_OPT")
        session, y = qj.OrtSession(MODEL, options, backend="native"), np.zeros_like(X)
        assert session.run({{"x": X}}, options=qj.RunOptions(tag="mine"))["y"].sum() == 8
        session.bind({{"x": X}}, {{"y": y}})()
        assert y.sum() == 8
        halves = qj.OrtSession(support.identity("bfloat16"), backend="native")
        assert halves(np.ones(2, ml_dtypes.bfloat16)).sum() == 2
        level = qj.OptLevel.NO_OPT.to_onnxruntime()
        assert type(level).__module__.startswith("onnxruntime.")
        assert qj.OptLevel.from_onnxruntime(level) is qj.OptLevel.NO_OPT
        assert qj.ort_version("native") == support.wheel() == {wheel()!r}
        assert qj.available_providers("native")
        assert "jpype" not in sys.modules
    """
    in_a_process(code)


@pytest.mark.slow
def test_parity_still_compares_the_jar_with_the_wheel():
    in_a_process(f"""
        from qavren_jvm.parity import compare

        drop_in.install()
        report = compare(MODEL, [{{"x": X}}], ort_version=support.OLDEST)
        assert report.verdict == "pass"
        assert [*report.java_versions, report.python_version] == [support.OLDEST, {wheel()!r}]
    """)


def test_the_recorder_tells_the_jvms_sessions_from_the_wheels(tmp_path):
    code = """
        qj.configure(ort_version=support.OLDEST)
        drop_in.install()
        import onnxruntime

        onnxruntime.InferenceSession(MODEL).run(None, {"x": X})
        qj.OrtSession(MODEL, backend="native")(X)
    """
    in_a_process(code, **environment(tmp_path, RecordingLimits()))
    sessions = read_recording(tmp_path)
    found = sorted((each.language, each.ort_version, len(each.run_folders())) for each in sessions)
    assert found == [("java", OLDEST, 1), ("python", wheel(), 1)]
