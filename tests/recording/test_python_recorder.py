"""The recorder for Python, on programs that know nothing of it."""

import json
import os
import subprocess
import sys
import textwrap
import time
from dataclasses import replace

import numpy as np
import onnx
import pytest

import qavren_jvm as qj
from qavren_jvm._options import current_settings
from qavren_jvm.parity import compare
from qavren_jvm.recording import read_recording
from qavren_jvm.recording.launcher import RecordingLimits, environment
from qavren_jvm.recording.translation import translate

import sample_models
from support import cli, doubler, model, saved

PRELUDE = """
import os, sys, threading, numpy as np, onnxruntime as ort
def row(first): return np.float32([[first, 2, 3, 4]])
"""


@pytest.fixture
def record(tmp_path):
    """Runs a program beside `model.onnx`, and returns its sessions and what it printed."""

    def run(program, content=None, variables=None, **limits):
        if content or not (tmp_path / "model.onnx").exists():
            saved(tmp_path, content or doubler())
        recording = environment(tmp_path / "out", RecordingLimits(**limits))
        finished = subprocess.run(
            [sys.executable, "-c", PRELUDE + textwrap.dedent(program)],
            env=os.environ | recording | (variables or {}),
            cwd=tmp_path,
            capture_output=True,
            text=True,
            timeout=60,
        )
        assert finished.returncode == 0, finished.stderr
        found = any((tmp_path / "out").glob("session-*"))
        return read_recording(str(tmp_path / "out")) if found else [], finished

    return run


def test_every_way_to_run(record):
    (by_path, by_bytes), finished = record("""
        options = ort.SessionOptions(); options.intra_op_num_threads = 2
        s = ort.InferenceSession("model.onnx", options)
        tagged = ort.RunOptions(); tagged.logid = "first"
        s.run(None, {"x": row(0)}, tagged)
        s.run(input_feed={"x": [[1, 2, 3, 4]]}, output_names=["y"])
        s.run_with_ort_values(None, {"x": ort.OrtValue.ortvalue_from_numpy(row(2))})
        done, fed = threading.Event(), {"x": row(3)}
        s.run_async(None, fed, lambda results, data, error: data.set(), done)
        assert done.wait(20)
        binding, x = s.io_binding(), row(-1)
        binding.bind_output("y")
        binding.bind_cpu_input("x", x); x[0, 0] = 4
        s.run_with_iobinding(binding)
        binding.bind_input("x", "cpu", 0, np.float32, x.shape, x.ctypes.data); x[0, 0] = 5
        s.run_with_iobinding(binding)
        binding.bind_ortvalue_input("x", ort.OrtValue.ortvalue_from_numpy(row(6)))
        s.run_with_iobinding(binding)
        s.run(None, {"x": np.float32([[7, 0, 2, 0, 3, 0, 4, 0]])[:, ::2]})
        ort.InferenceSession(open("model.onnx", "rb").read())
        assert not {"onnx", "qavren_jvm"} & sys.modules.keys()
    """)
    runs = list(by_path.runs())
    assert [run.inputs["x"].tolist() for run in runs] == [[[n, 2, 3, 4]] for n in range(8)]
    assert all((run.outputs["y"] == 2 * run.inputs["x"]).all() for run in runs)
    assert [run.tag for run in runs[:2]] == ["first", None]
    assert (runs[0].thread, runs[0].error, runs[0].changed_inputs) == ("MainThread", None, ())
    assert 0 < runs[0].seconds < time.time() - runs[0].started < 100
    assert (by_path.language, by_path.model_name, by_bytes.model_name) == (
        "python",
        "model.onnx",
        "",
    )
    assert (by_path.process, by_path.model_sha256) == (by_bytes.process, by_bytes.model_sha256)
    assert "qavren-recorder" not in finished.stderr
    assert not any(path.stat().st_mode & 0o077 for path in by_path.folder.parent.rglob("*"))


def test_options_and_external_data(record, tmp_path):
    content = sample_models.with_weights(
        "g(float[batch, 4] x) => (float[batch, 4] y) { y = MatMul(x, w) }",
        w=np.ones((4, 4), np.float32),
    )
    external = {"save_as_external_data": True, "location": "w.bin", "size_threshold": 0}
    onnx.save(onnx.load_from_string(content), tmp_path / "model.onnx", **external)
    (session,), _ = record("""
        options, w = ort.SessionOptions(), np.eye(4, dtype="f")
        options.graph_optimization_level = ort.GraphOptimizationLevel.ORT_ENABLE_BASIC
        options.execution_mode = ort.ExecutionMode.ORT_PARALLEL
        options.enable_mem_pattern, options.log_severity_level = False, 3
        options.add_session_config_entry("note", "é")
        options.add_free_dimension_override_by_name("batch", 1)
        options.add_initializer("w", value := ort.OrtValue.ortvalue_from_numpy(w))
        ort.InferenceSession("model.onnx", options, disabled_optimizers=["ConstantFolding"])
    """)
    translation = translate(session, session.model())
    assert translation.options == qj.SessionOptions(
        opt_level="BASIC_OPT",
        execution_mode="PARALLEL",
        memory_pattern=False,
        log_level="ERROR",
        config_entries={"note": "é"},
        free_dimension_overrides={"batch": 1},
        initializers={"w": np.eye(4, dtype=np.float32)},
    )
    assert list(map(str, translation.untranslated)) == ["disabled_optimizers('ConstantFolding')"]
    assert list(session.model_files) == ["model.onnx", "w.bin"]


def test_the_native_backend_with_containers_and_bfloat16(record, tmp_path):
    halved = model("g(float[1, 4] x) => (bfloat16[1, 4] y) { y = Cast<to = 16>(x) }")
    saved(tmp_path, halved, "halved.onnx")
    graph = """g(map(string, float) m, string[1] text) => (
        string[1] echo, seq(float[]) list, seq(map(int64, float[])) zipped
    ) {
        x = ai.onnx.ml.DictVectorizer<string_vocabulary = ["a", "b"]>(m)
        echo = Identity(text)
        list = SequenceConstruct(x, x)
        zipped = ai.onnx.ml.ZipMap<classlabels_int64s = [-1, 7]>(x)
    }"""
    program = """
        import qavren_jvm as qj
        qj.OrtSession("model.onnx", backend="native").run({"m": {"b": 2.0}, "text": ["😀"]})
        qj.OrtSession("halved.onnx", backend="native").run({"x": row(1)})
    """
    sessions, _ = record(program, model(graph))
    (containers,), (halves,) = (session.runs() for session in sessions)
    assert containers.inputs["m"] == {"b": 2}
    assert containers.outputs["echo"].tolist() == ["😀"]
    assert [item.tolist() for item in containers.outputs["list"]] == [[[0, 2]]] * 2
    assert containers.outputs["zipped"] == [{-1: 0, 7: 2}]
    y = halves.outputs["y"]
    assert (y.dtype.name, y.tolist()) == ("bfloat16", [[1, 2, 3, 4]])


def test_what_throws_is_kept_and_still_thrown(record):
    (session, absent), finished = record("""
        s = ort.InferenceSession("model.onnx")
        for attempt in (
            lambda: s.run(None, {"z": row(1)}),
            lambda: s.run(None, {"x": np.float64([[1]])}),
            lambda: s.run(None, {"x": object()}),
            lambda: ort.InferenceSession("absent.onnx"),
        ):
            try: attempt()
            except Exception as error: print(f"{type(error).__name__}: {error}".splitlines()[0])
    """)
    misnamed, mistyped, senseless = runs = list(session.runs())
    errors = [each.error.splitlines()[0] for each in [*runs, absent]]
    assert errors == finished.stdout.splitlines()
    assert (list(misnamed.inputs), mistyped.inputs["x"].dtype) == (["z"], np.float64)
    assert senseless.unrecorded_inputs == ("x",)
    assert (absent.model_name, absent.model_sha256) == ("absent.onnx", "")


def test_a_forked_child_is_a_process_of_its_own(record):
    sessions, _ = record("""
        options = ort.SessionOptions(); options.intra_op_num_threads = 1
        s = ort.InferenceSession("model.onnx", options)
        child = os.fork()
        s.run(None, {"x": row(bool(child))})
        os.wait() if child else os._exit(0)
    """)
    assert len({session.process for session in sessions}) == 2
    assert sorted(run.inputs["x"][0, 0] for each in sessions for run in each.runs()) == [0, 1]


@pytest.mark.parametrize(
    ("limits", "firsts", "reached"),
    [({"runs": 3, "every": 2}, [0, 2, 4], "runs"), ({"tensor_bytes": 130}, [0, 1], "tensor_bytes")],
)
def test_limits(record, limits, firsts, reached):
    program = """
        s, _ = (ort.InferenceSession("model.onnx") for _ in range(2))
        for number in range(10): s.run(None, {"x": row(number)})
    """
    (session,), _ = record(program, sessions=1, **limits)
    assert [run.inputs["x"][0, 0] for run in session.runs()] == firsts
    assert set(session.limits_reached()) == {reached, "sessions"}


def test_its_own_failure_is_one_line_and_another_sitecustomize_still_runs(
    record, tmp_path, monkeypatch
):
    (tmp_path / "out").touch()  # so that no folder can be made
    (tmp_path / "site").mkdir()
    (tmp_path / "site/sitecustomize.py").write_text("import sys; OWN = 'numpy' in sys.modules")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path / "site"), prepend=os.pathsep)
    _, finished = record("""
        import sitecustomize
        print(sitecustomize.OWN, ort.InferenceSession("model.onnx").run(None, {"x": row(1)})[0])
    """)
    assert finished.stdout == "False [[2. 4. 6. 8.]]\n"
    assert finished.stderr.count("qavren-recorder: not recorded") == 1


def test_with_json_standard_output_is_one_document(tmp_path):
    saved(tmp_path, doubler())
    program = "ort.InferenceSession('model.onnx').run(None, {'x': row(1)}); print('mine'); exit(3)"
    command = [sys.executable, "-c", PRELUDE + program]
    finished = cli("record", "-o", "out", "--json", "--", *command, check=3, cwd=tmp_path)
    said = json.loads(finished.stdout)
    assert (said["exit_status"], said["runs"], said["sessions"][0]["language"]) == (3, 1, "python")
    assert "mine" in finished.stderr


def test_an_input_that_changes_but_not_one_that_is_bound_as_an_output(record):
    (session,), _ = record("""
        s, x = ort.InferenceSession("model.onnx"), row(1)
        binding, value = s.io_binding(), ort.OrtValue.ortvalue_from_numpy(row(1))
        binding.bind_ortvalue_input("x", value); binding.bind_ortvalue_output("y", value)
        s.run_with_iobinding(binding)
        class Scribbling(dict):  # onnxruntime asks for the keys once the run has begun
            def keys(self):
                x[0, 0] = 9
                return super().keys()
        s.run(None, Scribbling(x=x))
    """)
    in_place, shared = session.runs()
    assert (in_place.inputs["x"][0, 0], in_place.outputs["y"][0, 0]) == (1, 2)
    assert in_place.changed_inputs == ()
    assert (shared.inputs["x"][0, 0], shared.changed_inputs) == (1, ("x",))


def test_the_replay_holds_pythons_side_to_the_recorded_outputs(record):
    """Java's own API garbles an emoji, so only Python's side gives what was recorded."""
    graph = """g(string[1] x) => (int64[1] y)
        { y = ai.onnx.ml.LabelEncoder<keys_strings = ["😀"], values_int64s = [7]>(x) }"""
    program = 'ort.InferenceSession("model.onnx").run(None, {"x": [chr(0x1F600)]})'
    (session,), _ = record(program, model(graph))
    report = compare(session.folder)
    assert [finding.cause for finding in report.findings] == ["binding"]
    assert report.python_version == session.ort_version


def test_a_wheel_that_cannot_be_had_is_replaced_with_a_note(record, monkeypatch):
    (session,), _ = record('ort.InferenceSession("model.onnx").run(None, {"x": row(1)})')
    manifest = session.folder / "manifest.json"
    manifest.write_text(json.dumps(json.loads(manifest.read_bytes()) | {"ort_version": "1.20.99"}))
    offline = replace(current_settings(), offline=True)
    monkeypatch.setattr("qavren_jvm.parity.recorded.setup.current_settings", lambda: offline)
    report = compare(session.folder)
    assert (report.passed, report.python_version) == (True, session.ort_version)
    assert any("1.20.99 cannot be run here" in note for note in report.notes)
