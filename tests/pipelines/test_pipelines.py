import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import onnxruntime
import pytest

import qavren_jvm as qj
from qavren_jvm.parity import compare_pipelines

from support import NEWEST, causes, cli, python

TEXTS = ["one text", "and another", "Third"]


def compared(app, port, java="App#embed", samples=TEXTS, **choices):
    port = f"ports:{port}" if isinstance(port, str) else port
    choices |= {"classpath": app, "ort_version": NEWEST}
    return compare_pipelines(java=java, python=port, samples=samples, **choices)


def messages(report):
    return [finding.message for finding in report.findings]


def test_a_closure_passes_and_the_warm_up_is_left_out(app):
    session = onnxruntime.InferenceSession("model.onnx")

    def embed(text):
        ids = np.array([[*map(ord, text)]])
        return session.run(None, {"input_ids": ids, "attention_mask": ids // ids})[0].mean(1)

    report = compared(app, embed)
    assert (report.verdict, report.stage, messages(report)) == ("pass", None, [])
    assert report.results.samples_compared == report.cells[0].cases_compared == 3


def test_a_mean_that_counts_padding_is_named_beside_a_sample_that_throws(app):
    Path("texts.txt").write_text("one text\nboom\nand another\n")
    flags = ["--java", "App#embed", "--classpath", app, "--samples", "texts.txt", "--json"]
    flags += ["--python", "ports.py:counts_padding", "--html", "r.html", "--ort-version", NEWEST]
    report = json.loads(cli("pipeline", *flags, check=1).stdout)
    thrown, pooling = report["findings"]
    assert "line 2 ('boom')" in thrown["message"]
    assert "IllegalStateException: no such text" in thrown["message"]
    assert pooling["cause"] == "results"
    assert "masked mean of the tokens, and Python takes the mean of all" in pooling["message"]
    assert "Results: 2 of 3 samples compared" in Path("r.html").read_text()


@pytest.mark.slow
def test_four_mistakes_make_four_findings(app):
    samples = ["DIGIT", "cafe\N{COMBINING ACUTE ACCENT}", "plain"]
    report = compared(app, "lower_and_first", "App#turkish", samples)
    assert report.stage == "inputs"
    for said, word in zip(messages(report), ["Turkish", "NFC", "first token", "L2"], strict=True):
        assert word in said


@pytest.mark.slow
def test_a_change_of_text_in_python_is_named_and_other_tokens_name_their_sample(app):
    (finding,) = compared(app, "composes", samples=["cafe\N{COMBINING ACUTE ACCENT}"]).findings
    assert finding.message.startswith("Python")
    assert "NFC" in finding.message
    (finding,) = compared(app, "whispers", samples=["Abc"]).findings
    assert finding.message.startswith("Python applies lower case")
    (finding,) = compared(app, "shouts", samples=["1 2 3", "abc", "xyz"]).findings
    assert finding.message.count("for sample 2 ('abc')") == 2


@pytest.mark.slow
def test_an_accepted_input_excuses_only_what_follows_from_it(app):
    rows = [[1, 2, 3, 4], [-50, 60, 70, 80]]
    report = compared(app, "shifted", "App#classify", rows, input_atol=0.02)
    assert report.passed, messages(report)
    assert report.results.parts["result.odd_score"].status == "within noise"
    report = compared(app, "shifted_and_wrong", "App#classify", rows, input_atol=0.02)
    (finding,) = report.findings
    assert (report.stage, finding.output) == ("results", "result.odd_score")
    assert "they still disagree" in str(finding.experiments[-1])
    (flip,) = compared(app, "shifted", "App#classify", [[0, 2, 3, 4]], input_atol=0.02).findings
    assert (flip.cause, flip.output) == ("inputs", "result.top_label")


@pytest.mark.slow
def test_a_mistake_before_the_run_hides_none_after_it(app):
    rows = [[1, 2, 3, 4], [-50, 60, 70, 80]]
    assert causes(compared(app, "scaled", "App#classify", rows)) == [("error", "inputs")]
    report = compared(app, "scaled_and_wrong", "App#classify", rows)
    assert causes(report) == [("error", "inputs"), ("error", "results")]


def test_agreement_without_a_run_is_no_pass(app):
    report = compared(app, lambda text: text, "App.Echo#same")
    assert report.verdict == "inconclusive"
    assert all("made no run" in said for said in messages(report))


@pytest.mark.slow
def test_a_function_may_call_java_and_a_hang_costs_one_sample(app):
    def through_jpype(text):
        import jpype

        return jpype.JClass("App")().embed(text)

    report = compared(app, "hangs", through_jpype, ["one", "slow", "two"], timeout=4)
    finding, warm_ups = report.findings  # each call makes a new App, which warms up
    assert warm_ups.severity == "warning"
    assert "sample 2 ('slow'). It hung" in finding.message
    assert (report.results.samples_compared, len(report.cells)) == (2, 1)


@pytest.mark.slow
def test_a_kept_run_becomes_a_test_of_the_whole_function(app):
    Path("texts").mkdir()
    for number, text in enumerate(TEXTS):
        Path(f"texts/{number}.txt").write_text(text)
    assert compared(app, "embed_file", samples="texts", output="kept").passed
    with pytest.raises(qj.OptionsError, match="not empty"):
        compared(app, "embed_file", output="kept")
    cli("migrate", "kept", "-o", "port", check=0)
    command = [sys.executable, "-B", "-m", "pytest", "-q", "test_pipeline.py"]
    assert "3 passed" in subprocess.run(command, cwd="port", capture_output=True, text=True).stdout
    Path("ports.py").write_text(Path("ports.py").read_text().replace("float).mean(", "float).max("))
    assert "3 failed" in subprocess.run(command, cwd="port", capture_output=True, text=True).stdout


def test_samples_reach_the_fitting_overload_and_results_come_back(app):
    code = r"""
        import sys, pathlib, numpy as np, pytest, qavren_jvm as qj
        from qavren_jvm import java
        from qavren_jvm.parity.pipelines.alignment import Alignment
        from qavren_jvm.parity.pipelines.targets import for_java
        from qavren_jvm.parity.pipelines.values import plain
        qj.configure(classpath=sys.argv[1])
        java.start(add_ort=False)
        method = lambda name: for_java(f"App.Echo#{name}").load()
        for sample, kind in [
            (1, "int"), (2**40, "long"), (0.5, "float"), (b"\xff", "bytes -1"),
            (pathlib.Path("ports.py"), "file"), ([[1], [2.5]], "matrix 2.5"), (["a"], "list a"),
            (np.eye(2, dtype="f"), "matrix 0.0"), ({"a": 2}, "map 3.0"),
            ({"user_name": "ann", "item_ids": [4]}, "ann4"),
        ]:
            assert plain(method("kind")(sample)) == kind, sample
        def differing(ours, theirs):
            return Alignment(plain(ours), plain(theirs)).differing(qj.parity.Tolerance())
        for value in ("\U0001f600", True, 2**40, [1.5, "a", None], {"k": [[1, 2], [3, 4]]}, []):
            assert not differing(method("same")(value), value), value
        bean = {"top_score": 0.25, "colour": "RED", "box_ids": [1, 3]}
        assert differing(method("bean")(""), {7: bean}) == {"result.7.box_ids"}
        for name, said in [("tied", "equally"), ("two", "one parameter"), ("no", "no method")]:
            with pytest.raises(qj.QavrenError, match=said):
                method(name)("text")
    """
    python(code, app, PYTHONPATH=str(Path(qj.__file__).parents[1]))
