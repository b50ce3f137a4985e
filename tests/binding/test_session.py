import io
import pickle
import traceback
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import onnx
import pytest
from numpy.testing import assert_array_equal

import qavren_jvm as qj
from qavren_jvm.errors import Reason

from support import EVERY_PATH, doubler, edited, identity, model, python

X = np.arange(8, dtype=np.float32).reshape(2, 4)
TWO = model("g(float[n] a, float[n] b) => (float[n] s, float[n] d) { s = Add(a, b) d = Sub(a, b) }")


def test_public_names():
    assert sorted(qj.__all__) == qj.__all__
    assert all(hasattr(qj, name) for name in qj.__all__)


def test_import_starts_nothing_and_the_jvm_backend_never_imports_onnxruntime(tmp_path):
    (path := tmp_path / "m.onnx").write_bytes(doubler())
    python(
        """
        import sys, numpy as np, qavren_jvm as qj
        assert not {"jpype", "onnxruntime", "onnx", "rich"} & sys.modules.keys()
        session = qj.OrtSession(sys.argv[1])
        for _ in range(50):
            assert session(np.ones((1, 4), "f")).sum() == 8
        assert not {"onnxruntime", "onnx", "jgo"} & sys.modules.keys()
        """,
        path,
    )


def test_model_from_path_bytes_and_file(any_backend, tmp_path):
    (path := tmp_path / "m.onnx").write_bytes(content := doubler())
    for source in (path, str(path), content, bytearray(content), io.BytesIO(content)):
        with qj.OrtSession(source, backend=any_backend) as session:
            assert_array_equal(session(X), X * 2, strict=True)


def test_signature_and_metadata(any_backend):
    def describe(proto):
        proto.producer_name, proto.domain, proto.doc_string = "mäker 😀", "org.example", "a 😀"
        proto.model_version = 7
        onnx.helper.set_model_props(proto, {"😀": "中😀", "k": ""})

    session = qj.OrtSession(edited(doubler("[batch, ?, 4]"), describe), backend=any_backend)
    assert session.inputs["x"].shape == ("batch", None, 4)
    assert session.outputs["y"].dtype == np.float32
    custom = {"😀": "中😀", "k": ""}
    assert session.metadata == qj.ModelMetadata(
        "mäker 😀", "g", "", "org.example", "a 😀", 7, custom
    )


def test_outputs_come_in_the_models_order(any_backend):
    session, feed = qj.OrtSession(TWO, backend=any_backend), {"b": [1.0], "a": [3.0]}
    for _ in EVERY_PATH:
        assert list(session.run(feed, ["d", "s"]).items()) == [("s", [4]), ("d", [2])]
        assert session.run(feed, "d") == {"d": [2]}


@pytest.mark.parametrize(
    ("feed", "message"),
    [
        ({}, r"Missing inputs \['x'\].*tensor\(float\)\[batch, 4\]"),
        ({"x": X, "z": X}, r"Unknown inputs \['z'\]"),
        ({"x": X.astype("f8")}, r"must be tensor\(float\).*got float64"),
        ({"x": X[0]}, "rank 1"),
        ({"x": X[:, :3]}, r"got shape \(2, 3\)"),
        ({"x": None}, "NoneType"),
        ({"x": [[1, 2, 3, 4], [1]]}, "inhomogeneous"),
        ({"x": [["1", "2", "3", "4"]]}, "not numbers"),
        ({"x": np.ma.masked_equal(X, 1)}, "masked"),
        (X, "dict by name"),
    ],
)
def test_bad_inputs_are_refused_on_a_warm_session_too(any_backend, feed, message):
    session = qj.OrtSession(doubler(), backend=any_backend)
    for _ in EVERY_PATH:
        session(X)
    with pytest.raises(qj.InputError, match=message):
        session.run(feed)


def test_bad_outputs_and_calls(any_backend):
    session = qj.OrtSession(TWO, backend=any_backend)
    for outputs in (["nope"], []):
        with pytest.raises(qj.InputError, match=r"\['s', 'd'\]"):
            session.run({"a": [1], "b": [1]}, outputs)
    with pytest.raises(qj.InputError, match="one input and one output"):
        session(X)
    with pytest.raises(qj.RunError, match="broadcast") as caught:
        session.run({"a": [1, 2], "b": [1, 2, 3]})
    assert caught.value.code.startswith("ORT_")


@pytest.mark.parametrize(
    ("content", "code", "hint"),
    [
        (None, "ORT_NO_SUCHFILE", "path"),
        (doubler()[:40], "ORT_INVALID_PROTOBUF", "cut short"),
        (identity(ir_version=99), "ORT_", "newer"),
        (identity(opset=99), "ORT_", "newer"),
        (b"", "ORT_", ""),
    ],
    ids=["missing", "cut", "new IR", "new opset", "empty"],
)
def test_bad_models(any_backend, tmp_path, content, code, hint):
    if content is not None:
        (tmp_path / "m.onnx").write_bytes(content)
    with pytest.raises(qj.ModelError) as caught:
        qj.OrtSession(tmp_path / "m.onnx", backend=any_backend)
    error = pickle.loads(pickle.dumps(caught.value))
    assert error.kind == "model"
    assert error.code.startswith(code)
    assert hint in error.hint


@pytest.mark.parametrize("name", ["m.onnx", "Unsupported model IR version/external data.onnx"])
def test_the_reason_of_a_refusal_never_comes_from_the_path(any_backend, tmp_path, name):
    unknown = edited(
        model("g(float x) => (float y) { y = mine.Op(x) }"),
        lambda m: m.opset_import.add(domain="mine", version=1),
    )
    absent = edited(identity(), lambda m: m.graph.node[0].ClearField("input"))

    def add_lost_weights(proto):
        tensor = proto.graph.initializer.add(name="w", data_type=1, dims=[4], data_location=1)
        tensor.external_data.add(key="location", value="w.bin")

    reasons = {
        doubler()[:40]: Reason.DAMAGED_MODEL,
        identity(ir_version=99): Reason.MODEL_TOO_NEW,
        identity(opset=99): Reason.MODEL_TOO_NEW,
        unknown: Reason.UNKNOWN_OPERATOR,
        edited(
            model("g(float[4] x) => (float[4] y) { y = Add(x, w) }"), add_lost_weights
        ): Reason.MISSING_EXTERNAL_DATA,
        absent: None,
    }
    (path := tmp_path / name).parent.mkdir(exist_ok=True)
    for content, reason in reasons.items():
        path.write_bytes(content)
        with pytest.raises(qj.ModelError) as caught:
            qj.OrtSession(path, backend=any_backend)
        assert caught.value.reason is reason, caught.value


def test_an_error_keeps_javas_stack():
    with pytest.raises(qj.RunError) as caught:
        qj.OrtSession(TWO).run({"a": [1, 2], "b": [1, 2, 3]})
    assert "ai.onnxruntime.OrtSession.run" in "".join(traceback.format_exception(caught.value))


def test_use_after_close(any_backend):
    session = qj.OrtSession(doubler(), backend=any_backend)
    step = session.bind({"x": X}, {"y": X.copy()})
    session.close()
    session.close()
    for use in (lambda: session(X), step, session.end_profiling, lambda: session.bind({}, {})):
        with pytest.raises(qj.ClosedError):
            use()


def test_many_threads_share_a_session(any_backend):
    session = qj.OrtSession(doubler(), backend=any_backend)

    def work(seed):
        for index in range(200):
            x = np.full(((1, 3, 5000)[index % 3], 4), seed + index, np.float32)
            assert_array_equal(session(x), x * 2)

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(work, range(0, 8000, 1000)))


def test_java_object():
    assert qj.OrtSession(doubler()).java.getClass().getName() == "ai.onnxruntime.OrtSession"
    with pytest.raises(qj.UnsupportedError):
        _ = qj.OrtSession(doubler(), backend="native").java


@pytest.mark.parametrize("relative", ["😀 中/m.onnx", "😀/😀.onnx", "plain/😀.onnx"])
def test_external_data_under_any_path(any_backend, tmp_path, relative):
    proto = onnx.load_from_string(model("g(float[4] x) => (float[4] y) { y = Add(x, w) }"))
    proto.graph.initializer.append(onnx.numpy_helper.from_array(X[1], "w"))
    (path := tmp_path / relative).parent.mkdir()
    onnx.save(proto, path, save_as_external_data=True, location="w.bin", size_threshold=0)
    assert_array_equal(qj.OrtSession(path, backend=any_backend)(X[0]), X[0] + X[1])


def test_emoji_in_a_name_is_refused():
    def rename(proto):
        proto.graph.input[0].name = proto.graph.node[0].input[0] = "😀"

    with pytest.raises(qj.UnsupportedError, match="emoji"):
        qj.OrtSession(edited(identity(), rename))
