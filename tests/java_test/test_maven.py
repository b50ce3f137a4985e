"""The generated project, built and run as a team would."""

import json
import platform
import shlex

import numpy as np
import onnx
import pytest
from onnx import numpy_helper

from sample_models import with_weights
from support import NEWEST, OLDEST, cli, compile_java, edited, minilm, model, ort_jar, saved, tool

pytestmark = pytest.mark.slow
ON_OLDEST = f"-Donnxruntime.version={OLDEST}"
AWKWARD_NAMES = ["class", 'a"b */ \\u0022 \\', "a b", "a_b", "1\n<&é中>", "result", "{{ x }}"]
READER = """
import ai.onnxruntime.*;
import java.util.*;

public class Reader {
  public static void main(String[] arguments) throws Exception {
    OrtEnvironment environment = OrtEnvironment.getEnvironment();
    float[][] rows = new float[8][256];
    Random random = new Random(0);
    for (float[] row : rows) {
      for (int i = 0; i < row.length; i++) row[i] = (float) random.nextGaussian();
    }
    try (OrtSession session = environment.createSession(arguments[0])) {
      session.run(Map.of("x", OnnxTensor.createTensor(environment, rows))).close();
    }
  }
}
"""


def wide_layer():
    weights = np.random.default_rng(0).standard_normal((256, 64), np.float32)
    return with_weights("g(float[n, 256] x) => (float[n, 64] y) { y = MatMul(x, w) }", w=weights)


def lightgbm_classifier():
    from lightgbm import LGBMClassifier
    from onnxmltools import convert_lightgbm
    from onnxmltools.convert.common.data_types import FloatTensorType

    rows = np.random.default_rng(0).standard_normal((200, 4), np.float32)
    trained = LGBMClassifier(n_estimators=5, n_jobs=1, verbose=-1).fit(rows, rows[:, :3].argmax(1))
    types = [("rows", FloatTensorType([None, 4]))]
    return convert_lightgbm(trained, initial_types=types, target_opset=15).SerializeToString()


def strings_and_every_other_type():
    fed = ["float16", "bfloat16", "double", "bool", "int8", "uint8", "int16", "int32", "int64"]
    unsigned = {"uint16": 4, "uint32": 12, "uint64": 13}
    inputs = ", ".join(f"{each}[n, 2] in_{each}" for each in fed if each != "bfloat16")
    outputs = [f"{each}[n, 2] out_{each}" for each in [*fed, *unsigned] if each != "bfloat16"]
    nodes = [f"out_{each} = Identity(in_{each})" for each in fed if each != "bfloat16"]
    nodes += [f"out_{each} = Cast<to = {to}>(negative)" for each, to in unsigned.items()]
    content = model(f"""g(string[n, 2] text, string word, {inputs}) => (
        float[n, 2] a, string[n, 2] b, string c, seq(float[n, 2]) d, seq(map(string, float)) e,
        float[n, 2] f, float[0] empty, {", ".join(outputs)}
    ) <float[2] w = {{0.3, 0.7}}, float[0] nothing = {{}}> {{
        codes = ai.onnx.ml.LabelEncoder<
            keys_strings = ["a", "b"], values_floats = [1.5, 2.5], default_float = 0.5>(text)
        a = Mul(codes, w)
        b = Identity(text)
        c = Identity(word)
        d = SequenceConstruct(a, codes)
        e = ai.onnx.ml.ZipMap<classlabels_strings = ["z", "y"]>(a)
        f = Neg(a)
        empty = Identity(nothing)
        large = Cast<to = 7>(in_uint8)
        negative = Neg(large)
        {" ".join(nodes)}
    }}""")

    def rename(proto):
        names = dict(zip([*"abcdef", "word"], AWKWARD_NAMES, strict=True))
        for value in (*proto.graph.input, *proto.graph.output):
            value.name = names.get(value.name, value.name)
        for node in proto.graph.node:
            node.input[:] = [names.get(each, each) for each in node.input]
            node.output[:] = [names.get(each, each) for each in node.output]
        for value in (*proto.graph.input, *proto.graph.output):
            for size in value.type.tensor_type.shape.dim:
                if size.dim_param:
                    size.dim_param = "n */ \\u000a"

    return edited(content, rename)


def scale_a_matrix(proto):
    tensor = [each for each in proto.graph.initializer if len(each.dims) == 2][-1]
    scaled = numpy_helper.to_array(tensor) * np.float32(1.01)
    tensor.CopyFrom(numpy_helper.from_array(scaled, tensor.name))


def scale_a_leaf(proto):
    (leaves,) = (
        a for node in proto.graph.node for a in node.attribute if a.name == "class_weights"
    )
    leaves.floats[0] *= 1.01


def scale_one_number(proto):
    proto.graph.initializer[0].float_data[0] *= 1.01


@pytest.mark.parametrize(
    ("make", "change"),
    [
        (lambda: minilm().read_bytes(), scale_a_matrix),
        (lightgbm_classifier, scale_a_leaf),
        (strings_and_every_other_type, scale_one_number),
    ],
    ids=["minilm", "lightgbm", "strings"],
)
def test_it_passes_on_both_jars_until_a_weight_changes(make, change, generate, maven, tmp_path):
    content = make()
    project = generate(saved(tmp_path, content, '1 "new" <model>.onnx'), tmp_path / "project")
    maven(project)
    maven(project, ON_OLDEST)
    changed = saved(tmp_path, edited(content, change))
    printed = maven(project, ON_OLDEST, f"-Dmodel.file={changed}", passes=False)
    assert f"ONNX Runtime {OLDEST} here differs" in printed
    assert "The noise allows relative error" in printed


def test_gates_replace_the_tolerance_and_fail_with_figures(generate, maven, tmp_path):
    def gated(weights):
        return model(f"""g(float[n, 2] x) => (
            float[n, 2] near, float[n, 2] turned, float[n, 2] scores, int64[n] label,
            int64[n] lenient, float[n, 2] exact, float[n, 2] broken
        ) <float[2] w = {{{weights}}}, float[2] v = {{{weights.replace("-", "")}}}> {{
            near = Mul(x, v)
            turned = Mul(x, w)
            scores = Mul(x, w)
            label = ArgMax<axis = 1, keepdims = 0>(scores)
            lenient = Identity(label)
            exact = Mul(x, v)
            size = Abs(x)
            signed = Mul(size, w)
            broken = Sqrt(signed)
        }}""")

    flags = ["--no-edge-cases", "--atol", "exact=1e-3"]
    for gate in ("near=0.999", "turned=0.9", "broken=-1"):
        flags += ["--min-cosine", gate]
    for gate in ("scores=0.01", "label=0.01", "lenient=1"):
        flags += ["--max-flip-rate", gate]
    project = generate(saved(tmp_path, gated("1, 1")), tmp_path / "project", *flags)
    changed = saved(tmp_path, gated("-2, 2"), "changed.onnx")
    lines = maven(project, f"-Dmodel.file={changed}", passes=False).splitlines()
    found = {line.split("'")[1]: line for line in lines if line.startswith("'")}
    assert found.keys() == {"turned", "scores", "label", "exact", "broken"}
    assert "have a cosine below 0.9" in found["turned"]
    assert "a rate above 0.01" in found["scores"]
    assert "a rate above 0.01" in found["label"]
    assert "beyond the tolerance" in found["exact"]
    assert "NaN here" in found["broken"]


def test_noise_excuses_rounding_unless_a_tolerance_is_stated(generate, maven, tmp_path):
    def cancelling(weights):
        graph = """g(float[n, 64] x) => (float[n, 64] noisy, float[n, 64] stated) {
            first = MatMul(x, w)
            second = MatMul(x, v)
            noisy = Sub(first, second)
            stated = Identity(noisy)
        }"""
        return with_weights(graph, w=weights, v=original * np.float32(1.001))

    original = np.random.default_rng(0).standard_normal((64, 64), np.float32)
    path = saved(tmp_path, cancelling(original))
    project = generate(path, tmp_path / "project", "--atol", "stated=1e-7")
    rounded = saved(tmp_path, cancelling(np.nextafter(original, np.float32(9))), "rounded.onnx")
    lines = maven(project, f"-Dmodel.file={rounded}", passes=False).splitlines()
    assert {line.split("'")[1] for line in lines if line.startswith("'")} == {"stated"}


@pytest.fixture
def java_on_nehalem(tmp_path):
    """A `java` command on a processor with no AVX, where the engine sums in another order."""
    if (platform.system(), platform.machine()) != ("Linux", "x86_64"):
        pytest.skip("needs Linux on x86-64")
    command = [tool("qemu-x86_64"), "-cpu", "Nehalem", tool("java"), "-XX:TieredStopAtLevel=1"]
    (script := tmp_path / "nehalem/bin/java").parent.mkdir(parents=True)
    script.write_text(f'#!/bin/sh\nexec {shlex.join(command)} -XX:+UseSerialGC "$@"\n')
    script.chmod(0o755)
    return script


def test_it_passes_on_another_processor(generate, maven, java_on_nehalem, tmp_path):
    path = tmp_path / "model.onnx"
    onnx.save(onnx.load_from_string(wide_layer()), path, save_as_external_data=True, location="w")
    project = generate(path, tmp_path / "project", "--opt-level", "BASIC_OPT", "--package", "a.b")
    (tmp_path / "w").unlink()  # the project has its own copy
    maven(project, f"-Djvm={java_on_nehalem}")


def test_a_recording_from_another_processor_has_the_cause_host(java_on_nehalem, tmp_path):
    (tmp_path / "Reader.java").write_text(READER)
    compile_java(tmp_path, tmp_path / "Reader.java")
    path, recording = saved(tmp_path, wide_layer()), tmp_path / "recording"
    command = [java_on_nehalem, "-cp", f"{tmp_path}:{ort_jar(NEWEST)}", "Reader", path]
    cli("record", "-o", recording, "--", *command, check=0)
    exactly = ["--atol", "0", "--rtol", "0", "--json"]
    report = json.loads(cli("parity", recording, *exactly, check=1).stdout)
    assert [each["cause"] for each in report["findings"] if each["severity"] == "error"] == ["host"]
