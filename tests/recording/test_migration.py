import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import qavren_jvm as qj
from qavren_jvm._codegen.migration import migrate
from qavren_jvm._codegen.source_code import identifiers

from support import NEWEST, cli, tool


def run_in(folder, *module_and_arguments):
    command = [sys.executable, "-m", *module_and_arguments]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True, timeout=200)


def assert_passes(folder, tests):
    finished = run_in(folder, "pytest", "-q")
    assert f"{tests} passed" in finished.stdout, finished.stdout
    assert finished.returncode == 0


@pytest.mark.parametrize("target", ["onnxruntime", "qavren_jvm"])
@pytest.mark.parametrize(("scenario", "tests"), [("values", 3), ("options", 2)])
def test_the_generated_test_passes(recorded, tmp_path, target, scenario, tests):
    migrate(recorded(scenario), tmp_path / "port", target=target)
    assert_passes(tmp_path / "port", tests)


def test_a_wrong_port_fails_and_nothing_is_overwritten(recorded, tmp_path):
    folder, port = recorded("options"), tmp_path / "port"
    document = json.loads(cli("migrate", folder, "-o", port, "--json", check=0).stdout)
    assert "addRunConfigEntry" in document["findings"][0]["message"]
    source = (port / "my_model.py").read_text()
    assert "ort.GraphOptimizationLevel.ORT_ENABLE_BASIC" in source
    (port / "my_model.py").write_text(edited := source.replace("options.add_initializer", "print"))
    assert "1 failed" in run_in(port, "pytest", "-q").stdout
    with pytest.raises(qj.OptionsError, match="exists"):
        migrate(folder, port)
    assert (port / "my_model.py").read_text() == edited


def test_identical_sessions_are_one_module_and_unused_ones_none(recorded, tmp_path):
    session = recorded("values")
    shutil.copytree(session, session.with_name("session-twin"))
    no_runs = shutil.ignore_patterns("test_data_set_*")
    shutil.copytree(session, session.with_name("session-idle"), ignore=no_runs)
    facts = session / "test_data_set_0/run.json"
    facts.write_text(json.dumps(json.loads(facts.read_text()) | {"error": "it threw"}))
    result = migrate(session.parent, port := tmp_path / "port")
    assert len(list(port.glob("*.py"))) == 2
    assert result.unused_sessions == ["session-idle"]
    assert "leaves out test_data_set_0" in result.findings[0].message
    assert (port / "requirements.txt").read_text() == f"onnxruntime=={NEWEST}\n"
    assert_passes(port, 4)


def test_any_name_becomes_an_identifier():
    names = ["input.1", "input:1", "class", "0", "😀", "self"]
    assert identifiers(names, ["self"]) == [
        "input_1",
        "input_1_2",
        "class_2",
        "value_0",
        "value",
        "self_2",
    ]


@pytest.mark.slow
def test_the_module_is_typed(recorded, tmp_path):
    migrate(recorded("values"), tmp_path / "port", target="qavren_jvm")
    finished = run_in(tmp_path / "port", "mypy", "--strict", "--follow-imports=silent", "model.py")
    assert finished.returncode == 0, finished.stdout


@pytest.mark.slow
def test_langchain4j_is_recorded_replayed_and_migrated(tmp_path):
    project = shutil.copytree(Path(__file__).with_name("langchain4j"), tmp_path / "project")
    quiet = os.environ | {"DJL_OFFLINE": "true", "OPT_OUT_TRACKING": "true"}  # its tokenizer's own
    cli(
        "record",
        "-o",
        "out",
        "--",
        tool("mvn"),
        "-B",
        "-q",
        "test",
        check=0,
        cwd=project,
        env=quiet,
    )
    report = json.loads(cli("parity", project / "out", "--json", check=0).stdout)
    runs = report["cells"][0]["cases_compared"]
    print(report["notes"], report["cells"][0]["status"])
    assert runs >= 2
    cli("migrate", project / "out", "-o", tmp_path / "port", check=0)
    assert_passes(tmp_path / "port", runs + 1)
