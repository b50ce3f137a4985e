import numpy as np
import pytest
from numpy.testing import assert_allclose

import qavren_jvm as qj

from support import doubler, minilm, model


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
