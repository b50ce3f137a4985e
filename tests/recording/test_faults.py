"""What goes wrong inside a Java application is recorded, and the replay explains it."""

import json
import subprocess
import time
import zlib

import numpy as np
import onnx
import pytest

from qavren_jvm._artifacts import cache
from qavren_jvm._artifacts.coordinate import Coordinate
from qavren_jvm._options import Settings
from qavren_jvm.parity import compare
from qavren_jvm.recording import read_recording
from qavren_jvm.recording.folders import LeftOpen
from qavren_jvm.recording.launcher import RecordingLimits, agent_argument

from support import NEWEST, doubler, identity, java, model, saved


@pytest.fixture
def record(classes, tmp_path):
    """Records a scenario of `Careless`, and returns the folder and what the application printed."""

    def run(scenario, content=None, version=NEWEST, flags=(), **limits):
        jar = cache.fetch(
            Coordinate("com.microsoft.onnxruntime", "onnxruntime", version), Settings()
        )
        agent = agent_argument(tmp_path / "out", RecordingLimits(**limits))
        path = saved(tmp_path, content or doubler())
        command = java([classes, jar], agent, *flags, "Careless", scenario, path)
        finished = subprocess.run(command, capture_output=True, text=True, timeout=100)
        assert finished.returncode == 0, finished.stdout + finished.stderr
        return tmp_path / "out", finished.stdout.splitlines()

    return run


def test_runs_that_throw(record):
    folder, printed = record("runs throw")
    (session,) = read_recording(folder)
    good, *thrown = session.runs()
    assert [run.error.splitlines()[0] for run in thrown] == printed
    assert (good.error, good.thread, good.tag, thrown[-1].tag) == (None, "main", "to x", None)
    assert 0 < good.seconds < time.time() - good.started < 100
    assert (list(thrown[0].inputs), thrown[0].outputs) == (["pixels"], {})
    report = compare(folder)
    assert [(cell.status, cell.cases_compared) for cell in report.cells] == [("bit-identical", 1)]
    misnamed, mistyped, misshapen, unexplained = report.findings
    assert [each.cause for each in report.findings] == ["inputs"] * 3 + ["unknown"]
    assert "Missing inputs ['x']. Unknown inputs ['pixels']" in misnamed.message
    assert "tagged 'to pixels'" in misnamed.message
    assert "got float64" in mistyped.message
    assert "test_data_set_4" in misshapen.message
    assert "got shape (1, 5)" in misshapen.message
    assert "the inputs are not at fault" in unexplained.message


def test_loads_that_throw_and_a_session_that_never_ran(record):
    folder, printed = record("loads throw")
    absent, damaged, idle = read_recording(folder)
    assert ([absent.error, damaged.error], idle.error) == (printed, None)
    assert absent.process == idle.process
    report = compare(folder)
    assert [(each.severity, each.cause) for each in report.findings] == [("error", "model")] * 2
    assert "model.onnx.absent" in report.findings[0].message
    assert "Neither side loads the model" in report.findings[1].message
    assert any(f"No run was recorded of {idle.folder.name}" in note for note in report.notes)
    assert compare(idle.folder).verdict == "inconclusive"


def test_values_left_open_are_counted_past_the_limit_on_runs(record):
    folder, _ = record("leaks", runs=2)
    leaking, *healthy = read_recording(folder)
    assert leaking.left_open() == LeftOpen(tensors=50, results=50, is_leak=True)
    assert [session.left_open() for session in healthy] == [LeftOpen()] * 3
    report = compare(leaking.folder)
    assert report.passed
    assert "left open 50 input tensors and 50 results" in report.findings[0].message
    assert any("--max-runs" in note for note in report.notes)


def test_values_left_open_in_a_jvm_that_is_killed(record):
    folder, _ = record("leaks and is killed", runs=0)
    leaking, *healthy = (session.left_open() for session in read_recording(folder))
    assert (leaking.is_leak, leaking.is_exact) == (True, False)
    assert 25 <= leaking.tensors <= 50
    assert not any(each.is_leak for each in healthy)


def test_an_input_that_changes_during_the_run_is_the_only_finding(record):
    (finding,) = compare(record("shares a buffer")[0]).findings
    assert (finding.severity, finding.cause) == ("error", "inputs")
    assert "Input 'x' changed during the run" in finding.message


def test_weights_replay_as_the_engine_took_them(record):
    graph = """g(float[1, 4] x) => (float[1, 4] y)
        <float[4] w = {2, 2, 2, 2}, float[4] folded = {1, 1, 1, 1}>
        { minus = Neg(folded)  scaled = Mul(x, w)  y = Add(scaled, minus) }"""
    folder, _ = record("shares a weight", model(graph))
    (run,) = read_recording(folder)[0].runs()
    assert run.outputs["y"].tolist() == [[4, 9, 14, 19]]
    report = compare(folder)
    assert (report.findings, report.cells[0].status) == ([], "bit-identical")


TEXT = "g(float[n, 4] x) => (string[n, 4] y) { y = Cast<to = 8>(x) }"
ZIPPED = """g(float[n, 4] x) => (seq(map(int64, float[])) y)
    { y = ai.onnx.ml.ZipMap<classlabels_int64s = [1, 2, 3, 4]>(x) }"""


@pytest.mark.parametrize(
    ("scenario", "content", "lost_inputs"),
    [
        ("many rows", model(TEXT), ()),
        ("many rows", model(ZIPPED), ()),
        ("long strings", identity("string", "[n]"), ("x",)),
    ],
    ids=["many strings", "many maps", "long strings"],
)
def test_a_small_heap_is_never_exhausted(record, scenario, content, lost_inputs):
    folder, _ = record(scenario, content, flags=["-Xmx32m", "-XX:+ExitOnOutOfMemoryError"])
    (session,) = read_recording(folder)
    (run,) = session.runs()
    assert (run.unrecorded_inputs, run.unrecorded_outputs) == (lost_inputs, ("y",))
    assert session.limits_reached() == ["heap"]
    if lost_inputs:
        report = compare(folder)
        assert report.verdict == "inconclusive"
        assert any("-Xmx" in note for note in report.notes)


@pytest.mark.slow
@pytest.mark.parametrize("version", ["1.15.1", "1.16.3"])
def test_an_old_jar_replays_on_the_nearest_and_is_not_blamed_on_the_host(record, version):
    (session,) = read_recording(record("runs throw", version=version, runs=2)[0])
    good, thrown = session.runs()
    assert (session.ort_version, good.tag, list(thrown.inputs)) == (version, "to x", ["pixels"])
    other = onnx.numpy_helper.from_array(np.ones((1, 4), np.float32), "y").SerializeToString()
    (session.folder / good.name / "output_0.pb").write_bytes(other)
    facts = json.loads((path := session.folder / good.name / "run.json").read_bytes())
    facts["crc32"]["output_0.pb"] = zlib.crc32(other)
    path.write_text(json.dumps(facts))
    report = compare(session.folder)
    assert report.java_versions == ["1.17.0"]
    assert {finding.cause for finding in report.findings} == {"inputs", "unknown"}
    assert any(f"{version} cannot be run here" in note for note in report.notes)
