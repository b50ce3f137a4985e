"""Real libraries, unedited, give the wheel's results after `install()`."""

import importlib.util
import os
from collections import Counter
from pathlib import Path

import numpy as np
import pytest

import qavren_jvm as qj
from qavren_jvm.recording import read_recording
from qavren_jvm.recording.launcher import RecordingLimits, environment

from support import python, wheel

pytestmark = pytest.mark.slow
CLIENTS = {
    "voice_activity": "faster_whisper",
    "text_recognition": "rapidocr_onnxruntime",
    "static_calibration": "onnxruntime",
    "file_types": "magika",
}
RUN = "import runpy, sys; runpy.run_path(sys.argv.pop(1), run_name='__main__')"


def results_of(client, engine, folder):
    """Also counts the runs in each language, which the recorders see from inside each engine."""
    script, recording = Path(__file__).with_name("clients.py"), folder / f"recording-{engine}"
    python(RUN, script, client, engine, folder, **environment(recording, RecordingLimits()))
    runs = Counter()
    for session in read_recording(recording):
        runs[session.language] += len(session.run_folders())
    with np.load(folder / f"{engine}.npz") as saved:
        return dict(saved), dict(runs)


@pytest.mark.parametrize("client", CLIENTS)
def test_a_client_runs_on_the_jvm_alone_and_gives_the_same(client, tmp_path):
    if not importlib.util.find_spec(CLIENTS[client]):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("needs the packages of clients.txt")
    theirs, their_runs = results_of(client, "wheel", tmp_path)
    ours, our_runs = results_of(client, "jvm", tmp_path)
    assert their_runs["python"] > 0
    assert our_runs == {"java": their_runs["python"]}
    assert ours.keys() == theirs.keys()
    for name, value in ours.items():
        if qj.ort_version() == wheel():
            assert value.tobytes() == theirs[name].tobytes()
        elif value.dtype.kind == "f":  # another release of the engine may round otherwise
            np.testing.assert_allclose(value, theirs[name], rtol=1e-3, atol=1e-5)
        else:
            assert value.shape == theirs[name].shape
