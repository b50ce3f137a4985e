"""A planted example of each cause gets that cause."""

import os
import signal
import subprocess
import sys
import time

import numpy as np
import onnx
import psutil
import pytest
from onnx import helper

import qavren_jvm as qj
from qavren_jvm._model import protos
from qavren_jvm.parity import Tolerance, check, compare
from qavren_jvm.testing import assert_parity

import sample_models
from support import NEWEST, OLDEST, causes, doubler, edited, endless, identity, model, saved


def emoji_lookup():
    graph = """g(string[n] x) => (float[n] y) {
        same = Identity(x)
        found = ai.onnx.ml.LabelEncoder<values_floats = [1.0, 2.0]>(same)
        y = Neg(found)
    }"""
    keys = helper.make_attribute("keys_strings", ["a", "😀"])
    return edited(model(graph), lambda proto: proto.graph.node[1].attribute.append(keys))


def test_binding_and_its_node():
    report = compare(emoji_lookup(), locate=True)
    assert (report.verdict, causes(report)) == ("fail", [("error", "binding")])
    assert report.findings[0].location.op_type == "LabelEncoder"


def test_binding_for_a_type_that_java_cannot_feed():
    report = compare(identity("uint32", "[n]"))
    assert (report.verdict, report.cells[0].status) == ("fail", "failed")
    assert ("error", "binding") in causes(report)


def test_version_its_node_and_a_saved_failure(tmp_path):
    report = compare(
        sample_models.POOLING, ort_version=[OLDEST, NEWEST], locate=True, save_failures=tmp_path
    )
    assert [cell.status for cell in report.cells] == ["different", "bit-identical"]
    assert not report.notes
    (finding,) = report.findings
    assert (finding.cause, finding.location.tensor, finding.location.fused) == (
        "version",
        "pooled",
        False,
    )
    assert finding.saved_to == str(tmp_path / "test_data_set_0")
    assert causes(compare(sample_models.POOLING, tmp_path, ort_version=OLDEST)) == [
        ("error", "version")
    ]


def test_version_for_a_model_that_is_too_new():
    report = compare(identity(opset=21, ir_version=10), ort_version=OLDEST)
    assert (report.verdict, causes(report)) == ("fail", [("error", "version")])


def test_options_and_a_fusion_that_exposing_prevents():
    graph = """g(float[64] x) => (float[64] y) <float one = {1}> {
        before = Neg(x)
        scaled = Div(one, before)
        y = Mul(scaled, x)
    }"""
    unoptimised, exact = qj.SessionOptions(opt_level="NO_OPT"), Tolerance(0, 0)
    report = compare(model(graph), python_options=unoptimised, tolerance=exact, locate=True)
    (finding,) = report.findings
    assert (finding.cause, finding.location.tensor, finding.location.fused) == (
        "options",
        "scaled",
        True,
    )


def test_the_node_that_creates_is_told_from_the_one_that_magnifies():
    graph = """g(string[n] x) => (float[n] y) <float big = {1e9}> {
        tiny = ai.onnx.ml.LabelEncoder<values_floats = [1e-7], default_float = 0.0>(x)
        passed = Neg(tiny)
        y = Mul(passed, big)
    }"""
    keys = helper.make_attribute("keys_strings", ["😀"])
    content = edited(model(graph), lambda proto: proto.graph.node[0].attribute.append(keys))
    location = compare(content, {"x": ["😀"]}, atol={"*": 1e-5}, locate=True).findings[0].location
    assert location.op_type == "LabelEncoder"
    assert "at Mul" in location.explanation


def test_nondeterminism_spares_the_steady_outputs():
    graph = (
        "g(float[9] x) => (float[9] noise, float[9] y) { noise = RandomNormalLike(x) y = Neg(x) }"
    )
    report = compare(model(graph))
    assert (report.verdict, causes(report)) == ("inconclusive", [("warning", "nondeterminism")])
    assert report.cells[0].outputs["y"].status == "bit-identical"


@pytest.mark.parametrize("backend", ["native", "jvm-plain"])
def test_a_backend_agrees_with_itself(backend):
    for content in (emoji_lookup(), sample_models.resnet_shaped()):
        report = assert_parity(content, backends=(backend, backend), strict=True)
        assert report.cells[0].status == "bit-identical"


def test_a_sweep_over_feeds_that_can_be_read_once():
    feeds = ({"x": np.full((1, 4), index, np.float32)} for index in range(5))
    report = assert_parity(doubler(), feeds, sweep=True, ort_version=[OLDEST, NEWEST])
    skipped = {str(cell.key) for cell in report.cells if cell.status == "skipped"}
    assert skipped == {f"Java {OLDEST}, LAYOUT_OPT {mode.name}" for mode in qj.ExecutionMode}
    assert [cell.cases_compared for cell in report.cells if str(cell.key) not in skipped] == [
        5
    ] * 18


def test_verdicts_on_inputs_that_cannot_run():
    lookup = model("g(float[3] x, int64[1] i) => (float[1] y) { y = Gather(x, i) }")
    assert compare(lookup, ranges={"i": (5, 9)}).verdict == "inconclusive"
    with pytest.raises(AssertionError, match=r"(?s)fail.*float64"):
        assert_parity(doubler(), {"x": np.ones((1, 4))})
    with pytest.raises(qj.OptionsError, match="'z'"):
        compare(doubler(), tolerance={"z": Tolerance(1)})


def workers(parent=None):
    children = (parent or psutil.Process()).children(recursive=True)
    return [child for child in children if "qavren_jvm._worker" in child.cmdline()]


def test_a_hang_is_a_finding_and_later_cases_still_run():
    report = compare(endless(), [{"n": 2**60}, {"n": 3}], timeout=1.5)
    assert (report.verdict, report.cells[0].cases_compared) == ("fail", 1)
    assert "Java hung" in report.findings[0].message
    assert not workers()


def test_a_memory_overrun_is_a_finding():
    graph = """g(int64[1] n) => (float y) {
        ones = ConstantOfShape<value = float[1] {1}>(n)
        waves = Sin(ones)
        y = ReduceSum<keepdims = 0>(waves)
    }"""
    report = compare(model(graph), {"n": [400_000_000]}, memory_limit=400 << 20)
    assert "Java ran out of memory" in report.findings[0].message


def test_a_crash_is_a_finding_with_its_cause():
    divide = model("g(int32[1] a, int32[1] b) => (int32[1] y) { y = Div(a, b) }")
    report = compare(divide, [{"a": [1], "b": [0]}, {"a": [4], "b": [2]}], ort_version=OLDEST)
    assert (report.verdict, report.cells[0].cases_compared) == ("fail", 1)
    assert "Java crashed" in report.findings[0].message


@pytest.mark.parametrize("killed", [[0], [1], [0, 1]])
def test_a_worker_that_is_lost_once_blames_nothing(killed):
    def feeds():
        yield {"x": [[1, 2, 3, 4]]}
        running = sorted(workers(), key=lambda worker: worker.pid)
        for index in killed:
            running[index].kill()
        yield {"x": [[1, 2, 3, 4]]}

    report = compare(doubler(), feeds())
    assert (report.verdict, causes(report)) == ("inconclusive", [("warning", "nondeterminism")])
    assert "did not repeat" in report.findings[0].message


def test_experiments_run_on_a_copy_of_a_buffer_that_is_refilled():
    def feeds():
        for text in ("😀", "a"):
            buffer[0] = text
            yield {"x": buffer}

    buffer = np.empty(1, object)
    assert causes(compare(emoji_lookup(), feeds())) == [("error", "binding")]


def test_rare_randomness_is_still_randomness():
    graph = """g(float[1] x) => (bool[1] y) <float c = {0.05}> {
        r = RandomUniformLike(x)
        y = Less(r, c)
    }"""
    report = compare(model(graph), [np.ones(1, "f")] * 400)
    assert (report.verdict, causes(report)) == ("inconclusive", [("warning", "nondeterminism")])


def test_outputs_with_one_cause_make_one_finding_and_the_worst_cases_are_saved(tmp_path):
    graph = "g(float[1] x, float[1] w) => (float[1] a, float[1] b) { a = Add(x, w) b = Neg(a) }"
    content = sample_models.with_weights(graph, w=np.float32([0]))
    other = qj.SessionOptions(initializers={"w": np.float32([1])})
    feeds = [{"x": [value]} for value in range(30, 0, -1)]
    (finding,) = compare(content, feeds, python_options=other, save_failures=tmp_path).findings
    assert "The same goes for 'b'" in finding.message
    assert str(finding.experiments[-1]).endswith("they agree in the 8 worst of 30 failing cases.")
    folders = [tmp_path / f"test_data_set_{number}" for number in range(20)]
    assert set(tmp_path.iterdir()) == set(folders)
    fed = [protos.read_file(folder / "input_0.pb")[1].item() for folder in folders]
    assert (fed, finding.saved_to) == (list(range(1, 21)), str(folders[0]))


def test_workers_end_with_a_killed_parent(tmp_path):
    (tmp_path / "n.json").write_text(f'{{"n": {2**60}}}')
    command = [
        "-m",
        "qavren_jvm",
        "parity",
        saved(tmp_path, endless()),
        "--inputs",
        tmp_path / "n.json",
    ]
    with psutil.Popen([sys.executable, *command], stdout=subprocess.DEVNULL) as parent:
        deadline = time.monotonic() + 60
        while sum(child.cpu_times().user > 1 for child in workers(parent)) < 2:
            assert time.monotonic() < deadline
            time.sleep(0.1)
        running = workers(parent)
        folders = [child.cmdline()[-1] for child in running]
        os.kill(parent.pid, signal.SIGKILL)
    _, alive = psutil.wait_procs(running, timeout=3)
    assert all(child.status() == psutil.STATUS_ZOMBIE for child in alive)
    assert not any(map(os.path.exists, folders))


def test_check_names_each_obstacle_with_a_fix():
    graph = """g(uint32[n] ids, string[n] text, float[n, 600000000] huge)
        => (uint8[n] bytes, seq(int32[]) list, seq(map(int64, float[])) zipped) {
        bytes = Cast<to = 2>(ids)
        narrow = Cast<to = 6>(ids)
        list = SequenceConstruct(narrow)
        zipped = ai.onnx.ml.ZipMap<classlabels_int64s = [1]>(huge)
    }"""
    report = check(model(graph), ort_version=NEWEST)
    messages = " ".join(finding.message for finding in report.findings)
    for expected in ("build a uint32", "sequence of int32", "2 GiB", "signed", "Emoji", "ZipMap"):
        assert expected in messages
    assert all(finding.hint for finding in report.findings)
    assert [value.java_type for value in report.signature][1:4] == [
        "String[]",
        "float[][]",
        "byte[]",
    ]


def test_check_tries_the_jar_and_reads_the_graph(tmp_path):
    report = check(identity(opset=21, ir_version=10), ort_version=[OLDEST, NEWEST])
    assert causes(report) == [("error", "version")]
    assert OLDEST in report.findings[0].message
    assert "😀" in check(emoji_lookup()).findings[0].message

    onnx.save(
        onnx.load_from_string(sample_models.dense(64)),
        tmp_path / "m.onnx",
        save_as_external_data=True,
        location="w.bin",
    )
    assert "w.bin" in check(tmp_path / "m.onnx").findings[0].message
