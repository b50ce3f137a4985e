import json
import re
from xml.etree import ElementTree

import numpy as np
import pytest
from onnx import helper

import qavren_jvm as qj
from qavren_jvm._cli import main

from sample_models import with_weights
from support import NEWEST, OLDEST, cli, doubler, edited, model, saved, tool, wheel

HOSTILE = "<img src=x onerror=alert(1)>[bold red]\x1b[2J&"


@pytest.fixture(scope="module")
def failing(tmp_path_factory):
    """One run of the command, on a model whose names are markup in every language."""

    def rename(proto):
        proto.graph.output[0].name = proto.graph.node[0].output[0] = HOSTILE
        proto.graph.node[0].name = HOSTILE
        proto.graph.node[0].attribute.append(helper.make_attribute("keys_strings", ["😀", "a"]))

    folder = tmp_path_factory.mktemp("reports")
    graph = """g(string[n] x) => (float[n] y) {
        y = ai.onnx.ml.LabelEncoder<values_floats = [1.0, 2.0]>(x)
    }"""
    flags = ["--ort-version", OLDEST, "--ort-version", NEWEST, "--locate"]
    flags += ["--html", folder / "out/r.html", "--junit", folder / "r.xml"]
    return folder, cli("parity", saved(folder, edited(model(graph), rename)), *flags, check=1)


def test_names_stay_text_in_the_terminal_and_in_xml(failing):
    folder, finished = failing
    assert "\x1b" not in finished.stdout
    assert "[bold red]" in finished.stdout
    assert finished.stdout.rstrip().endswith("FAIL: 2 errors")
    suite = ElementTree.parse(folder / "r.xml").find("testsuite")
    assert (suite.get("tests"), suite.get("failures")) == ("2", "2")
    assert suite.find("testcase/failure").get("type") == "binding"
    assert "<img src=x" in suite.find("testcase/failure").text


@pytest.mark.slow
def test_the_page_in_a_browser(failing):
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=tool("chromium"))
        page, requests = browser.new_page(viewport={"width": 400, "height": 800}), []
        page.on("request", lambda request: requests.append(request.url))
        page.goto(address := (failing[0] / "out/r.html").as_uri())
        assert requests == [address]
        assert page.locator("img, script").count() == 0
        assert page.locator("#grid .status").all_inner_texts() == ["different"] * 2
        assert "LabelEncoder, <img src=x" in page.locator("dd[data-label=Node]").first.inner_text()
        assert page.locator(".bar i").last.bounding_box()["height"] > 10
        assert page.evaluate("document.documentElement.scrollWidth") <= 400
        page.locator("#grid a").last.click()
        assert page.url.endswith("#cell-1")
        browser.close()


def document(capsys, status, *arguments):
    assert main([*map(str, arguments), "--json"]) == status
    return json.loads(capsys.readouterr().out, parse_constant=lambda name: pytest.fail(name))


def test_flags_reach_the_engine(tmp_path, capsys):
    (tmp_path / "o.toml").write_text('opt_level = "basic"\nexecution_mode = "parallel"')
    flags = ["--options", tmp_path / "o.toml", "--opt-level", "no_opt", "--dim", "batch=7"]
    flags += ["--range", "x=-1:1.5", "--atol", "y=0.5", "--rtol", "0.25", "--no-edge-cases"]
    report = document(capsys, 0, "parity", saved(tmp_path, doubler()), *flags)
    (cell,) = report["cells"]
    assert cell["options"] == "NO_OPT PARALLEL"
    assert [cell["outputs"]["y"][key] for key in ("elements", "atol", "rtol")] == [
        3 * 28,
        0.5,
        0.25,
    ]
    assert (report["java_versions"], report["python_version"]) == ([NEWEST], wheel())
    assert "was not tested" in report["notes"][0]


def test_strict_counts_warnings(tmp_path, capsys):
    path = saved(tmp_path, model("g(float[1] x) => (uint8[1] y) { y = Cast<to = 2>(x) }"))
    assert document(capsys, 0, "check", path)["findings"][0]["severity"] == "warning"
    assert document(capsys, 1, "check", path, "--strict")["verdict"] == "fail"


def test_an_error_is_one_json_document_too(tmp_path, capsys):
    report = document(capsys, 2, "parity", tmp_path / "absent.onnx")
    assert report["verdict"] == "inconclusive"
    assert {"severity", "cause", "message", "hint"} <= report["findings"][0].keys()


def test_no_traceback_leaves_the_command(tmp_path, capsys, monkeypatch):
    path = saved(tmp_path, doubler())
    unwritable = document(capsys, 2, "parity", path, "--html", path / "report.html")
    assert (unwritable["verdict"], unwritable["cells"][0]["status"]) == (
        "inconclusive",
        "bit-identical",
    )
    assert "--dim" in document(capsys, 2, "parity", path, "--dim", "x")["findings"][0]["message"]
    monkeypatch.setattr("qavren_jvm._cli.parity.compare_with", lambda *_, **__: 1 / 0)
    assert "ZeroDivisionError" in document(capsys, 2, "parity", path)["findings"][0]["message"]


def test_the_table_leads_with_what_decides_and_a_log_gets_progress_lines(tmp_path):
    graph = "g(float[1, 2, 3] x, float[3] w) => (float[1, 2, 3] hidden) { hidden = Mul(x, w) }"
    path = saved(tmp_path, with_weights(graph, w=np.float32([0.1, 0.2, 0.3])))
    (tmp_path / "o.json").write_text(
        qj.SessionOptions(initializers={"w": np.ones(3, "f")}).to_json()
    )
    finished = cli("parity", path, "--python-options", tmp_path / "o.json", check=1)
    assert "Output Result Relative error Worst cosine Noise" in " ".join(finished.stdout.split())
    assert not re.search("Flips|ULP", finished.stdout)
    assert finished.stderr.splitlines()[0] == f"Java {NEWEST}, ALL_OPT SEQUENTIAL"


def test_fetch_and_doctor(capsys, monkeypatch, tmp_path):
    assert document(capsys, 0, "fetch", "--ort-version", OLDEST)["jars"][0].endswith(
        f"{OLDEST}.jar"
    )
    assert document(capsys, 0, "doctor")["jar_version"] == NEWEST
    monkeypatch.setenv("JAVA_HOME", str(tmp_path))
    assert "holds no JVM" in document(capsys, 1, "doctor")["findings"][0]["message"]
