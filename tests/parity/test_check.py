"""`check` finds what will differ in production, and each fix that it gives works."""

import os
import subprocess
import zipfile

import onnx
import pytest

from qavren_jvm._model import ModelSource
from qavren_jvm._report import Report, production, risks
from qavren_jvm.parity.checking import check_with
from qavren_jvm.parity.java_side import CheckSpec
from qavren_jvm.parity.production.jars import check_platforms
from qavren_jvm.parity.sides import WorkerPool

from support import (
    NEWEST,
    OLDEST,
    cli,
    compile_java,
    doubler,
    edited,
    identity,
    java,
    model,
    ort_jar,
    saved,
    tool,
)

HALVES = "g(float[n, 2] x) => (float16[n, 2] y) { y = Cast<to = 10>(x) }"


@pytest.fixture(scope="module")
def pool():
    with WorkerPool() as workers:
        yield workers


@pytest.fixture
def checked(pool):
    def run(content, version=NEWEST, runner=pool):
        return check_with(runner, ModelSource.of(content), CheckSpec(ort_version=version))

    return run


def kinds(report):
    return [type(finding.problem) for finding in report.findings]


def rows(body, shape="[n, 4]"):
    return model(f"g(float{shape} x) => (float{shape} y) {{ {body} }}")


def test_a_healthy_model_gets_only_notes_and_its_workers_stay(checked, pool):
    report = checked(doubler(), [OLDEST, NEWEST])
    assert report.findings == []
    assert f"The lowest supported jar that loads the model is {OLDEST}." in report.notes
    (macs,) = [note for note in report.notes if "Intel Macs" in note]
    assert NEWEST in macs
    workers = dict(pool._workers)
    checked(doubler())
    assert len(workers) == 2
    assert pool._workers == workers


@pytest.mark.parametrize(
    "body", ["y = Softmax<axis = 0>(x)", "m = ReduceMean<axes = [0]>(x) y = Sub(x, m)"]
)
def test_rows_that_are_mixed_until_each_is_reduced_alone(checked, body):
    assert kinds(checked(rows(body))) == [production.DependsOnBatch]
    assert checked(rows(body.replace("0", "1"))).findings == []
    assert checked(rows(body, "[1, 4]")).findings == []


@pytest.mark.parametrize(
    "content",
    [
        rows("r = RandomNormalLike(x) y = Add(x, r)"),
        rows("y = Softmax<axis = 0>(x)", "[sequence, 4]"),
        rows("y = Softmax<axis = 0>(x)", "[n]"),
        rows("y = Softmax<axis = 0>(x)", "[t, batch, 4]"),
        model("g(float[n, 3] x) => (float[3] y) { y = ReduceMax<axes = [0], keepdims = 0>(x) }"),
        model("g(float[n, 4] x) => (float[n, n] y) { t = Transpose(x) y = MatMul(x, t) }"),
    ],
    ids=["random", "sequence", "vector", "time first", "summary", "pairs"],
)
def test_what_only_looks_like_a_mixed_batch(checked, content):
    assert checked(content).findings == []


def test_dynamic_quantisation_until_its_scales_are_fixed(checked):
    back = "y = DequantizeLinear(q, scale, zero)"
    report = checked(rows(f"q, scale, zero = DynamicQuantizeLinear(x) {back}"))
    assert kinds(report) == [production.QuantisedByBatch]
    assert report.findings[0].problem.moved[0].by > 0
    fixed = "scale = Constant<value = float {0.1}>() zero = Constant<value = uint8 {128}>()"
    assert checked(rows(f"{fixed} q = QuantizeLinear(x, scale, zero) {back}")).findings == []


def test_an_experiment_that_cannot_run_is_named(checked):
    report = checked(rows("y = Neg(x)", "[n, 4000000]"))
    assert report.passed
    assert any("was not tried: the inputs are too large" in note for note in report.notes)


@pytest.mark.slow
def test_a_locale_that_this_host_has(checked, tmp_path, monkeypatch):
    def lowering(locale=""):
        node = f'StringNormalizer<case_change_action = "LOWER"{locale}>'
        return model(f"g(string[n] x) => (string[n] y) {{ y = {node}(x) }}")

    create = [tool("localedef"), "-i", "en_US", "-f", "UTF-8", tmp_path / "en_US.UTF-8"]
    subprocess.run(create, check=True)
    with monkeypatch.context() as patch, WorkerPool() as with_locale:
        patch.setenv("LOCPATH", str(tmp_path))
        report = checked(lowering(), runner=with_locale)
    assert report.passed
    assert kinds(report).count(production.NeedsLocale) == 1
    assert kinds(checked(lowering(', locale = "C.UTF-8"'))) == [risks.TextInputs]


def test_float16_is_a_finding_only_on_a_jar_that_throws(checked):
    assert kinds(checked(model(HALVES), OLDEST)) == [production.GetValueThrows]
    assert checked(model(HALVES.replace("[n, 2]", "")), OLDEST).findings == []
    report = checked(model(HALVES))
    assert report.findings == []
    assert any("getFloatBuffer" in note for note in report.notes)


@pytest.mark.slow
def test_float16_is_read_through_its_buffer(tmp_path):
    (source := tmp_path / "Read.java").write_text("""
        import ai.onnxruntime.*;
        public class Read {
          public static void main(String[] args) throws Exception {
            var env = OrtEnvironment.getEnvironment();
            var x = OnnxTensor.createTensor(env, new float[][] {{1.5f, 2}});
            var y = (OnnxTensor) env.createSession(args[0]).run(java.util.Map.of("x", x)).get(0);
            try { y.getValue(); } catch (OrtException e) { System.out.print("throws "); }
            System.out.print(y.getFloatBuffer().get(0));
          }
        }""")
    classes, path = compile_java(tmp_path, source), saved(tmp_path, model(HALVES))
    for version, expected in ((OLDEST, "throws 1.5"), ("1.20.0", "1.5")):
        command = java([ort_jar(version), classes], "Read", path)
        assert subprocess.check_output(command, text=True) == expected


@pytest.mark.slow
def test_a_jar_that_is_too_old_is_told_the_lowest_that_loads(checked):
    newer = identity(opset=21, ir_version=10)
    (finding,) = checked(newer, OLDEST).findings
    assert finding.remedy.version == "1.18.0"
    assert checked(newer, finding.remedy.version).findings == []


@pytest.mark.slow
def test_the_search_goes_past_a_jar_that_lacks_a_kernel(checked):
    tree = """g(float[n, 1] x) => (float[n, 1] y) { y = ai.onnx.ml.TreeEnsemble<n_targets = 1,
        tree_roots = [0], nodes_modes = uint8[1] {0}, nodes_featureids = [0],
        nodes_splits = float[1] {0}, nodes_truenodeids = [0], nodes_trueleafs = [1],
        nodes_falsenodeids = [1], nodes_falseleafs = [1], leaf_targetids = [0, 0],
        leaf_weights = float[2] {1, 2}>(x) }"""
    content = edited(model(tree), lambda proto: setattr(proto.opset_import[1], "version", 5))
    (finding,) = checked(content, ["1.20.0", "1.21.1"]).findings
    assert finding.remedy.version == "1.21.0"
    assert checked(content, finding.remedy.version).findings == []


def test_offline_it_says_that_it_could_not_search(tmp_path):
    path = saved(tmp_path, identity(opset=21, ir_version=10))
    offline = {"QAVREN_JVM_OFFLINE": "1", "QAVREN_JVM_CACHE_DIR": tmp_path, "HOME": tmp_path}
    said = cli("check", path, "--jar", ort_jar(OLDEST), check=1, env=os.environ | offline).stdout
    assert "Another jar was not tried" in said
    assert "--ort-version 1.18.0" in " ".join(said.split())


@pytest.mark.parametrize(
    ("libraries", "warns"),
    [
        (["linux-x64/libonnxruntime.so"], True),
        (["linux-x64/libonnxruntime.so", "linux-x64/libonnxruntime_providers_cuda.so"], False),
        (["linux-x64/libonnxruntime.so", "linux-aarch64/libonnxruntime.so"], False),
    ],
)
def test_a_jar_with_no_library_for_a_server(tmp_path, libraries, warns):
    with zipfile.ZipFile(jar := tmp_path / "cut.jar", "w") as archive:
        for library in libraries:
            archive.writestr(f"ai/onnxruntime/native/{library}", "")
    check_platforms(report := Report("model"), jar, NEWEST)
    assert (len(report.findings), len(report.notes)) == (warns, not warns)
    assert "win-x64" in (report.findings[0].message if warns else report.notes[0])


def test_a_sparse_input_is_our_limit(checked):
    sparse = onnx.helper.make_sparse_tensor_value_info("s", onnx.TensorProto.FLOAT, [2])
    report = checked(edited(doubler(), lambda proto: proto.graph.input.append(sparse)))
    assert report.findings == []
    assert report.signature[1].java_type == "OnnxSparseTensor"
    assert any("`parity` cannot test it" in note for note in report.notes)
