"""What `java-test` writes and refuses, as far as that needs no Maven."""

import json
import re

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from qavren_jvm import SessionOptions
from qavren_jvm._codegen.java_test import cases, java_source
from qavren_jvm._codegen.java_test.project import write_project
from qavren_jvm.errors import OptionsError, UnsupportedError
from qavren_jvm.parity.spec import Spec

from support import NEWEST, OLDEST, cli, doubler, identity, model, saved


def written(folder, content, package=None, **choices):
    spec = Spec(**{"ort_version": NEWEST, **choices})
    return write_project(saved(folder, content), folder / "project", spec, package=package)


def test_the_command_lists_its_files_and_never_replaces_one(tmp_path):
    command = ["java-test", saved(tmp_path, doubler()), "-o", tmp_path / "project"]
    result = json.loads(cli(*command, "--ort-version", OLDEST, "--json", check=0).stdout)
    files = sorted(path for path in (tmp_path / "project").rglob("*") if path.is_file())
    assert sorted(result["files"]) == sorted(map(str, files))
    assert result["cases"] == sum(path.suffix == ".bin" for path in files) > 0
    pom = tmp_path / "project/pom.xml"
    assert f"<onnxruntime.version>{OLDEST}<" in pom.read_text()
    pom.unlink()
    assert "exists" in cli(*command, "--ort-version", OLDEST, check=2).stderr
    assert not pom.exists()


@pytest.mark.parametrize(
    ("content", "choices", "error", "words"),
    [
        (identity("uint32"), {}, UnsupportedError, "cannot build a uint32"),
        (doubler(), {"min_cosine": {"z": 0.9}}, OptionsError, "outputs are"),
        (
            doubler("[n, 1]"),
            {"min_cosine": {"y": 0.9}},
            OptionsError,
            "cannot judge the output 'y'",
        ),
        (doubler(), {"package": "com.new"}, OptionsError, "cannot be a Java package"),
        (doubler(), {"ort_version": [OLDEST, NEWEST]}, OptionsError, "one version"),
        (doubler(), {"options": SessionOptions(providers=["CUDA"])}, UnsupportedError, "providers"),
    ],
    ids=["input", "unknown output", "unfit gate", "package", "two jars", "option"],
)
def test_what_cannot_be_written_is_refused(content, choices, error, words, tmp_path):
    with pytest.raises(error, match=words):
        written(tmp_path, content, **choices)
    assert not (tmp_path / "project").exists()


@pytest.mark.parametrize(
    ("content", "inputs"),
    [
        (model("g(float[4] x) => (float[4] y) { y = RandomNormalLike(x) }"), None),
        (doubler(), {"x": np.ones((2, 5), np.float32)}),
        (doubler(), {"x": np.full((2, 4), np.nan, np.float32)}),
    ],
    ids=["random", "misfit", "no evidence"],
)
def test_no_test_is_written_that_could_prove_nothing(content, inputs, tmp_path):
    project = written(tmp_path, content, inputs=inputs)
    assert "error" in [each.severity for each in project.findings]
    assert not project.files
    assert not (tmp_path / "project").exists()


def test_endless_inputs_are_cut_short_with_a_warning(tmp_path):
    feeds = iter(lambda: {"x": np.ones((1, 4), np.float32)}, None)
    project = written(tmp_path, doubler(), inputs=feeds)
    assert project.cases == cases.MOST_CASES
    assert [type(each.problem).__name__ for each in project.findings] == ["FixturesAreFull"]


def test_a_flip_rate_for_all_outputs_passes_over_embeddings(tmp_path):
    content = model("""g(float[n, 4] x) => (float[n, 4] logits, float[n, 4] embedding) {
        logits = Neg(x)
        embedding = Abs(x)
    }""")
    project = written(tmp_path, content, max_flip_rate={"*": 0.25})
    (test,) = (path for path in project.files if path.name == "ModelTest.java")
    assert re.findall(r'"(\w+)".*maxFlipRate\(0.25\)', test.read_text()) == ["logits"]


@given(st.text())
def test_a_literal_reads_back_as_its_text(text):
    """By the Java specification's order: first Unicode escapes, and then the literal."""
    source = re.sub(r"\\u(\w{4})", lambda found: chr(int(found[1], 16)), java_source.literal(text))
    assert re.fullmatch(r'"([^"\\\r\n]|\\"|\\[0-3][0-7]{2})*"', source)
    units = re.sub(r'\\(\d{3})|\\"', lambda f: chr(int(f[1], 8)) if f[1] else '"', source[1:-1])
    assert units.encode("utf-16", "surrogatepass").decode("utf-16") == text


@given(st.lists(st.sampled_from(["int", "Int", "int2", "a b", "a_b", "", "_"]) | st.text()))
def test_fields_are_distinct_identifiers(names):
    fields = java_source.field_names(names)
    assert len(set(fields)) == len(names)
    assert all(re.fullmatch("[a-z][A-Za-z0-9]*", each) and each != "int" for each in fields)
