"""Each mistake in text is named, none of its consequences is, and unrelated text gets no name."""

import unicodedata

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from qavren_jvm.parity.feeds.differences import differing_inputs, input_differences
from qavren_jvm.parity.feeds.pairing import RowPair
from qavren_jvm.parity.feeds.rows import Batch, Row

RANDOM = st.integers(0, 2**32).map(np.random.default_rng)


def feed(ids, mask=1, kind=0):
    ids = np.array([ids])
    return {
        "input_ids": ids,
        "attention_mask": np.full_like(ids, mask),
        "token_type_ids": np.full_like(ids, kind),
    }


def words(random):
    return random.choice(np.arange(1000, 30_000), random.integers(12, 30), replace=False).tolist()


def wrapped(ids):
    return [101, *ids, 102]


def split(ids):
    return [*ids[:2], 500, 501, *ids[3:]]


def named(*feeds):
    """The kinds found in pairs of feeds, and None for a difference that has no name."""
    pairs = [RowPair(*(Row(Batch("", each), 0) for each in pair)) for pair in feeds]
    found = input_differences({pair: differing_inputs(pair, None) for pair in pairs})
    return sorted(each.mistake.kind if each.mistake else "no name" for each in found)


TOKEN_MISTAKES = [
    (["special tokens"], feed),
    (["special tokens"], lambda ids: feed([101, *ids])),
    (["special tokens"], lambda ids: feed(wrapped(wrapped(ids)))),
    (["truncation"], lambda ids: feed(wrapped(ids[:6]))),
    (["truncation"], lambda ids: feed(wrapped(ids)[:7])),
    (["another tokenizer split"], lambda ids: feed(wrapped(split(ids)))),
    (["a mask of zeros"], lambda ids: feed(wrapped(ids), mask=0)),
    (["exchanged inputs"], lambda ids: feed(wrapped(ids), mask=0, kind=1)),
    (["padding or truncation"], lambda ids: feed([*wrapped(ids), 0, 0, 0])),
    (["special tokens", "truncation"], lambda ids: feed(ids[:6])),
    (["exchanged inputs", "special tokens"], lambda ids: feed(ids, mask=0, kind=1)),
    (
        ["a mask of zeros", "another tokenizer split", "special tokens"],
        lambda ids: feed(split(ids), 0),
    ),
    (["another tokenizer split", "truncation"], lambda ids: feed(wrapped(split(ids)[:7]))),
]


@pytest.mark.parametrize(("kinds", "wrong"), TOKEN_MISTAKES)
@given(random=RANDOM)
def test_tokens_whichever_side_is_wrong(kinds, wrong, random):
    ids = words(random)
    right = feed(wrapped(ids))
    assert named((wrong(ids), right)) == named((right, wrong(ids))) == kinds


def test_special_tokens_of_any_vocabulary_are_learnt_from_several_rows():
    texts = [words(np.random.default_rng(seed)) for seed in range(3)]
    assert named(*((feed(ids), feed([777, *ids, 778])) for ids in texts)) == ["special tokens"]


@given(random=RANDOM)
def test_unrelated_tokens_get_no_name(random):
    first, second = words(random), words(random)
    assert named((feed(first), feed(wrapped(second)))) == ["no name"]


TEXTS = ["Café INFO", "Zürich is ﬁne"]


@pytest.mark.parametrize(
    ("kinds", "right", "wrong"),
    [
        (["Unicode normalisation"], str, lambda text: unicodedata.normalize("NFD", text)),
        (["case rules of a locale"], str.lower, lambda text: text.replace("I", "\u0131").lower()),
        (["letter case"], str, str.lower),
        (["white space"], str, lambda text: f"{text}\r"),
        (
            ["Unicode normalisation", "letter case"],
            str,
            lambda text: unicodedata.normalize("NFKD", text.lower()),
        ),
        (["wrongly decoded text"], str, lambda text: text.encode().decode("latin-1")),
        (["wrongly decoded text"], str, lambda text: text.encode("ascii", "replace").decode()),
        (["no name"], str, lambda text: text[::-1]),
    ],
)
def test_strings(kinds, right, wrong):
    pairs = [[{"x": np.array([form(text)], object)} for form in (right, wrong)] for text in TEXTS]
    assert named(*pairs) == named(*map(reversed, pairs)) == kinds


def test_any_two_inputs_can_be_exchanged():
    age, income = np.float32([[41]]), np.float32([[5e4]])
    assert named(({"age": age, "income": income}, {"age": income, "income": age})) == [
        "exchanged inputs"
    ]
