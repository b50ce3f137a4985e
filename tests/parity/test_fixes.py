"""Each fix is followed as it is printed, and works."""

import json
import os
import re
import shlex
import subprocess

import jpype
import numpy as np
import onnx
import pytest

import qavren_jvm as qj
from qavren_jvm.parity import check, compare

import sample_models
from support import OLDEST, causes, cli, doubler, edited, identity, model, saved, tool


def first_finding(*arguments, status=1, **options):
    return json.loads(cli(*arguments, "--json", check=status, **options).stdout)["findings"][0]


def flags_in(hint):
    return re.findall(r"(--[a-z-]+) ([\w.]*\w)", hint)


def code_in(hint):
    return re.findall("`(.*?)`", hint)


def test_either_version_can_be_moved(tmp_path):
    path = saved(tmp_path, sample_models.POOLING)
    finding = first_finding("parity", path, "--ort-version", OLDEST)
    jar, wheel = flags_in(finding["hint"])
    cli("parity", path, *jar, check=0)
    report = json.loads(
        cli("parity", path, "--ort-version", OLDEST, *wheel, "--json", check=0).stdout
    )
    assert (report["python_version"], report["cells"][0]["status"]) == (OLDEST, "bit-identical")
    assert '"numpy<2"' in finding["hint"]


@pytest.mark.slow
def test_bisecting_names_the_release():
    (finding,) = compare(
        sample_models.POOLING, ort_version=OLDEST, bisect=True, edge_cases=False
    ).findings
    bisected = finding.experiments[-1]
    assert finding.changed_in == bisected.release
    assert compare(sample_models.POOLING, ort_version=OLDEST, wheel_version=bisected.before).passed
    assert not compare(
        sample_models.POOLING, ort_version=OLDEST, wheel_version=bisected.release
    ).passed


def test_a_wheel_that_cannot_be_had(tmp_path, monkeypatch):
    monkeypatch.setenv("PIP_NO_INDEX", "1")
    monkeypatch.setenv("QAVREN_JVM_CACHE_DIR", str(tmp_path))
    with pytest.raises(qj.SetupError, match=r"Cannot install onnxruntime 1\.21\.0"):
        compare(doubler(), backends=("native", "native"), wheel_version="1.21")
    assert not (tmp_path / "wheels").exists()


@pytest.mark.slow
def test_string_split_to_sequence_on_an_old_jar():
    content = model("""g(string[4] x) => (string[1] y) <int64 second = {1}> {
        same = Identity(x)
        parts = SplitToSequence(same)
        y = SequenceAt(parts, second)
    }""")
    feed = {"x": ["alpha", "beta", "gamma", "delta"]}
    (finding,) = compare(content, feed, ort_version="1.17.1", locate=True).findings
    assert (finding.cause, finding.location.op_type) == ("version", "SplitToSequence")
    assert compare(content, feed, ort_version=flags_in(finding.hint)[0][1]).passed


def test_levels_that_disagree_with_each_other(tmp_path):
    graph = """g(float[n, 64] x) => (float[n, 8] y)
        <float fine = {0.02}, float coarse = {0.5}, uint8 z = {128}> {
        q = QuantizeLinear(x, fine, z)
        d = DequantizeLinear(q, fine, z)
        r = QuantizeLinear(d, coarse, z)
        e = DequantizeLinear(r, coarse, z)
        y = MatMul(e, w)
    }"""
    weights = np.random.default_rng(0).uniform(-1, 1, (64, 8)).astype("f")
    path = saved(tmp_path, sample_models.with_weights(graph, w=weights))
    finding = first_finding("parity", path, "--sweep", "--no-edge-cases")
    assert (finding["severity"], finding["cause"]) == ("error", "options")
    (flag,) = flags_in(finding["hint"])
    cli("parity", path, *flag, check=0)


def tf_idf(locale="C.UTF-8"):
    from skl2onnx import to_onnx
    from sklearn.feature_extraction.text import TfidfVectorizer

    fitted = TfidfVectorizer().fit(["good film", "bad film"])
    options = {"locale": locale}
    return to_onnx(fitted, np.array(["a"]), target_opset=17, options=options).SerializeToString()


def test_emoji_are_an_error_until_they_are_replaced():
    report = compare(tf_idf())
    assert causes(report) == [("error", "binding")]
    in_java, in_python = code_in(report.findings[0].hint)
    text = "good 😀 film\0é"
    cleaned = eval(in_python)
    qj.ort_version()
    pattern, replacement = eval(in_java.removeprefix("text.replaceAll"))
    assert jpype.JString(text).replaceAll(pattern, replacement) == cleaned == "good   film é"
    assert compare(tf_idf(), np.array([cleaned], object)).passed
    assert compare(tf_idf(), edge_cases=False).passed


@pytest.mark.parametrize("command", ["parity", "check"])
def test_a_missing_locale(tmp_path, command):
    path = saved(tmp_path, tf_idf("en_US.UTF-8"))
    (locales := tmp_path / "locales").mkdir()
    slim = {"env": os.environ | {"LOCPATH": str(locales)}}
    finding = first_finding(command, path, **slim)
    assert finding["cause"] == "host"
    assert "'locale': 'C.UTF-8'" in finding["hint"]  # which the test above follows
    program, *arguments, name = shlex.split(code_in(finding["hint"])[1])
    subprocess.run([tool(program), *arguments, locales / name], check=True)
    cli("parity", path, "--no-edge-cases", check=0, **slim)


@pytest.mark.parametrize("producer", ["skl2onnx", "OnnxMLTools", "CatBoost"])
def test_a_zipmap_of_any_exporter(producer):
    zipped = sample_models.sklearn_classifier(zipmap=True)
    zipped = edited(zipped, lambda proto: setattr(proto, "producer_name", producer))
    (finding,) = compare(zipped).findings
    assert "empty batch" in finding.message
    if producer == "skl2onnx":
        assert "options={'zipmap': False}" in finding.hint
        plain = sample_models.sklearn_classifier(zipmap=False)
    else:
        plain = edited(
            zipped, lambda proto: eval(code_in(finding.hint)[1], {"model": proto, "onnx": onnx})
        )
    assert compare(plain).findings == check(plain).findings == []


@pytest.mark.parametrize("command", ["parity", "check"])
def test_a_cut_file_is_the_models_fault_whatever_its_name(tmp_path, command):
    finding = first_finding(command, saved(tmp_path, doubler()[:30], "opset17 IR version.onnx"))
    assert finding["cause"] == "model"
    assert "Download or export it again" in finding["hint"]


def test_a_type_that_java_cannot_feed_gets_the_fix_for_that():
    report = compare(identity("uint32", "[n]"), edge_cases=False)
    assert "convert it inside the model" in report.findings[0].hint
    assert compare(model("g(int64[n] x) => (uint32[n] y) { y = Cast<to = 12>(x) }")).passed


@pytest.mark.slow
def test_a_custom_operator(tmp_path):
    from onnxruntime_extensions import get_library_path

    graph = "g(string[n] x) => (string[n] y) { y = ai.onnx.contrib.StringUpper(x) }"
    content = edited(
        model(graph), lambda m: m.opset_import.add(domain="ai.onnx.contrib", version=1)
    )
    finding = first_finding("parity", path := saved(tmp_path, content))
    assert finding["cause"] == "options"
    assert "registerCustomOpLibrary" in finding["hint"]
    ((flag, _),) = flags_in(finding["hint"])
    cli("parity", path, flag, get_library_path(), "--no-edge-cases", check=0)
