import json
import logging
import re
import shutil
import zlib

import numpy as np
import onnx
import pytest

import qavren_jvm as qj
from qavren_jvm._cli import main
from qavren_jvm.parity import compare


def edit_manifest(path, change):
    manifest = json.loads(path.read_bytes())
    change(manifest)
    path.write_text(json.dumps(manifest))


def test_host_when_the_same_jar_gives_other_numbers_here(recorded):
    run = recorded("values") / "test_data_set_1"
    content = onnx.numpy_helper.from_array(
        np.array([[1, 2, 3, 4]], np.uint8), "bytes"
    ).SerializeToString()
    (run / "output_0.pb").write_bytes(content)  # as another processor might have computed it
    edit_manifest(
        run / "run.json", lambda m: m["crc32"].update({"output_0.pb": zlib.crc32(content)})
    )
    finding = compare(run.parent).findings[0]
    assert (finding.cause, finding.output) == ("host", "bytes")
    assert "200 here and 1 in the recording" in finding.message


def test_an_override_that_java_ignored_is_ignored_in_the_replay(recorded):
    folder = recorded("options")
    call = {"method": "setSymbolicDimensionValue", "arguments": ["absent", 3]}
    edit_manifest(folder / "manifest.json", lambda m: m["calls"].append(call))
    assert compare(folder).passed


def test_recordings_share_workers(recorded, tmp_path, caplog):
    first = recorded("options")
    second = shutil.copytree(first, tmp_path / "second")
    caplog.set_level(logging.DEBUG, "qavren_jvm")
    assert main(["parity", str(first), str(second)]) == 0
    assert sum("runs Java on" in message for message in caplog.messages) == 1


def test_inputs_from_python(recorded):
    folder = recorded("options")
    assert compare(folder, [{"x": [[1, 2, 3, 4]]}]).passed
    (finding,) = compare(folder, {"x": np.array([[4, 1, 2, 3]], np.float32)}).findings
    assert finding.cause == "inputs"
    assert "reordered columns" in finding.message
    (finding,) = compare(folder, {"x": np.array([[1, 2, 9, 4]], np.float32)}).findings
    assert "3 in Java and 9 in Python, at [0, 2]" in finding.message
    assert "No known mistake" in finding.hint


@pytest.mark.parametrize(
    "name",
    [
        "manifest.json",
        "model.onnx",
        "initializer_0.pb",
        "test_data_set_0/input_0.pb",
        "test_data_set_0/run.json",
    ],
)
@pytest.mark.parametrize("damage", ["cut", "edited", "deleted"])
def test_damage_is_reported_with_the_files_name(recorded, name, damage):
    path = recorded("options") / name
    content = path.read_bytes()
    path.unlink()
    if damage != "deleted":
        path.write_bytes(content[:-3] if damage == "cut" else content[:-3] + b"\x07" + content[-2:])
    with pytest.raises(qj.RecordingError, match=re.escape(name)):
        compare(path.parents[name.count("/") + 1])


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda m: m.update(version=3), "format version 3"),
        (lambda m: m.pop("calls"), "lacks 'calls'"),
        (lambda m: m["calls"][1].update(arguments=["FAST"]), "malformed call"),
        (lambda m: m.update(ort_version="../../1"), "version"),
        (lambda m: m["model"].update(files={"../model.onnx": ""}), "outside"),
        (lambda m: m["model"].update(files={"/model.onnx": ""}), "outside"),
    ],
)
def test_a_changed_manifest(recorded, change, message):
    folder = recorded("options")
    edit_manifest(folder / "manifest.json", change)
    with pytest.raises(qj.RecordingError, match=rf"manifest\.json.*{message}"):
        compare(folder)


def test_a_recording_reaches_no_file_outside_its_folder(recorded, tmp_path):
    folder, outside = recorded("options"), str(tmp_path / "outside")
    calls = [("setOptimizedModelFilePath", outside), ("enableProfiling", outside)]
    calls += [("registerCustomOpLibrary", outside)]
    extra = [{"method": method, "arguments": [path]} for method, path in calls]
    edit_manifest(folder / "manifest.json", lambda m: m["calls"].extend(extra))
    assert compare(folder).passed
    assert not list(tmp_path.glob("outside*"))
    (folder / "model.onnx").rename(outside)
    (folder / "model.onnx").symlink_to(outside)
    with pytest.raises(qj.RecordingError, match="outside the recording"):
        compare(folder)
