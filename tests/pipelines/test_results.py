import json
from collections import namedtuple
from pathlib import Path
from types import SimpleNamespace as Bean

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import qavren_jvm as qj
from qavren_jvm.parity import Tolerance
from qavren_jvm.parity.pipelines.alignment import Alignment
from qavren_jvm.parity.pipelines.kept import decoded, encoded
from qavren_jvm.parity.pipelines.recipes import recipes_for
from qavren_jvm.parity.pipelines.samples import read_samples
from qavren_jvm.parity.pipelines.values import Fields, has_evidence, plain
from qavren_jvm.recording.runs import Run

Hit = namedtuple("Hit", "class_name score")
VECTOR = np.float32([0.1, 0.2, 0.3, 0.4])
RESPONSE = Bean(content=Bean(vector=VECTOR), usage=Bean(tokens=3), reason=None, metadata={})
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text() | st.binary(),
    lambda inner: st.lists(inner, max_size=4) | st.dictionaries(st.text(), inner, max_size=4),
    max_leaves=8,
)


def differing(java, python):
    return Alignment(plain(java), plain(python)).differing(Tolerance())


@pytest.mark.parametrize(
    ("java", "python", "parts"),
    [
        (VECTOR, [[0.1, 0.2, 0.3, 0.4]], []),
        (RESPONSE, VECTOR, []),
        (RESPONSE, -VECTOR, ["result"]),
        (VECTOR, VECTOR[:3], ["result"]),
        ([Bean(className="a", score=1.0)], [Hit("a", 1)], []),
        ([Bean(className="a", score=1.0)], [("b", 1.0)], ["result[].className"]),
        (Bean(label="a", score=1.0), {"label": "a"}, ["result"]),
        ({"Cat": 0.5, "dog": 0.5}, {"cat": 0.5, "dog": 0.5}, ["result"]),
        (Bean(first=VECTOR, second=VECTOR), VECTOR, ["result"]),
        (np.int8([-1]), b"\xff", []),
        (2**40, 2**40 + 1, ["result"]),
        (None, 0, ["result"]),
    ],
)
def test_only_real_differences_count(java, python, parts):
    assert differing(java, python) == set(parts)


def test_the_rest_of_a_wrapper_is_listed():
    assert [*Alignment(plain(RESPONSE), VECTOR).left_out] == ["Java's result.usage.tokens"]


def test_what_is_not_finite_is_no_evidence():
    assert not has_evidence(plain([None, {"a": float("nan")}, []]))
    assert has_evidence(plain([None, 0]))


@given(VALUES)
def test_a_kept_result_agrees_with_itself_and_not_with_another(value):
    kept = decoded(json.loads(json.dumps(encoded(plain(value), Path()))), Path())
    assert not Alignment(kept, plain(value)).differing(Tolerance())
    assert Alignment([kept, "a"], [plain(value), "b"]).differing(Tolerance())


STEPS = {
    "takes the first token": lambda x, y: x[0],
    "takes the masked mean": lambda x, y: x[:4].mean(0),
    "takes the mean of all": lambda x, y: x.mean(0),
    "maximum of": lambda x, y: x.max(0),
    "length 1": lambda x, y: y / np.linalg.norm(y),
    "'logits', then applies softmax": lambda x, y: np.exp(y) / np.exp(y).sum(),
    "sigmoid, then sorts": lambda x, y: np.sort(1 / (1 + np.exp(-y)))[:-3:-1],
    "transposed": lambda x, y: x.T,
    "the other way round": lambda x, y: x.reshape(8, 6).T,
}


@given(st.sampled_from(list(STEPS)), st.integers(0, 1000))
def test_each_step_is_recognised_and_unrelated_numbers_are_not(step, seed):
    random = np.random.default_rng(seed)
    x, y = (random.normal(size=shape).astype("f") for shape in ((1, 6, 8), (1, 8)))
    run = Run("", {"attention_mask": np.array([[1, 1, 1, 1, 0, 0]])}, {"hidden": x, "logits": y})
    result = STEPS[step](x[0], y[0])
    assert step in str(recipes_for(result, run)[0])
    assert not recipes_for(random.normal(size=result.shape), run)


def test_files_read_as_people_save_them(tmp_path):
    (path := tmp_path / "a.txt").write_bytes("\ufeffone \r\n\r\nt\u2028wo\r\n".encode())
    samples = read_samples(path, notes := [])
    assert [each.value for each in samples] == ["one ", "t\u2028wo"]
    assert notes == ["Left out of the samples: 1 blank line."]
    (path := tmp_path / "a.jsonl").write_text('{"a": 1}\n[1,\n')
    with pytest.raises(qj.InputError, match="Line 2"):
        read_samples(path, [])


def test_a_missing_field_is_singled_out_and_hides_no_other():
    java = Fields(topScore=np.array(0.5), risk=np.array(1), isSure=np.array(True))
    found = Alignment(java, plain({"top_score": 50.0, "is_sure": True}))
    assert found.differing(Tolerance()) == {"result", "result.top_score"}
    assert (found.mismatches["result"].actual, found.mismatches["result"].expected) == (
        ["risk"],
        [],
    )
    assert not Alignment(Fields(id=np.array(7), ok=np.array(True)), plain(7)).differing(Tolerance())
