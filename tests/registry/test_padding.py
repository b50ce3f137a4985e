import numpy as np
import pytest
from numpy.testing import assert_allclose

import qavren_jvm as qj

from support import doubler, functions_called, minilm, model


def padded(content, pinned, backend="jvm", **policy):
    registry = qj.ModelRegistry(backend=backend)
    options = qj.SessionOptions(free_dimension_overrides=pinned)
    registry.register("m", content, options, qj.ModelPolicy(**policy))
    return registry.acquire("m")


@pytest.mark.parametrize("backend", ["jvm", "native"])
def test_pinned_and_padded_minilm_matches_the_dynamic_model(backend):
    ids = np.random.default_rng(0).integers(1000, 20000, (3, 11))
    feed = {"input_ids": ids, "attention_mask": ids * 0 + 1, "token_type_ids": ids * 0}
    pinned, zeros = {"batch_size": 4, "sequence_length": 32}, dict.fromkeys(feed, 0)
    with padded(
        minilm(), pinned, backend, pad_values=zeros, require_static_input_shapes=True
    ) as session:
        got = session.run(feed)["last_hidden_state"]
    expected = qj.OrtSession(minilm(), backend=backend).run(feed)["last_hidden_state"]
    assert_allclose(got, expected, atol=1e-5, strict=True)


def test_nothing_is_padded_unless_asked_for_or_cut():
    with padded(doubler(), {"batch": 2}) as session, pytest.raises(qj.InputError):
        session([[1, 2, 3, 4]])
    with padded(doubler(), {"batch": 2}, pad_values={"x": 0}) as session:
        assert session([[1, 2, 3, 4]]).tolist() == [[2, 4, 6, 8]]
        with pytest.raises(qj.InputError, match="at most 2"):
            session([[1, 2, 3, 4]] * 3)


def test_an_output_axis_is_never_guessed():
    content = model("g(float[batch] x) => (float[other] y) { y = Neg(x) }")
    with (
        padded(content, {"batch": 3}, pad_values={"x": 0}) as session,
        pytest.raises(qj.OptionsError, match="output_axes"),
    ):
        session([1])
    with padded(
        content, {"batch": 3}, pad_values={"x": 0}, output_axes={"y": ["batch"]}
    ) as session:
        assert session([1]).tolist() == [-1]


UNNAMED = model("g(float[batch, 4] x) => (float[?, 4] y) { y = Add(x, x) }")
ROW = np.float32([[1, 2, 3, 4]])


@pytest.mark.parametrize(
    ("policy", "message"),
    [
        ({"output_axes": {"y": ["batch_size", None]}}, "no dimension 'batch_size'"),
        ({"output_axes": {"y": ["batch"]}}, "rank is 2"),
        ({"output_axes": {"y": ["batch", None, None]}}, "rank is 2"),
        ({"output_axes": {"y": [None, "batch"]}}, "axis 1 has the size 4"),
        ({"output_axes": {"z": ["batch", None]}}, r"output_axes names \['z'\]"),
        ({"output_axes": {"y": ["batch", None]}, "pad_values": {}}, "without pad_values"),
        ({"pad_values": {"z": 0}}, r"pad_values names \['z'\]"),
        ({"pad_values": {"x": [1, 2]}}, "one value"),
        ({"pad_values": {"x": "0"}}, "'0', is not a number"),
        ({"pad_values": {"x": None}}, "None, is not a number"),
        ({"pad_values": {"x": 1e99}}, r"not a number that a tensor\(float\) can hold"),
    ],
)
def test_a_wrong_policy_is_refused_before_the_load(policy, message, monkeypatch):
    monkeypatch.delattr("qavren_jvm._registry.loading.load_backend")
    lease = padded(UNNAMED, {"batch": 8}, **{"pad_values": {"x": 0}} | policy)
    with pytest.raises(qj.OptionsError, match=message), lease:
        pass


def test_every_input_of_a_shorter_dimension_needs_a_pad_value():
    content = model("g(float[n] x, float[n] z, float[1] k) => (float[n] y) { y = Sum(x, z, k) }")
    with pytest.raises(qj.OptionsError, match="nothing to pad"):
        padded(content, {"n": 2}, pad_values={"k": 0}).__enter__()
    with padded(content, {"n": 2}, pad_values={"x": 0}) as session:
        assert session.run({"x": [1, 2], "z": [3, 4], "k": [1]})["y"].tolist() == [5, 7]
        with pytest.raises(qj.InputError, match="'z' needs padding"):
            session.run({"x": [1], "z": [3], "k": [1]})
        with pytest.raises(qj.InputError, match="dict by name"):
            session.run([1])


@pytest.mark.parametrize(
    ("output", "body", "axes", "message"),
    [
        ("[?, 4]", "Concat<axis = 0>(x, x)", ["batch", None], "cannot be cut off"),
        ("[batch, 4]", "Concat<axis = 0>(x, x)", None, "cannot be cut off"),
        ("[?, ?]", "Transpose(x)", ["batch", None], "cannot be cut off"),
        ("[]", "Neg(x)", ["batch"], "cannot be cut off"),
        ("[batch, 4]", "Neg(x)", [None, None], "leave its padding in"),
        ("[1, 4]", "Neg(x)", None, "does not say"),
        ("[8, 4]", "Neg(x)", None, "does not say"),
    ],
)
def test_padding_is_never_returned_as_results(output, body, axes, message):
    content = model(f"g(float[batch, 4] x) => (float{output} y) {{ y = {body} }}")
    stated = {"y": axes} if axes else {}
    with padded(content, {"batch": 8}, pad_values={"x": 0}, output_axes=stated) as session:
        assert session(ROW.repeat(8, 0)).size >= 32
        with pytest.raises(qj.OptionsError, match=message):
            session(ROW)


@pytest.mark.parametrize("output", ["[1, 4]", "[batch, batch]", "[]"])
def test_the_policy_corrects_what_an_export_declares(output):
    content = model(f"g(float[batch, 4] x) => (float{output} y) {{ y = Neg(x) }}")
    axes = {"y": ["batch", None]}
    with padded(content, {"batch": 8}, pad_values={"x": 0}, output_axes=axes) as session:
        assert session(ROW).tolist() == (-ROW).tolist()


def test_sequences_and_their_items_are_trimmed():
    content = model("""g(float[n, 2] x) => (seq(map(int64, float[])) rows, seq(float[]) twice) {
        rows = ai.onnx.ml.ZipMap<classlabels_int64s = [0, 1]>(x)
        twice = SequenceConstruct(x, x)
    }""")
    axes = {"rows": ["n"], "twice": [None, "n", None]}
    with padded(content, {"n": 3}, pad_values={"x": 0}, output_axes=axes) as session:
        results = session.run({"x": [[1, 2]]})
    assert results["rows"] == [{0: 1, 1: 2}]
    assert [each.tolist() for each in results["twice"]] == [[[1, 2]]] * 2


@pytest.mark.parametrize("backend", ["jvm", "native"])
@pytest.mark.parametrize("rows", [1, 8])
def test_bind_pads_too(backend, rows):
    x, y = ROW.repeat(rows, 0), np.zeros((rows, 4), np.float32)
    with padded(doubler(), {"batch": 8}, backend, pad_values={"x": 0}) as session:
        assert session.inputs["x"].shape == session.outputs["y"].shape == (8, 4)
        step = session.bind({"x": x}, {"y": y})
        for _ in range(3):
            x += 1
            step()
            assert y.tolist() == (2 * x).tolist()
        with pytest.raises(qj.InputError, match="Output 'y'"):
            session.bind({"x": x}, {"y": np.zeros((3, 4), np.float32)})()


@pytest.mark.parametrize("axes", [["t", "b"], ["b", "b"], ["t", None]])
def test_axes_of_one_size_cannot_be_swapped(axes):
    lease = padded(
        doubler("[b, t]"), {"b": 8, "t": 8}, pad_values={"x": 0}, output_axes={"y": axes}
    )
    with pytest.raises(qj.OptionsError, match="the model calls axis"), lease:
        pass


def test_different_sizes_show_that_a_model_has_swapped_its_axes():
    content = model("g(float[b, t] x) => (float[b, t] y) { y = Transpose(x) }")
    axes = {"y": ["t", "b"]}
    with padded(content, {"b": 8, "t": 9}, pad_values={"x": 0}, output_axes=axes) as session:
        assert session(ROW).tolist() == ROW.T.tolist()


def pooling(body, inputs="x", output="float[b]", **policy):
    declared = ", ".join(f"float[b, t] {name}" for name in inputs)
    content = model(f"g({declared}) => ({output} y) <int64[1] one = {{1}}> {{ {body} }}")
    return padded(content, {"b": 2, "t": 8}, **{"pad_values": dict.fromkeys(inputs, 0)} | policy)


MEAN = "y = ReduceMean<axes = [1], keepdims = 0>"
SUM = "ReduceSum<keepdims = 0>"
MASKED = f"kept = Mul(x, m)  sum = {SUM}(kept, one)  count = {SUM}(m, one)  y = Div(sum, count)"


@pytest.mark.parametrize("length", [1, 7])
@pytest.mark.parametrize(
    ("body", "inputs", "output"),
    [
        ("y = ReduceMean<axes = [0], keepdims = 0>(x)", "x", "float[t]"),
        ("y = ReduceMean<keepdims = 0>(x)", "x", "float"),
        (f"{MEAN}(x)", "x", "float[b]"),
        (f"{MEAN}(x)", "xz", "float[b]"),
        (f"both = Add(x, z)  {MEAN}(both)", "xz", "float[b]"),
    ],
)
def test_an_output_that_takes_in_the_padding_is_refused(body, inputs, output, length):
    with pooling(body, inputs, output) as session:
        assert not session.run({name: np.zeros((1, 1), np.float32) for name in inputs})["y"].any()
        with pytest.raises(qj.OptionsError, match="changes with the padding"):
            session.run({name: np.ones((1, length), np.float32) for name in inputs})


def test_pooling_under_a_mask_needs_no_word_and_is_controlled_once():
    feed = {"x": [[1, 2, 6]], "m": [[1, 1, 1]]}
    with pooling(MASKED, "xm") as session:
        assert session.run(feed | {"x": [[0, 0, 0]]})["y"].tolist() == [0]
        assert session.run(feed)["y"].tolist() == [3]
        assert not functions_called(session.run, feed)["Padding.variants"]
        assert functions_called(session.run, {"x": [[1]], "m": [[1]]})["Padding.variants"]


def test_what_masked_values_do_to_a_quantisations_scale_is_let_pass():
    quantised = "q, scale, zero = DynamicQuantizeLinear(x)  near = DequantizeLinear(q, scale, zero)"
    body = f"{quantised}  {MASKED.replace('(x, m)', '(near, m)')}"
    with pooling(body, "xm", pad_values={"x": -9, "m": 0}) as session:
        ones = np.ones((2, 3), np.float32)
        assert_allclose(session.run({"x": ones, "m": ones})["y"], [1, 1], atol=0.1)


def test_the_policy_vouches_for_a_sum_of_zeros_as_the_hint_says():
    body = f"y = {SUM}(x, one)"
    with pooling(body) as session, pytest.raises(qj.OptionsError) as caught:
        session([[1, 2]])
    assert "output_axes={'y': ['b']}" in caught.value.hint
    with pooling(body, output_axes={"y": ["b"]}) as session:
        assert session([[1, 2]]).tolist() == [3]
