"""Several models in one command, named on the command line or in qavren-jvm.toml."""

import json
import logging
from pathlib import Path
from xml.etree import ElementTree

import pytest

import qavren_jvm as qj
from qavren_jvm._cli import main
from qavren_jvm._cli.project_file import read_project

from support import NEWEST, OLDEST, doubler, saved


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("models/.hidden").mkdir(parents=True)
    for name in ("a.onnx", "z.ONNX", ".hidden/b.onnx"):
        saved(Path("models"), doubler(), name)


def run(capsys, *arguments):
    status = main([*arguments, "--json"])
    return status, json.loads(capsys.readouterr().out)


def verdicts(summary):
    return {Path(each["model"]).name: each["verdict"] for each in summary["models"]}


@pytest.mark.parametrize("command", ["parity", "check"])
def test_one_failure_stops_no_other_model_and_workers_are_shared(capsys, caplog, command):
    Path("models/c<b>.onnx").write_bytes(doubler()[:30])
    caplog.set_level(logging.DEBUG, "qavren_jvm")
    flags = ["--junit", "r.xml", "--html", "r.html"]
    status, summary = run(capsys, command, "missing.onnx", "models", *flags)
    assert verdicts(summary) == {
        "missing.onnx": "inconclusive",
        "a.onnx": "pass",
        "c<b>.onnx": "fail",
        "z.ONNX": "pass",
    }
    assert (status, summary["verdict"]) == (1, "fail")
    assert [each["cause"] for each in summary["findings"]] == ["model", "model"]
    assert sum("runs Java on" in message for message in caplog.messages) == 1
    suites = ElementTree.parse("r.xml").getroot()
    assert [each.get("failures") for each in suites] == ["1", "0", "1", "0"]
    page = Path("r.html").read_text()
    assert ("c&lt;b&gt;" in page, "<b>" in page, page.count("<section id")) == (True, False, 4)


def test_the_command_line_is_laid_over_a_model_and_that_over_what_is_shared(capsys):
    Path("x.json").write_text('{"x": [[1, 2, 3, 4]]}')
    Path("qavren-jvm.toml").write_text(f"""
        ort-version = "{NEWEST}"
        junit = "reports/r.xml"
        min-cosine = 0.5
        opt-level = "NO_OPT"
        [[model]]
        path = "models/a.onnx"
        inputs = "x.json"
        ort-version = "{OLDEST}"
        min-cosine = {{ y = 0.75 }}
        [[model]]
        path = "models/z.ONNX"
        no-edge-cases = true
        dim = {{ batch = [2, 3] }}
    """)
    status, summary = run(capsys, "parity", "--opt-level", "BASIC_OPT")
    found = [
        (cell["version"], cell["cases_compared"], cell["outputs"]["y"]["gate"]["min_cosine"])
        for cell in summary["cells"]
    ]
    assert (status, found[0], found[1][::2]) == (0, (OLDEST, 1, 0.75), (NEWEST, 0.5))
    assert found[1][1] <= 3
    assert {cell["options"] for cell in summary["cells"]} == {"BASIC_OPT SEQUENTIAL"}
    assert Path("reports/r.xml").exists()
    assert main(["check"]) == 0
    assert "2 models: 2 pass" in capsys.readouterr().out


def test_a_file_as_people_type_it_reads_like_a_clean_one():
    clean = 'strict = true\nrange.x = "0:1"\n[[model]]\npath = "a.onnx"\nbatch-size = 5\n'
    typed = (
        'Strict = "yes"\r\nrange.x = [0, 1]\r\n\r\n[[Model]]\r\nPath = "a.onnx"\r\nbatch_size = "5"'
    )
    Path("models/clean.toml").write_text(clean)
    Path("models/typed.toml").write_text(typed, "utf-8-sig")
    project = read_project(Path("models/typed.toml"))
    assert project == read_project(Path("models/clean.toml"))
    assert (project.shared.strict, project.models[0][0]) == (True, Path("models/a.onnx"))


@pytest.mark.parametrize(
    ("text", "said"),
    [
        (
            '[[model]]\npath = "a"\nmin-cosin = 1',
            "in model 1, .*'min-cosin'.* nearest is 'min-cosine'",
        ),
        ('[[models]]\npath = "a"', "nearest is 'model'"),
        ('ort-version = 1.20\n[[model]]\npath = "a"', "must be in quotes"),
        ('inputs = ["a", "b"]\n[[model]]\npath = "a"', "takes one value"),
        ('memory-limit = "x"\n[[model]]\npath = "a"', "expected MIB"),
        ("[[model]]\nseed = 1", "path must be"),
        ('[[model]]\npath = "a"\nmin-cosine = true', "not true or false"),
        ('[[model]]\npath = "a"\njunit = "r.xml"', "belongs at the top"),
        ("strict = true", "for each model"),
        ("strict =", "line 1|end of document"),
    ],
)
def test_a_fault_in_the_file_is_named(text, said):
    Path("bad.toml").write_text(text)
    with pytest.raises(qj.OptionsError, match=f"bad.toml: .*({said})"):
        read_project(Path("bad.toml"))


def test_no_model_at_all_is_no_pass(capsys):
    Path("empty").mkdir()
    for arguments, said in ((["empty"], "no .onnx"), ([], "qavren-jvm.toml")):
        status, summary = run(capsys, "parity", *arguments)
        assert (status, said in summary["findings"][0]["message"]) == (2, True)


def test_linked_folders_count_once_and_an_own_tolerance_outranks_shared_gates(capsys):
    Path("more").mkdir()
    saved(Path("more"), doubler(), "linked.onnx")
    Path("models/link").symlink_to("../more")
    Path("more/loop").symlink_to("../models")
    Path("qavren-jvm.toml").write_text('min-cosine = 0.5\n[[model]]\npath = "models"\natol = 0')
    _, summary = run(capsys, "parity")
    assert [Path(each["model"]).name for each in summary["models"]] == [
        "a.onnx",
        "z.ONNX",
        "linked.onnx",
    ]
    assert [cell["outputs"]["y"]["gate"] for cell in summary["cells"]] == [None] * 3
