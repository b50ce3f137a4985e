"""A model runs without its ZipMaps, and no caller can tell but by the time."""

import os

import numpy as np
import onnx
import pytest
from hypothesis import given
from hypothesis import strategies as st

import qavren_jvm as qj
import qavren_jvm.onnxruntime as drop_in
from qavren_jvm import java
from qavren_jvm._model import ModelSource
from qavren_jvm._model.zipmaps import unzipped

from sample_models import sklearn_classifier
from support import EVERY_PATH, edited, functions_called, model, saved

FROM_THE_ENGINE = "Reader.zipmap"
X = {"x": np.float32([[0.1, 0.2, 0.7], [0.5, 0.25, 0.25]])}


def zipping(labels=(2, 0, 1), shape="[n, m]"):
    is_text = isinstance(labels[0], str)
    key, attribute = ("string", "strings") if is_text else ("int64", "int64s")
    content = model(f"""g(float{shape} x) => (float{shape} y, seq(map({key}, float[])) maps) {{
        y = Neg(x)
        maps = ai.onnx.ml.ZipMap(x)
    }}""")
    given = onnx.helper.make_attribute(f"classlabels_{attribute}", list(labels))
    return edited(content, lambda proto: proto.graph.node[1].attribute.append(given))


def items(results):
    return [list(each.items()) for each in results["maps"]]


@given(
    st.lists(st.integers(-3, 3) | st.just(2**62), min_size=1, max_size=5)
    | st.lists(st.text("aZé😀\uffff", max_size=2), min_size=1, max_size=5),
    st.sampled_from([(), (0,), (1,), (3,)]),
)
def test_the_maps_are_the_engines_own_in_keys_order_and_values(labels, rows):
    content = zipping(labels, "[n, m]" if rows else "[m]")
    x = np.random.default_rng(0).standard_normal((*rows, len(labels)), np.float32)
    ours, native = (qj.OrtSession(content, backend=name) for name in ("jvm", "native"))
    assert ours.outputs == native.outputs
    assert items(ours.run({"x": x})) == items(native.run({"x": x}))


def test_the_engine_makes_no_maps():
    session = qj.OrtSession(zipping())
    for _ in EVERY_PATH:
        calls = functions_called(session.run, X)
    assert (calls["ZipMap.maps"], calls[FROM_THE_ENGINE], calls["Outputs._run_and_read"]) == (
        1,
        0,
        0,
    )
    assert list(session.run(X, ["y"])) == ["y"]


@pytest.mark.parametrize("level", [qj.OptLevel.NO_OPT, qj.OptLevel.ALL_OPT])
def test_scores_keep_their_bits_whatever_makes_them(level):
    rounded_on_the_way = model("""g(float16[n, 3] X) => (seq(map(int64, float[])) maps) {
        half = Softmax(X)
        scores = Cast<to = 1>(half)
        maps = ai.onnx.ml.ZipMap<classlabels_int64s = [0, 1, 2]>(scores)
    }""")
    x = np.float32([[0.1, 0.2, 0.7, 1.3]])
    for content, fed in [
        (sklearn_classifier(zipmap=True), x),
        (rounded_on_the_way, x[:, :3].astype("e")),
    ]:
        sessions = [
            qj.OrtSession(content, qj.SessionOptions(opt_level=level), backend=name)
            for name in ("jvm", "jvm-plain")
        ]
        assert len({repr(each.run({"X": fed})) for each in sessions}) == 1


def test_scores_that_do_not_match_the_labels_are_refused(backend):
    with pytest.raises(qj.RunError) as caught:
        qj.OrtSession(zipping(), backend=backend).run({"x": np.ones((1, 2), np.float32)})
    assert caught.value.code == "ORT_INVALID_ARGUMENT"


def test_an_error_at_load_is_about_the_original():
    content = model("""g(int64[n, 2] x) => (seq(map(int64, float[])) maps) {
        maps = ai.onnx.ml.ZipMap<classlabels_int64s = [0, 1]>(x)
    }""")
    with pytest.raises(qj.ModelError, match="ZipMap"):
        qj.OrtSession(content)


def test_java_is_given_the_model_as_exported_even_once_its_file_is_gone(tmp_path):
    session = qj.OrtSession(path := saved(tmp_path, zipping()))
    path.unlink()
    in_java = session.java
    assert "SequenceInfo" in str(in_java.getOutputInfo()["maps"])
    with in_java.run(java.to_java(X)) as result:
        assert items(java.to_numpy(result)) == items(session.run(X))
    borrowed = qj.OrtSession.from_java(in_java)
    assert functions_called(borrowed.run, X)[FROM_THE_ENGINE] == 1
    session.close()
    with pytest.raises(qj.ClosedError):
        borrowed.run(X)


def test_the_drop_in_loads_it_once():
    assert functions_called(drop_in.InferenceSession, zipping())["JavaBackend.__init__"] == 1


def test_operators_of_no_declared_version_are_left_to_the_engine():
    content = edited(zipping(), lambda proto: proto.opset_import.pop(0))
    assert unzipped(ModelSource.of(zipping()))
    assert not unzipped(ModelSource.of(content))


def test_a_model_still_loads_from_a_pipe():
    reading, writing = os.pipe()
    os.write(writing, zipping())
    os.close(writing)
    assert len(qj.OrtSession(f"/dev/fd/{reading}").run(X)["maps"]) == 2
    os.close(reading)


def test_maps_that_pass_through_may_each_have_other_keys():
    maps = "seq(map(int64, float[]))"
    session = qj.OrtSession(
        model(f"g({maps} m, float[1] x) => ({maps} m, float[1] y) {{ y = Neg(x) }}")
    )
    fed = [{1: 1.0, 2: 2.0}, {3: 3.0}, {7: 7.0, 8: 8.0, 9: 9.0}]
    assert session.run({"m": fed, "x": [1]})["m"] == fed


def test_a_saved_graph_keeps_its_zipmap(tmp_path):
    qj.OrtSession(zipping(), qj.SessionOptions(optimized_model_path=tmp_path / "saved.onnx"))
    assert "ZipMap" in [node.op_type for node in onnx.load(tmp_path / "saved.onnx").graph.node]


def test_the_plain_backend_runs_the_model_as_it_is():
    calls = functions_called(qj.OrtSession(zipping(), backend="jvm-plain").run, X)
    assert not calls["ZipMap.maps"]
