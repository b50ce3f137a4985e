import pickle
import threading

import jpype
import numpy as np
import pytest
from numpy.testing import assert_array_equal

import qavren_jvm as qj
from qavren_jvm import java

from support import doubler, model

X = np.arange(8, dtype=np.float32).reshape(2, 4)


def test_a_borrowed_session_is_never_closed():
    owner = qj.OrtSession(doubler())
    with qj.OrtSession.from_java(owner.java) as borrowed:
        assert borrowed.inputs == owner.inputs
        assert_array_equal(borrowed(X), X * 2)
    assert_array_equal(owner(X), X * 2)
    java_session = owner.java
    borrowed = qj.OrtSession.from_java(java_session)
    java_session.close()
    uses = (
        borrowed.end_profiling,
        lambda: borrowed(X),
        lambda: qj.OrtSession.from_java(java_session),
    )
    for use in uses:
        with pytest.raises(qj.ClosedError):
            use()
    owner.close()
    with pytest.raises(qj.InputError, match=r"ai\.onnxruntime\.OrtSession"):
        qj.OrtSession.from_java("model.onnx")


@pytest.mark.parametrize(
    "x", [X, X.astype(np.uint32), np.array(["😀", ""], object), np.array(True)]
)
def test_tensors_are_copies_both_ways(x):
    with java.to_java(x) as tensor:
        assert tuple(tensor.getInfo().getShape()) == x.shape
        copy = java.to_numpy(tensor)
    assert_array_equal(copy, x, strict=True)
    with pytest.raises(qj.ClosedError):
        java.to_numpy(tensor)


def test_java_reads_our_tensors_and_we_read_its_results():
    graph = """g(float[2, 4] x) => (float[2, 4] y, seq(map(int64, float[])) z) {
        y = Neg(x)
        z = ai.onnx.ml.ZipMap<classlabels_int64s = [1, 2, 3, 4]>(x)
    }"""
    session, tensors = qj.OrtSession(model(graph)), java.to_java({"x": X})
    with tensors["x"], session.java.run(tensors) as result:
        assert tensors["x"].getValue()[1][3] == 7
        results = java.to_numpy(result)
    assert_array_equal(results["y"], -X)
    assert results["z"][1] == {1: 4, 2: 5, 3: 6, 4: 7}
    with java.to_java_result({"y": X}) as result:
        assert_array_equal(java.to_numpy(result)["y"], X)


def test_options_convert_to_javas():
    with qj.SessionOptions(config_entries={"a": "b"}).to_java() as options:
        assert options.getConfigEntries()["a"] == "b"
    with pytest.raises(qj.UnsupportedError):
        qj.SessionOptions(initializers={"w": X}).to_java()


def test_a_python_function_on_javas_threads():
    def call(function):
        done = jpype.JClass("java.util.concurrent.CompletableFuture").completedFuture(tensors)
        return done.thenApplyAsync(java.as_java_function(function)).get()

    tensors = java.to_java({"x": X})
    with tensors["x"], call(lambda feed: {"y": feed["x"] + 1})["y"] as y:
        assert_array_equal(java.to_numpy(y), X + 1)
        with pytest.raises(jpype.JException, match="KeyError: 'absent'"):
            call(lambda feed: feed["absent"])


def test_maps_of_tensors_are_read_and_ort_objects_are_passed_on():
    tensors = java.to_java({"b": X, "a": -X})
    with tensors["a"], tensors["b"]:
        for given in (tensors, dict(tensors)):
            arrays = java.to_numpy(given)
            assert list(arrays) == ["b", "a"]
            assert_array_equal(arrays["a"], -X)
        assert java.to_java(tensors["a"]) == tensors["a"]


@pytest.mark.parametrize(
    ("raised", "message"),
    [
        (SystemExit("enough"), "SystemExit: enough"),
        (ValueError("😀 caf\udce9"), "ValueError: 😀 caf\\udce9"),
    ],
)
def test_any_exception_reaches_java_with_its_message_and_place(raised, message):
    def failing(_):
        raise raised

    step = java.as_java_function(failing)
    futures = jpype.JClass("java.util.concurrent.CompletableFuture")
    with pytest.raises(jpype.JException) as caught:
        futures.completedFuture(java.to_java({})).thenApplyAsync(step).get()
    thrown = caught.value.getCause()
    assert thrown.getMessage() == message
    assert thrown.getStackTrace()[0].getMethodName() == "failing"


@pytest.mark.parametrize("holder", [threading.local, lambda: None], ids=["thread", "frame"])
def test_a_finalizer_that_calls_java_does_not_swallow_the_exception(holder):
    kept = holder()

    def failing(_):
        session = qj.OrtSession(doubler())
        if kept:
            kept.session = session
        raise ValueError("with an open session")

    done = jpype.JClass("java.util.concurrent.CompletableFuture").completedFuture(java.to_java({}))
    with pytest.raises(jpype.JException, match="with an open session"):
        done.thenApplyAsync(java.as_java_function(failing)).get()


def test_javas_values_in_a_dict_are_passed_on_and_closed_only_by_a_result():
    tensor = java.to_java(X)
    assert java.to_java({"a": tensor, "b": X})["a"] == tensor
    assert java.as_java_function(lambda _: {"y": tensor}).apply(java.to_java({}))["y"] == tensor
    with pytest.raises(qj.InputError, match="an array for 'b', got NoneType"):
        java.to_java({"a": tensor, "b": None})
    with java.to_java_result(java.to_java({"y": tensor})) as result:
        assert_array_equal(java.to_numpy(result)["y"], X)
    with pytest.raises(qj.ClosedError):
        java.to_java({"a": tensor})


@pytest.mark.parametrize(
    ("mistake", "said"),
    [
        (lambda _: java.as_java_function({}), "Expected a function, got dict"),
        (lambda session: java.as_java_function(session.run_async), "async def"),
        (java.to_java, "`session.java`"),
        (qj.OrtSession.from_java, "`session.java`"),
        (lambda session: qj.OrtSession(session.java), "from_java"),
        (lambda _: java.to_java_result(X), "a dict of arrays by name, got ndarray"),
        (lambda session: session.run(java.to_java({"x": X})), "to_numpy"),
        (lambda session: session.run(java.to_java_result({"x": X})), "to_numpy"),
        (lambda _: qj.OrtSession(b""), "where the bytes came from"),
    ],
)
def test_a_mistake_is_named_in_what_a_bridge_shows(mistake, said):
    with qj.OrtSession(doubler()) as session, pytest.raises(qj.QavrenError) as caught:
        mistake(session)
    error, copy = caught.value, pickle.loads(pickle.dumps(caught.value))
    assert said in error.args[0]
    assert "Hint" not in error.message
    assert (copy.args, vars(copy)) == (error.args, vars(error))
