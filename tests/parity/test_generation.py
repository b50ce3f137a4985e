import time
import tracemalloc

import numpy as np
import onnx
import onnxruntime
import pytest
from onnx import helper, numpy_helper

import qavren_jvm as qj
from qavren_jvm._model import declared_signature
from qavren_jvm.parity import compare
from qavren_jvm.parity.inputs.case import Origin
from qavren_jvm.parity.inputs.generated.clues import Clues
from qavren_jvm.parity.inputs.generated.generation import Generator, Recipe
from qavren_jvm.parity.inputs.generated.search import MOST_TRIALS, Search
from qavren_jvm.parity.measuring import Meter

import sample_models
from sample_models import with_weights
from support import doubler, edited, model

TEXT_MODEL = with_weights(
    """g(int64[batch, length] ids, int64[batch, length] mask, int64[batch] lengths, float speed)
        => (float[batch, length, 2] y) { narrow = Cast<to = 6>(ids) y = Gather(table, narrow) }""",
    table=np.zeros((50, 2), np.float32),
)


def generator(content, **recipe):
    proto = onnx.load_from_string(content)
    return Generator(declared_signature(proto), Clues(proto), Recipe(**recipe))


def generated(content, **recipe):
    return list(generator(content, **recipe).cases({}))


def feeds(content, **recipe):
    return [case.feed for case in generated(content, edge_cases=False, **recipe)]


def taking(inputs):
    """A model of which only the inputs matter."""
    return model(f"g({inputs}) => (float y) {{ y = Constant<value = float {{0}}>() }}")


def test_generated_inputs_are_valid_and_vary():
    cases = generated(TEXT_MODEL)
    ordinary = [case.feed for case in cases if case.origin is Origin.GENERATED]
    assert len({feed["ids"].shape for feed in ordinary}) == 3
    assert (ordinary[2]["ids"].min(), ordinary[2]["ids"].max()) == (0, 49)
    for feed in ordinary:
        assert feed["mask"][:, 0].all()
        assert (feed["lengths"] == feed["ids"].shape[1]).all()
        assert feed["speed"].shape == ()
    empty, extremes = (case.feed for case in cases if case.origin is Origin.EDGE)
    assert (len(empty["ids"]), extremes["ids"].max()) == (0, 2**63 - 1)


def test_the_seed_decides_and_overrides_hold():
    first, again, other = (feeds(doubler(), seed=seed)[0]["x"] for seed in (1, 1, 2))
    assert (first == again).all()
    assert (first != other).all()
    chosen = feeds(TEXT_MODEL, dims={"length": [3, 4], "batch": 9}, ranges={"ids": (7, 8)})
    assert [feed["ids"].shape for feed in chosen] == [(9, 3), (9, 4), (9, 3)]
    assert set(chosen[0]["ids"].flat) == {7, 8}
    with pytest.raises(qj.OptionsError, match="'lenght'"):
        generated(TEXT_MODEL, dims={"lenght": 3})
    with pytest.raises(qj.InputError, match="too large"):
        generated(doubler(), dims={"batch": 2**40})


@pytest.mark.parametrize(
    ("inputs", "name"),
    [
        ("float[?, ?] x", "case 1 (batch=2, length=17)"),
        ("float[?, ?, ?, ?] x", "case 1 (batch=2, channels=3, pixels=224)"),
        ('float[n, "past + 1"] x', "case 1 (n=2, past=17)"),
    ],
)
def test_dim_takes_the_names_that_are_printed(inputs, name):
    assert generated(taking(inputs))[1].name == name
    names = [pair.split("=")[0] for pair in name.removeprefix("case 1 (").split(", ")]
    chosen = generated(taking(inputs), dims=dict.fromkeys(names, 7))[1]
    assert chosen.name == f"case 1 ({', '.join(f'{each}=7' for each in names)})"
    assert chosen.feed["x"].shape[0] == 7
    assert feeds(taking(inputs), dims={"x:1": 6})[0]["x"].shape[:2] == (1, 6)
    with pytest.raises(qj.OptionsError, match="'tokens'"):
        generated(taking(inputs), dims={"tokens": 3})


def test_weights_decide_the_size_of_a_free_axis():
    graph = """g(float[?, ?, ?] sound, float[?, ?] row) => (float[?, ?, ?] y, float[?, 2] z) {
        y = Conv(sound, kernel) z = MatMul(row, w) }"""
    content = with_weights(graph, kernel=np.ones((4, 80, 3), "f"), w=np.ones((11, 2), "f"))
    feed = feeds(content)[1]
    assert (feed["sound"].shape, feed["row"].shape) == ((2, 80, 17), (2, 11))


# Decoders

LLAMA = """int64[b, s] input_ids, int64[b, {total}] attention_mask, int64[b, s] position_ids,
    int64[c] cache_position, float[b, 2, p, 4] "past_key_values.0.key",
    float[b, 2, q, 4] "past_key_values.0.value" """


@pytest.mark.parametrize("total", ["total_sequence_length", '"p + 1"', '"p + s"', "?"])
def test_a_decoder_gets_a_first_step_and_a_one_token_step(total):
    first, later, _ = feeds(taking(LLAMA.format(total=total)))
    assert (first["input_ids"].shape, later["input_ids"].shape) == ((1, 8), (2, 1))
    for part in ("key", "value"):
        assert first[f"past_key_values.0.{part}"].shape == (1, 2, 0, 4)
        assert later[f"past_key_values.0.{part}"].shape == (2, 2, 17, 4)
    assert first["attention_mask"].tolist() == [[1] * 8]
    assert first["position_ids"][0].tolist() == first["cache_position"].tolist() == [*range(8)]
    assert later["attention_mask"].tolist() == [[1] * 18, [0] * 4 + [1] * 14]
    assert later["position_ids"].tolist() == [[17], [13]]
    assert later["cache_position"].tolist() == [17]


@pytest.mark.parametrize(
    ("dims", "steps"),
    [
        ({"p": [0, 3]}, [(0, 8), (3, 1), (0, 17)]),
        ({"s": [1, 6]}, [(8, 1), (0, 6), (64, 1)]),
        ({"p": 3, "s": 2}, [(3, 2)] * 3),
    ],
)
def test_a_given_size_decides_the_kind_of_step(dims, steps):
    for feed, (past, step) in zip(
        feeds(taking(LLAMA.format(total="t")), dims=dims), steps, strict=True
    ):
        assert feed["past_key_values.0.key"].shape[2] == past
        assert feed["cache_position"].tolist() == [*range(past, past + step)]
        assert feed["attention_mask"].shape[1] == past + step


@pytest.mark.parametrize(("frames", "length"), [('"frames / 2"', 17), ("1500", 1500)])
def test_a_merged_decoder_agrees_with_its_encoder(frames, length):
    graph = f"""g(int64[b, s] input_ids, float[b, {frames}, 4] encoder_hidden_states,
        int64[b, e] encoder_attention_mask, float[b, 2, p, 2] "past_key_values.0.decoder.key",
        float[b, 2, out, 2] "past_key_values.0.encoder.key", bool[1] use_cache_branch)
        => (float[b, s, 2] y) {{ y = If(use_cache_branch) <
            then_branch = later() => (float[b, s, 2] a) {{ a = Gather(table, input_ids) }},
            else_branch = first() => (float[b, s, 2] c) {{ c = Gather(table, input_ids) }}> }}"""
    first, later, last = feeds(with_weights(graph, table=np.zeros((9, 2), "f")))
    assert [feed["use_cache_branch"].tolist() for feed in (first, later)] == [[False], [True]]
    assert later["past_key_values.0.encoder.key"].shape == (2, 2, length, 2)
    assert later["encoder_attention_mask"].shape == (2, length)
    assert set(last["input_ids"].flat) == set(range(9))


# Scalers, trees and categories


@pytest.mark.parametrize(
    "scaling",
    [
        "y = ai.onnx.ml.Scaler<offset = [1000.0, -0.5], scale = [0.02, 100.0]>(x)",
        "centred = Sub(x, mean) y = Div(centred, spread)",
        "scaled = Mul(x, gain) y = Add(scaled, shift)",
    ],
)
def test_a_scaler_gives_each_column_its_range(scaling):
    graph = f"g(float[n, 2] x) => (float[n, 2] y) {{ {scaling} }}"
    mean, spread = np.float32([1000, -0.5]), np.float32([50, 0.01])
    content = with_weights(graph, mean=mean, spread=spread, gain=1 / spread, shift=-mean / spread)
    x = feeds(content, dims={"n": 4000})[0]["x"]
    np.testing.assert_allclose(x.mean(axis=0), [1000, -0.5], rtol=0.01)
    np.testing.assert_allclose(x.std(axis=0), [50, 0.01], rtol=0.05)
    assert feeds(content, ranges={"x": (2, 2)})[0]["x"].tolist() == [[2, 2]]


def test_arithmetic_on_a_mask_is_no_scaler():
    graph = """g(float[b, n] mask, float[b, 1] petal_length) => (float[b, n] y, float[b, 1] z) {
        y = Sub(mask, shift) z = Sub(petal_length, shift) }"""
    feed = feeds(with_weights(graph, shift=np.float32([100])))[1]
    assert set(feed["mask"].flat) == {0, 1}
    np.testing.assert_allclose(feed["petal_length"], 100, atol=5)


def test_every_leaf_is_reached_through_selection_scaling_and_encoding():
    import pandas as pd
    from skl2onnx import to_onnx
    from sklearn.compose import make_column_transformer
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import OneHotEncoder, StandardScaler
    from sklearn.tree import DecisionTreeRegressor

    random = np.random.default_rng(0)
    numbers = random.normal([5000, 0.002, -70], [10, 0.0001, 1], (200, 3)).astype("f")
    frame = pd.DataFrame(numbers, columns=["a", "b", "c"])
    frame["kind"] = pd.Series(random.choice(["x", "y", "z"], 200), dtype=object)
    columns = make_column_transformer(
        (OneHotEncoder(), ["kind"]), (StandardScaler(), ["c"]), ("passthrough", ["b", "a"])
    )
    target = ((numbers - numbers.mean(axis=0)) / numbers.std(axis=0)).sum(axis=1)
    fitted = make_pipeline(columns, tree := DecisionTreeRegressor(max_depth=4)).fit(frame, target)
    content = to_onnx(fitted, frame[:1], target_opset=17).SerializeToString()
    (predicted,) = onnxruntime.InferenceSession(content).run(None, feeds(content)[2])
    assert len(np.unique(predicted)) == tree.get_n_leaves() == 16


def test_the_new_tree_operator_gives_thresholds_and_members():
    splits = {
        "nodes_featureids": [0, 0, 1],
        "nodes_modes": numpy_helper.from_array(np.uint8([0, 0, 6])),
        "nodes_splits": numpy_helper.from_array(np.float32([700, 704, 0])),
        "membership_values": numpy_helper.from_array(np.float32([30, 40, np.nan])),
    }
    attributes = [helper.make_attribute(*each) for each in splits.items()]
    graph = """g(float[n, 3] x) => (float[n, 1] y) {
        picked = ai.onnx.ml.ArrayFeatureExtractor(x, at) y = ai.onnx.ml.TreeEnsemble(picked) }"""
    content = with_weights(graph, at=np.array([2, 0]))
    x = feeds(edited(content, lambda m: m.graph.node[1].attribute.extend(attributes)))[2]["x"]
    assert np.histogram(x[:, 2], [699, 700, 704, 705])[0].min() > 600
    assert set(x[:, 0]) == {30, 40, 41}
    assert abs(x[:, 1]).max() < 5


def test_each_string_column_gets_its_own_categories():
    content, frame = sample_models.sklearn_pipeline()
    cases = generated(content)
    for name in ("city", "plan"):
        assert set(cases[2].feed[name].flat) == set(frame[name])
    assert "emoji" not in cases[-1].name  # these encoders refuse what they do not know


def test_a_category_that_the_input_cannot_hold_is_left_out():
    content = model("""g(int32[b, 9] x) => (int64[b, 9] y) { wide = Cast<to = 7>(x)
        y = ai.onnx.ml.LabelEncoder<keys_int64s = [5, 3000000000], values_int64s = [1, 2]>(wide)
    }""")
    assert set(feeds(content)[2]["x"].flat) == {5}


def test_emoji_are_ordinary_text():
    content = taking("string[n, 1] text, float[n, 3] x")
    cases = generated(content)
    assert (cases[-1].name, cases[-1].origin) == ("the case with emoji", Origin.GENERATED)
    assert cases[-1].feed["text"].tolist() == [["😀"], ["a😀b"]]
    assert (cases[-1].feed["x"] == cases[1].feed["x"]).all()
    assert len(generated(content, edge_cases=False)) == 3


def cost_of(content):
    """The last ordinary feed, with the seconds and the most MiB that generating took."""
    tracemalloc.start()
    start = time.process_time()
    try:
        feed = feeds(content)[2]
        return feed, time.process_time() - start, tracemalloc.get_traced_memory()[1] >> 20
    finally:
        tracemalloc.stop()


def test_a_long_chain_of_rolls_is_cheap_and_followed():
    rolls = " ".join(
        f"a{n} = Slice(t{n}, one, end, one) b{n} = Slice(t{n}, zero, one, one) "
        f"t{n + 1} = Concat<axis = 1>(a{n}, b{n})"
        for n in range(200)
    )
    graph = f"g(float[b, 64] t0) => (float[b, 64] y) {{ {rolls} y = Sub(t200, mean) }}"
    bounds = {"zero": np.array([0]), "one": np.array([1]), "end": np.array([64])}
    mean = np.arange(64, dtype="f") * 100
    feed, seconds, mebibytes = cost_of(with_weights(graph, mean=mean, **bounds))
    np.testing.assert_allclose(feed["t0"][0], np.roll(mean, 200), atol=5)
    assert seconds < 3
    assert mebibytes < 20


def test_a_chain_of_doublings_is_cheap():
    chain = " ".join(f"t{n + 1} = Concat<axis = 1>(t{n}, t{n})" for n in range(22))
    _, _, mebibytes = cost_of(model(f"g(float[b, 4] t0) => (float[b, ?] t22) {{ {chain} }}"))
    assert mebibytes < 20


def test_many_columns_share_a_large_vocabulary():
    keys = helper.make_attribute("keys_strings", [f"word {n}" for n in range(100_000)])
    graph = "g(string[b, 1000] x) => (int64[b, 1000] y) { y = ai.onnx.ml.LabelEncoder(x) }"
    content = edited(model(graph), lambda proto: proto.graph.node[0].attribute.append(keys))
    feed, _, mebibytes = cost_of(content)
    assert all(word.startswith("word ") for word in feed["x"].flat)
    assert mebibytes < 20


# The search


def searched(content, **recipe):
    """The ordinary feeds after a search, and the trials that it took."""
    session, trials = onnxruntime.InferenceSession(content), []
    quiet = onnxruntime.RunOptions()
    quiet.log_severity_level = 4

    def runs(feed):
        trials.append(feed)
        try:
            return bool(session.run(None, feed, quiet))
        except Exception:
            return False

    source = generator(content, edge_cases=False, **recipe)
    return [case.feed for case in source.cases(Search(source, runs).choices())], trials


def reshaping(declared, *shape):
    graph = f"g(float{declared} x) => (float[] y) {{ y = Reshape(x, shape) }}"
    return with_weights(graph, shape=np.array(shape))


def adding(declared, *shape):
    graph = f"g(float{declared} x) => (float[] y) {{ y = Add(x, w) }}"
    return with_weights(graph, w=np.ones(shape, "f"))


@pytest.mark.parametrize(
    ("content", "shapes"),
    [
        (reshaping("[b, n]", -1, 997), [(1, 997), (2, 1994), (5, 2991)]),
        (reshaping("[b, n]", 1, 400), [(1, 400)] * 3),
        (reshaping("[n]", -1, 997), [(997,)] * 3),
        (reshaping("[b, n]", 0, -1, 4), [(1, 8), (2, 16), (5, 64)]),
        (adding("[b, 3, h, w]", 384, 384), [(size, 3, 384, 384) for size in (1, 2, 5)]),
        (reshaping("[b, c, h, w]", 0, 784), [(size, 1, 28, 28) for size in (1, 2, 5)]),
        (
            with_weights(
                "g(float[] x) => (float[] y) { y = MatMul(x, w) }", w=np.eye(6, dtype="f")
            ),
            [(1, 6), (2, 6), (5, 6)],
        ),
    ],
    ids=["multiple", "window", "flat", "one case", "image", "grey image", "unknown rank"],
)
def test_the_search_finds_sizes(content, shapes):
    assert [feed["x"].shape for feed in searched(content)[0]] == shapes


def test_the_search_finds_a_sample_rate_and_its_window():
    graph = """g(float[?, ?] x, float[2, ?, 4] state, int64 sr) => (float[] y, float[] z) {
        at = Sub(sr, rate) bias = Gather(biases, at) y = Add(x, bias)
        product = MatMul(y, w) z = Add(product, state) }"""
    weights = {
        "rate": np.array(8000),
        "biases": np.ones((1, 288), "f"),
        "w": np.ones((288, 4), "f"),
    }
    feed = searched(with_weights(graph, **weights))[0][2]
    assert (feed["x"].shape, feed["state"].shape, feed["sr"]) == ((5, 288), (2, 5, 4), 8000)


def test_the_search_keeps_what_the_user_gave():
    found, trials = searched(reshaping("[b, n]", -1, 997), dims={"b": 3}, ranges={"x": (4, 4)})
    assert found[0]["x"].shape == (3, 997)
    assert all(len(feed["x"]) == 3 and (feed["x"] == 4).all() for feed in trials)


def test_a_hopeless_search_ends_with_the_usual_cases():
    graph = "g(float[b, m, n] x) => (float[] y) { y = Gather(x, at) }"
    found, trials = searched(with_weights(graph, at=np.array(10**6)))
    assert [feed["x"].shape for feed in found] == [(1, 8, 8), (2, 17, 17), (5, 64, 64)]
    assert 3 < len(trials) <= 3 + MOST_TRIALS


def test_a_comparison_searches_once_and_only_after_a_refusal(monkeypatch):
    trials, runs = [], Meter.runs
    monkeypatch.setattr(Meter, "runs", lambda *given: trials.append(1) or runs(*given))
    assert (compare(doubler()).passed, trials) == (True, [])
    content = reshaping("[b, n]", -1, 997)
    report = compare(content, sweep=True, edge_cases=False)
    assert report.passed
    assert {cell.cases_compared for cell in report.cells if cell.outputs} == {3}
    assert len(trials) == len(searched(content)[1])
    assert any("chose case 0 (b=1, n=997), case 1 (b=2, n=1994)" in note for note in report.notes)
