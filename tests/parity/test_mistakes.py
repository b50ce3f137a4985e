import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from qavren_jvm.parity.mistakes.tensors import diagnose

RANDOM = st.integers(0, 2**32).map(np.random.default_rng)
MEAN, STD = np.array([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]], "f")[..., None, None]


def pixels(random):
    return random.integers(256, size=(2, 3, *random.integers(5, 12, 2))).astype("f")


def features(random):
    return random.standard_normal((random.integers(1, 9), 7), "f")


def tokens(random):
    return np.pad(random.integers(1000, 9000, (2, 9)), [(0, 0), (0, 3)])


def with_nans(random):
    values = features(random)
    values[0, 2] = np.nan
    return values


def words(random):
    return random.choice(np.array(["café", "naïve", "Zürich"], object), 4)


MISTAKES = [
    ("swapped bytes", features, lambda x: x.byteswap()),
    ("swapped bytes", tokens, lambda x: x.byteswap()),
    ("swapped channels", pixels, lambda x: x[:, ::-1]),
    ("swapped channels", lambda r: pixels(r).transpose(0, 2, 3, 1) / 255, lambda x: x[..., ::-1]),
    ("transposed axes", pixels, lambda x: x.transpose(0, 2, 3, 1)),
    ("transposed axes", pixels, lambda x: x.transpose(0, 2, 3, 1).reshape(x.shape)),
    ("factor", pixels, lambda x: x / 255),
    ("factor", features, lambda x: x * 32768),
    ("mean and scale", lambda r: pixels(r) / 255, lambda x: (x - MEAN) / STD),
    ("mean and scale", pixels, lambda x: x / 127.5 - 1),
    ("sign wrap", pixels, lambda x: x.astype("u1").view("i1").astype("f")),
    (
        "sign wrap",
        lambda r: pixels(r) / 255,
        lambda x: np.where(x > 0.5, x - 256 / 255, x).astype("f"),
    ),
    ("padding or truncation", tokens, lambda x: x[:, :6]),
    ("padding or truncation", tokens, lambda x: np.pad(x, [(0, 0), (0, 5)])),
    ("padding or truncation", tokens, lambda x: np.where(x == 0, 1, x)),
    ("padding or truncation", tokens, lambda x: np.roll(x, 3, axis=1)),
    ("reordered columns", features, lambda x: x[:, [3, 0, 6, 1, 2, 5, 4]]),
    ("zero for NaN", with_nans, np.nan_to_num),
    ("wrongly decoded text", words, np.frompyfunc(lambda s: s.encode().decode("latin-1"), 1, 1)),
    (
        "wrongly decoded text",
        words,
        np.frompyfunc(lambda s: s.encode("ascii", "replace").decode(), 1, 1),
    ),
]


@pytest.mark.parametrize(("kind", "make", "mistake"), MISTAKES)
@given(random=RANDOM)
def test_each_mistake_is_named_whichever_side_made_it(kind, make, mistake, random):
    right = make(random)
    wrong = mistake(right)
    assert diagnose(wrong, right).kind == diagnose(right, wrong).kind == kind


@pytest.mark.parametrize("make", [pixels, features, tokens, with_nans])
@given(random=RANDOM)
def test_unrelated_data_gets_no_diagnosis(make, random):
    first, second = make(random), make(random)
    assert diagnose(first, second) is None
    assert diagnose(first, np.resize(second, first.shape)) is None


@given(random=RANDOM)
def test_a_partial_or_double_mistake_gets_no_diagnosis(random):
    image = pixels(random)
    spotted = image * 255
    spotted[0, 0, 0, 0] += 1000
    assert diagnose(spotted, image) is None
    assert diagnose(image[:, ::-1] / 255, image) is None
    assert diagnose(np.array([3.0]), np.array([7.0])) is None


def test_the_numbers_are_given():
    image = pixels(np.random.default_rng(0)) / 255
    assert "times 255" in diagnose(image * 255, image).detail
    assert (
        "[0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225]"
        in diagnose((image - MEAN) / STD, image).detail
    )
