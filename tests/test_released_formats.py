"""Files that a release wrote, or that its manual showed. Never write them again."""

import numpy as np
import pytest

import qavren_jvm as qj
from qavren_jvm._cli.project_file import read_project
from qavren_jvm._codegen.migration import migrate
from qavren_jvm._session.loading import signature_of
from qavren_jvm.parity import compare
from qavren_jvm.recording.folders import read_recording
from qavren_jvm.recording.translation import translate
from qavren_jvm.testing import KeptPipeline

from support import ROOT

RELEASED = ROOT / "tests/released"


def test_a_recording_of_format_1_opens_whole_replays_and_migrates(tmp_path):
    values, options = read_recording(RELEASED / "recording-1")
    whole, subset = values.runs(signature_of(values.model()))
    assert whole.inputs["text"].tolist() == [['é"\n', "😀"]]
    assert whole.outputs["zipped"] == [{"d": 200, "c": 2, "b": 3, "a": 4}]
    assert subset.outputs["bytes"].tolist() == [[200, 2, 3, 4]]
    assert translate(options, options.model()).options.initializers["w"].tolist() == [5] * 4
    report = compare(RELEASED / "recording-1")
    assert report.passed
    assert [(cell.status, cell.cases_compared) for cell in report.cells] == [
        ("bit-identical", 2),
        ("bit-identical", 1),
    ]
    assert tmp_path / "test_model.py" in migrate(RELEASED / "recording-1", tmp_path).files


def test_a_recording_of_format_2_opens_whole_and_replays():
    sessions = {each.language: each for each in read_recording(RELEASED / "recording-2")}
    ran, threw = sessions["java"].runs()
    assert (ran.outputs["y"].tolist(), ran.thread, ran.error) == ([[2, 4, 6, 8]], "main", None)
    assert (threw.inputs["x"].tolist(), "OrtException" in threw.error) == ([[1, 2]], True)
    assert sessions["java"].left_open().tensors == 0
    (tagged,) = sessions["python"].runs()
    assert (tagged.tag, tagged.outputs["y"].tolist()) == ("first", [[2, 2, 2, 2]])
    report = compare(RELEASED / "recording-2")
    assert [cell.status for cell in report.cells] == ["bit-identical"] * 2
    assert [finding.cause for finding in report.findings] == ["inputs"]


def test_the_results_of_a_pipeline_still_check_a_function(tmp_path):
    port = "def {}(row): return {{'top_label': 'yes', 'odd_score': {} * row[1] + 2 * row[2]}}\n"
    (tmp_path / "released_ports.py").write_text(port.format("right", 6) + port.format("wrong", 5))
    right, wrong = (
        KeptPipeline(RELEASED / "pipeline-1", python=f"{tmp_path}/released_ports.py:{name}")
        for name in ("right", "wrong")
    )
    assert right.samples == ["sample 1"]
    right.check("sample 1")
    with pytest.raises(AssertionError, match="odd_score"):
        wrong.check("sample 1")


def test_a_json_option_file_with_every_option():
    assert qj.SessionOptions.from_file(RELEASED / "options.json") == qj.SessionOptions(
        opt_level="BASIC_OPT",
        execution_mode="PARALLEL",
        intra_op_threads=2,
        inter_op_threads=3,
        free_dimension_overrides={"batch": 1},
        config_entries={"session.intra_op.allow_spinning": "0"},
        memory_pattern=False,
        cpu_arena=False,
        optimized_model_path="optimised.onnx",
        profile_prefix="profile",
        log_id="mine",
        log_level="ERROR",
        log_verbosity=1,
        deterministic_compute=True,
        custom_op_libraries=["libops.so"],
        initializers={"w": np.float32([5, 6, 7, 8])},
        external_initializers={"v": np.int64([[1, 2]])},
        providers=[qj.Provider("cuda", {"device_id": 0}, required=True), "cpu"],
    )


def test_a_toml_option_file():
    assert qj.SessionOptions.from_file(RELEASED / "options.toml") == qj.SessionOptions(
        opt_level="EXTENDED_OPT",
        free_dimension_overrides={"batch": 1},
        config_entries={"session.intra_op.allow_spinning": "0"},
        providers=[qj.Provider("cuda", {"device_id": 0}), "cpu"],
    )


def test_a_project_file():
    project = read_project(RELEASED / "qavren-jvm.toml")
    (wine, gated), _, (_, embedder) = project.models
    assert (wine, gated.max_flip_rate) == (RELEASED / "models/wine.onnx", [("label", "0.001")])
    assert (embedder.min_cosine, project.shared.html.name) == ([("*", "0.95")], "parity.html")
