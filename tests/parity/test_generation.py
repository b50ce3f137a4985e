import numpy as np
import onnx
import pytest

import qavren_jvm as qj
from qavren_jvm._model import declared_signature
from qavren_jvm.parity.inputs.case import Origin
from qavren_jvm.parity.inputs.clues import Clues
from qavren_jvm.parity.inputs.generation import Recipe, generate

import sample_models
from support import doubler

TEXT_MODEL = sample_models.with_weights(
    """g(int64[batch, length] ids, int64[batch, length] mask, int64[batch] lengths, float speed)
        => (float[batch, length, 2] y) { narrow = Cast<to = 6>(ids) y = Gather(table, narrow) }""",
    table=np.zeros((50, 2), np.float32),
)


def generated(content, **recipe):
    proto = onnx.load_from_string(content)
    return list(generate(declared_signature(proto), Clues(proto), Recipe(**recipe)))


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
    first, again, other = (generated(doubler(), seed=seed)[0].feed["x"] for seed in (1, 1, 2))
    assert (first == again).all()
    assert (first != other).all()
    cases = generated(TEXT_MODEL, dims={"length": [3, 4], "batch": 9}, ranges={"ids": (7, 8)})
    assert [case.feed["ids"].shape for case in cases[:3]] == [(9, 3), (9, 4), (9, 3)]
    assert set(cases[0].feed["ids"].flat) == {7, 8}
    with pytest.raises(qj.OptionsError, match="'lenght'"):
        generated(TEXT_MODEL, dims={"lenght": 3})
    with pytest.raises(qj.InputError, match="too large"):
        generated(doubler(), dims={"batch": 2**40})


def test_each_string_column_gets_its_own_categories():
    content, frame = sample_models.sklearn_pipeline()
    cases = generated(content)
    for name in ("city", "plan"):
        assert set(cases[2].feed[name].flat) <= set(frame[name])
    assert "😀" in cases[-1].feed["city"]
