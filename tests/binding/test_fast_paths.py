"""Each fast path spares the work that it is there to spare, and never changes a result."""

import collections
import gc
import types

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import qavren_jvm as qj
from qavren_jvm._backends.jvm.plans import planner

from support import EVERY_PATH, doubler, functions_called, identity, model

TWICE_FROM_IF = model("""g(float[k] x, bool c) => (float[k] a, float[k] b) {
    a, b = If(c) <
        then_branch = t() => (float[k] n, float[k] n) { n = Neg(x) },
        else_branch = e() => (float[k] p, float[k] q) { p = Abs(x) q = Abs(x) }
    >
}""")
SEEDED = model("""g(float[8] x) => (float[1, ?] y) {
    found = NonZero(x)
    y = RandomUniformLike<seed = 1.0, dtype = 1>(found)
}""")
NONZERO = model("g(float[4] x) => (int64[1, ?] y) { y = NonZero(x) }")
PASS_THROUGH = model("g(float[n] x) => (float[n] x, float[n] y) { y = Neg(x) }")


ONE_LABEL_DECLARED = model("""g(float[n, 4] x) => (float[1] label, float[n, 4] y) {
    label = ReduceMax<axes = [1], keepdims = 0>(x)
    y = Neg(x)
}""")

CHECKING, NEW_TENSOR, SHARING = "conform_feed", "tensor_at", "_share_array"
UNPINNED, ASKING_JAVA = "Outputs._run_and_read", "Ort.handle_of"


def warm_call(session, *arguments):
    """The functions that a run enters, once the session has seen enough like it."""
    for _ in EVERY_PATH:
        session.run(*arguments)
    return functions_called(session.run, *arguments)


def rows_of(count):
    return {"x": np.ones((count, 4), np.float32)}


class TestEachPathRuns:
    def test_a_first_call_takes_none(self):
        calls = functions_called(qj.OrtSession(doubler()).run, rows_of(1))
        assert {CHECKING, NEW_TENSOR, UNPINNED, ASKING_JAVA} <= calls.keys()

    def test_a_known_layout_is_not_checked_and_the_last_one_is_not_looked_up(self):
        session = qj.OrtSession(doubler())
        assert not {CHECKING, "_layout_of"} & warm_call(session, rows_of(1)).keys()
        warm_call(session, rows_of(2))
        calls = functions_called(session.run, rows_of(1))
        assert (calls[CHECKING], calls["_layout_of"]) == (0, 1)

    def test_small_inputs_are_staged(self):
        assert not warm_call(qj.OrtSession(doubler()), rows_of(1))[SHARING]

    def test_tiny_inputs_are_staged_side_by_side(self):
        graph = "g(float[1] a, float[1] b, float[1] c, float[1] d) => (float[1] y) {"
        session = qj.OrtSession(model(graph + " y = Sum(a, b, c, d) }"))
        feed = {name: np.float32([10**power]) for power, name in enumerate("abcd")}
        assert functions_called(session.run, feed)["Stages._add_group"] == 1
        assert session.run(feed)["y"] == [1111]

    def test_a_large_input_is_shared_through_one_tensor(self):
        graph = "g(float[n, 4] x) => (float y) { y = ReduceMax<keepdims = 0>(x) }"
        calls = warm_call(qj.OrtSession(model(graph)), rows_of(40_000))
        assert (calls[SHARING], calls[NEW_TENSOR], calls["Ort.tensor"]) == (1, 0, 0)

    @pytest.mark.parametrize("rows", [1, 40_000])
    @pytest.mark.parametrize("options", [None, qj.RunOptions(timeout=60)])
    def test_outputs_are_pinned(self, rows, options):
        calls = warm_call(qj.OrtSession(doubler()), rows_of(rows), None, options)
        assert (calls["Outputs.fetch"], calls[UNPINNED]) == (1, 0)

    def test_hundreds_of_batch_sizes_are_all_pinned(self):
        session, feeds = qj.OrtSession(doubler()), list(map(rows_of, range(1, 401)))
        for feed in feeds * 3:
            session.run(feed)
        calls = functions_called(lambda: list(map(session.run, feeds)))
        assert (calls[CHECKING], calls[UNPINNED]) == (0, 0)

    def test_a_wrongly_declared_output_leaves_the_others_pinned(self):
        session = qj.OrtSession(ONE_LABEL_DECLARED, qj.SessionOptions(log_level="ERROR"))
        calls = warm_call(session, rows_of(3))
        assert (calls["Outputs.fetch"], calls["Reader.view"]) == (1, 1)
        assert not warm_call(session, rows_of(1))[UNPINNED]

    def test_an_unpinned_run_is_one_call_into_java_with_reused_options(self):
        calls = warm_call(qj.OrtSession(doubler()), rows_of(1), None, qj.RunOptions(tag="mine"))
        assert (calls[UNPINNED], calls[ASKING_JAVA], calls["_in_java"]) == (1, 0, 0)

    def test_text_and_maps_leave_outputs_pinned_and_are_not_converted(self):
        graph = """g(string[n] text, map(string, float[]) counts) => (int64[n] a, float[1, 2] b) {
            a = ai.onnx.ml.LabelEncoder<keys_strings = ["x"], values_int64s = [7]>(text)
            b = ai.onnx.ml.DictVectorizer<string_vocabulary = ["p", "q"]>(counts)
        }"""
        feed = {"text": np.array(["x"], object), "counts": {"q": 2.0}}
        calls = warm_call(qj.OrtSession(model(graph)), feed)
        assert (calls[CHECKING], calls["as_tensor"], calls[UNPINNED]) == (0, 0, 0)

    def test_many_strings_cross_in_bulk(self):
        calls = warm_call(qj.OrtSession(identity("string")), {"x": np.array(["a"] * 99, object)})
        assert (calls["_fill_each"], calls["_split.<locals>.<listcomp>"]) == (0, 0)

    @pytest.mark.parametrize("content", [TWICE_FROM_IF, PASS_THROUGH, SEEDED])
    def test_a_graph_that_is_unsafe_to_pin_is_not(self, content):
        session = qj.OrtSession(content)
        feed = {"x": np.ones(8, np.float32), "c": np.array(False)}
        assert warm_call(session, {name: feed[name] for name in session.inputs})[UNPINNED] == 1


@pytest.mark.parametrize("rows", [1, 3000, 40_000, 200_000])
@pytest.mark.parametrize("keep_every", [1, 5])
def test_results_survive_later_runs_and_close(backend, rows, keep_every):
    session, kept = qj.OrtSession(doubler(), backend=backend), {}
    for call in range(40):
        y = session(np.full((rows, 4), call, np.float32))
        if call % keep_every == 0:
            kept[call] = y[::2].T[1:]  # only a view of a view
    if backend == "jvm":
        assert not functions_called(session.run, rows_of(rows))[UNPINNED]
    session.close()
    del session, y
    gc.collect()
    assert all((view == 2 * call).all() for call, view in kept.items())


@pytest.mark.parametrize("wrap", [lambda feed: feed, types.MappingProxyType])
def test_a_mapping_that_makes_up_missing_inputs_is_refused_on_a_warm_plan(backend, wrap):
    session, x = qj.OrtSession(doubler(), backend=backend), rows_of(1)["x"]
    warm_call(session, {"x": x})
    with pytest.raises(qj.InputError, match="typo"):
        session.run(wrap(collections.defaultdict(lambda: x, typo=x)))


def test_plans_are_bounded_and_the_oldest_go_first(monkeypatch):
    monkeypatch.setattr(planner, "MAX_PLANNED_VALUES", 20)
    session = qj.OrtSession(doubler())
    for rows in range(1, 12):
        session.run(rows_of(rows))
    checked = [functions_called(session.run, rows_of(rows))[CHECKING] for rows in (2, 11, 1)]
    assert checked == [0, 0, 1]


def test_an_array_changed_in_place_is_read_again(backend):
    session, x = qj.OrtSession(doubler(), backend=backend), np.zeros((40_000, 4), np.float32)
    for call in EVERY_PATH:
        x += 1
        assert (session(x) == 2 * (call + 1)).all()


@pytest.mark.parametrize("size", [2, 100_000])
def test_an_output_that_is_an_input(backend, size):
    session = qj.OrtSession(PASS_THROUGH, backend=backend)
    for call in EVERY_PATH:
        x = np.full(size, call, np.float32)
        results = session.run({"x": x})
        x[:] = -1
        assert (results["x"] == call).all()


def test_a_branch_that_lists_a_value_twice_never_gives_stale_values(backend):
    session, x = qj.OrtSession(TWICE_FROM_IF, backend=backend), np.ones(2, np.float32)
    for _ in EVERY_PATH:
        assert session.run({"x": x, "c": np.array(False)})["a"].tolist() == [1, 1]
    with pytest.raises(qj.RunError):  # the engine writes only one of the two
        session.run({"x": x, "c": np.array(True)})


def test_shapes_that_depend_on_values(backend, capfd):
    session = qj.OrtSession(NONZERO, backend=backend)
    assert not warm_call(session, {"x": np.float32([1, 0, 0, 0])})[UNPINNED]
    for x in [[1, 0, 0, 0], [1, 0, 1, 0], [0, 0, 0, 1]]:
        assert session(np.array(x, np.float32)).tolist() == [np.flatnonzero(x).tolist()]
    assert not capfd.readouterr().err


def test_seeded_random_operators_run_once_per_call():
    sessions = [qj.OrtSession(SEEDED, backend=name) for name in ("jvm", "jvm-plain")]
    for ones in [2] * len(EVERY_PATH) + [3, 4]:
        x = (np.arange(8) < ones).astype(np.float32)
        assert_array_equal(*(session(x) for session in sessions))


def test_a_failure_on_the_pinned_path_is_reported_and_passes(backend):
    graph = "g(float[3] x, int64[1] i) => (float[1] y) { y = Gather(x, i) }"
    session, x = qj.OrtSession(model(graph), backend=backend), np.arange(3, dtype=np.float32)
    assert not warm_call(session, {"x": x, "i": np.array([1])})[UNPINNED]
    with pytest.raises(qj.RunError, match="out of data bounds"):
        session.run({"x": x, "i": np.array([9])})
    assert session.run({"x": x, "i": np.array([2])})["y"] == [2]


def test_a_model_file_replaced_after_loading_does_not_decide_pinning(tmp_path):
    (path := tmp_path / "m.onnx").write_bytes(TWICE_FROM_IF)
    session = qj.OrtSession(path)
    path.write_bytes(doubler())
    feed = {"x": np.ones(2, np.float32), "c": np.array(False)}
    for _ in EVERY_PATH:
        session.run(feed)
    with pytest.raises(qj.RunError):
        session.run(feed | {"c": np.array(True)})


def test_an_output_with_more_axes_than_numpy_allows_is_refused_on_every_path():
    session = qj.OrtSession(
        model("g(int64[n] shape) => (float[] y) { y = ConstantOfShape(shape) }")
    )
    for _ in EVERY_PATH:
        with pytest.raises(qj.UnsupportedError, match="rank 70"):
            session(np.ones(70, np.int64))


def opened(content, how):
    if how != "borrowed":
        return qj.OrtSession(content, backend=how)
    owner = qj.OrtSession(content)
    session = qj.OrtSession.from_java(owner.java)
    session.owner = owner
    return session


@pytest.mark.parametrize("how", ["jvm", "jvm-plain", "native", "borrowed"])
class TestBind:
    def test_fills_the_callers_array(self, how):
        x, y = np.zeros((2, 4), np.float32), np.zeros((2, 4), np.float32)
        step = opened(doubler(), how).bind({"x": x}, {"y": y})
        gc.collect()
        for call in range(3):
            x[:] = call
            step()
            assert (y == 2 * call).all()
        assert functions_called(step)["BoundRun._run_and_copy"] == (how == "jvm-plain")

    def test_an_output_that_is_an_input(self, how):
        x, same, y = np.zeros((3, 2), np.float32)
        step = opened(PASS_THROUGH, how).bind({"x": x}, {"x": same, "y": y})
        for call in range(1, 4):
            x[:] = call
            step()
            assert (same[0], y[0]) == (call, -call)

    def test_an_output_that_the_engine_leaves_unwritten(self, how):
        (x, a, b), c = np.ones((3, 2), np.float32), np.array(False)
        step = opened(TWICE_FROM_IF, how).bind({"x": x, "c": c}, {"a": a, "b": b})
        x[:] = -3
        step()
        assert (a[0], b[0]) == (3, 3)
        c[...] = True
        with pytest.raises(qj.RunError):
            step()

    def test_an_output_that_happens_to_look_unwritten(self, how):
        x, y = np.zeros((2, 1), np.uint8)
        step = opened(identity("uint8", "[1]"), how).bind({"x": x}, {"y": y})
        for value in range(256):
            x[0] = value
            step()
            assert y[0] == value

    def test_a_wrong_output_shape_is_named(self, how):
        x = np.array([1, 0, 1, 0], np.float32)
        step = opened(NONZERO, how).bind({"x": x}, {"y": (y := np.zeros((1, 3), np.int64))})
        with pytest.raises(qj.InputError, match=r"shape \(1, 2\)"):
            step()
        x[1] = 1
        step()
        assert y.tolist() == [[0, 1, 2]]

    def test_unsafe_arrays_are_refused(self, how):
        session, x = opened(doubler(), how), np.zeros((2, 4), np.float32)
        for y, message in [
            (np.broadcast_to(x.copy(), x.shape), "read-only"),
            (x, "shares memory"),
            (np.zeros((4, 2), np.float32).T, "contiguous"),
            (x.astype(">f4"), "byte order"),
            (x.astype(np.int32), "got int32"),
            (x.tolist(), "NumPy array"),
        ]:
            with pytest.raises(qj.InputError, match=message):
                session.bind({"x": x}, {"y": y})
