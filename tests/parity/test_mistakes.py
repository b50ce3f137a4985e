import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from qavren_jvm.parity.mistakes.description import evidence
from qavren_jvm.parity.mistakes.likeness import fingerprint
from qavren_jvm.parity.mistakes.pictures.viewing import as_pictures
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


def kinds(java, python):
    return sorted(mistake.kind for mistake in diagnose(java, python))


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
    assert kinds(wrong, right) == kinds(right, wrong) == [kind]


@pytest.mark.parametrize("make", [pixels, features, tokens, with_nans])
@given(random=RANDOM)
def test_unrelated_data_gets_no_diagnosis(make, random):
    first, second = make(random), make(random)
    assert diagnose(first, second) == []
    assert diagnose(first, np.resize(second, first.shape)) == []


@given(random=RANDOM)
def test_a_partial_mistake_gets_no_diagnosis(random):
    image = pixels(random)
    spotted = image * 255
    spotted[0, 0, 0, 0] += 1000
    assert diagnose(spotted, image) == []
    assert diagnose(np.array([3.0]), np.array([7.0])) == []


def test_one_element_at_the_end_of_a_flat_row_is_no_padding():
    right = np.float32([[3, 1, 4, 1, 5, 5, 5]])
    assert diagnose(right + np.float32([0, 0, 0, 0, 2, 0, 0]), right) == []


LOSSLESS = {  # in the order in which an application would make them
    "sign wrap": lambda x: x.astype("u1").view("i1").astype("f"),
    "swapped channels": lambda x: x[:, ::-1],
    "mean and scale": lambda x: (x / 255 - MEAN) / STD,
    "transposed axes": lambda x: x.transpose(0, 2, 3, 1).reshape(x.shape),
}


@given(random=RANDOM, made=st.sets(st.sampled_from(list(LOSSLESS)), min_size=2))
def test_mistakes_that_lose_nothing_are_named_together_even_in_noise(random, made):
    wrong = right = pixels(random)
    for kind, mistake in LOSSLESS.items():
        wrong = mistake(wrong) if kind in made else wrong
    assert kinds(wrong, right) == kinds(right, wrong) == sorted(made)


@pytest.mark.parametrize("mean", [MEAN, MEAN * 0.9], ids=["known", "unknown"])
def test_a_swap_is_one_mistake_whether_it_precedes_normalising_or_follows_it(mean):
    image = pixels(np.random.default_rng(0)) / 255
    right = (image - mean) / STD
    for wrong in (right[:, ::-1], (image[:, ::-1] - mean) / STD):
        (mistake,) = diagnose(wrong, right)
        assert (mistake.kind, mistake.detail[-9:]) == ("swapped channels", "[2, 1, 0]")


def test_the_numbers_and_the_conventions_are_given():
    image = pixels(np.random.default_rng(0)) / 255
    (factor,) = diagnose(image * 255, image)
    assert factor.detail.endswith("times 255; Java uses 0-255 and Python uses 0-1")
    for source in (image, image[:, ::-1]):
        detail = diagnose((source - MEAN) / STD, image)[-1].detail
        assert "[0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225]" in detail
        assert detail.endswith("Java uses ImageNet's mean and std and Python uses 0-1")


def test_evidence_says_where_the_difference_is():
    right = np.random.default_rng(0).random((1, 3, 32, 32))
    framed, spotted = np.zeros_like(right), right.copy()
    framed[..., 1:-1, 1:-1] = right[..., 1:-1, 1:-1]
    spotted[0, 1, 9:12, 20] = np.nan
    assert "only at the borders, to a depth of 1" in evidence(framed, right)
    assert "3 of 3,072 elements differ, all within [0, 1, 9:12, 20]" in evidence(spotted, right)
    assert "3 are NaN or infinite" in evidence(spotted, right)
    assert "by channel is 1.000, -1.000, 1.000" in evidence(right * [[[1]], [[-1]], [[1]]], right)


SHAPES = st.sampled_from([(), (0,), (1, 4), (1, 20, 20), (2, 3, 16, 16), (1, 16, 16, 4)])
TENSORS = arrays(st.sampled_from(["f2", "f4", "f8", "u1", "i8", "?"]), SHAPES)


@pytest.mark.filterwarnings("error")
@given(java=TENSORS, python=TENSORS)
def test_any_two_tensors_can_be_examined(java, python):
    found = kinds(java, python)
    assert len(found) == len(set(found))
    assert "Java's values" in evidence(java, python)
    pictures = as_pictures(java, python)
    assert pictures is None or pictures.java.shape[2] == 3
    vector = fingerprint(java[0]) if java.ndim > 1 else None
    assert vector is None or np.linalg.norm(vector) == pytest.approx(1)
