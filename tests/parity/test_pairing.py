"""Rows pair by what they hold."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from qavren_jvm._model import Signature, ValueInfo
from qavren_jvm.parity import Tolerance
from qavren_jvm.parity.feeds.pairing import agree, pair_rows
from qavren_jvm.parity.feeds.rows import Batch, Row, batch_inputs, rows_of

RANDOM = st.integers(0, 2**32).map(np.random.default_rng)


def rows(values, size, process="", numbers=None):
    """`values` in batches of `size`. Each row's number is kept in its batch's outputs."""
    numbers = np.arange(len(values)) if numbers is None else numbers
    parts = [slice(start, start + size) for start in range(0, len(values), size)]
    batches = [Batch(f"run {p.start}", {"x": values[p]}, {"n": numbers[p]}, process) for p in parts]
    return [row for batch in batches for row in rows_of(batch, ["x"])]


def mispaired(pairs):
    return sum(a.part_of(a.batch.outputs)["n"] != b.part_of(b.batch.outputs)["n"] for a, b in pairs)


def shuffled(values, random, size):
    order = random.permutation(len(values))
    return rows(values[order], size, numbers=order)


def features(random, count):
    return (random.standard_normal((count, 8)) * [1, 2, 5, 9, 20, 50, 1, 1] + 3).astype("f")


@pytest.mark.parametrize("rounded", [False, True])
def test_ten_thousand_shuffled_rows_in_other_batches_pair_completely(rounded):
    random = np.random.default_rng(0)
    python = features(random, 10_000)
    java = np.nextafter(python, np.float32(99)) if rounded else python
    found = pair_rows(shuffled(java, random, 7), rows(python, 64))
    assert (len(found.equal), mispaired(found.equal)) == (10_000, 0)
    assert (found.different, found.only_java, found.only_python) == ([], [], [])


@pytest.mark.parametrize(
    "mistake",
    [
        lambda x: x * 255,
        lambda x: (x - x.mean(axis=0)) / x.std(axis=0),
        lambda x: x[:, ::-1],
        lambda x: np.where(np.arange(8) == 2, 0, x),
    ],
    ids=["factor", "standardised", "reordered", "a lost column"],
)
@given(random=RANDOM)
def test_rows_with_a_mistake_pair_by_likeness(mistake, random):
    python = features(random, 40)
    found = pair_rows(shuffled(mistake(python), random, 3), rows(python, 1))
    assert (len(found.different), mispaired(found.different)) == (40, 0)


def test_texts_pair_by_their_letters():
    python = np.array(
        [f"{a} {b} café" for a in ("Red", "Green", "Blue") for b in ("fox", "whale")], object
    )
    java = np.array([text.upper() for text in python], object)
    assert not mispaired(
        pair_rows(shuffled(java, np.random.default_rng(0), 2), rows(python, 1)).different
    )


def test_padding_under_a_mask_does_not_count():
    ids, mask = np.array([[5, 6, 0, 0], [7, 8, 9, 4]]), np.array([[1, 1, 0, 0], [1] * 4])
    java = rows_of(Batch("", {"ids": ids, "mask": mask}), ["ids", "mask"])
    python = rows_of(Batch("", {"ids": ids[:1, :2], "mask": mask[:1, :2]}), ["ids", "mask"])
    found = pair_rows(java, python)
    assert (found.equal, found.only_java) == ([(java[0], python[0])], [java[1]])


def test_a_repeated_row_pairs_each_time_and_each_process_pairs_on_its_own():
    one, wrong = np.float32([[1, 2]]), np.float32([[255, 2]])
    java = rows(np.repeat(one, 3, axis=0), 1, "first") + rows(wrong, 1, "second")
    found = pair_rows(java, rows(one, 1))
    assert (len(found.equal), len(found.different), found.only_java) == (3, 1, [])


def test_an_axis_that_the_outputs_lack_does_not_count_rows():
    signature = Signature({"x": ValueInfo("x", "tensor(float)", ("n",))}, {}, {})
    assert batch_inputs(signature, [Batch("", {"x": np.ones(3)}, {"y": np.ones(3)})]) == ["x"]
    assert batch_inputs(signature, [Batch("", {"x": np.ones(3)}, {"y": np.ones(1)})]) == []


def test_runs_with_one_tag_pair_however_unlike_they_are():
    def tagged(*values):
        feeds = ({"x": np.float32([[value, 1]])} for value in values)
        return [Row(Batch("", feed, tag=tag), None) for feed, tag in zip(feeds, "ab", strict=True)]

    found = pair_rows(tagged(1, 50), tagged(51, 2))
    assert [(java.batch.tag, python.batch.tag) for java, python in found.different] == [
        ("a", "a"),
        ("b", "b"),
    ]


@pytest.mark.parametrize(("dtype", "accepted"), [("uint8", True), ("int64", False)])
def test_a_tolerance_accepts_other_pixels_but_no_other_ids(dtype, accepted):
    java, python = np.array([[3, 250], [5, 249]], dtype)
    assert agree(java, python, Tolerance(atol=2)) is accepted
    assert not agree(java, python, Tolerance(atol=1))
