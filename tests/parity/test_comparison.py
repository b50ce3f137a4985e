import math

import ml_dtypes
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as hnp

from qavren_jvm.parity import Tolerance, compare_outputs
from qavren_jvm.parity.metrics import Deviation, measure_outputs

FLOATS = st.sampled_from([np.float16, np.float32, np.float64])


def one(java, python, tolerance=None):
    return compare_outputs({"y": java}, {"y": python}, tolerance)["y"]


def f32(*values):
    return np.array(values, np.float32)


class TestWherePolygraphyIsWrong:
    def test_matching_nans_agree(self):
        assert one(f32(1, math.nan), f32(1, math.nan)).status == "bit-identical"
        assert one(f32(math.nan), -f32(math.nan)).status == "within tolerance"
        assert one(f32(math.nan), f32(1)).passing_atol == math.inf

    def test_integers_are_exact(self):
        assert one(np.array([1000000]), np.array([1000001])).status == "different"
        assert one(np.array([2**62]), np.array([2**62 + 1])).max_absolute.error == 1
        assert one(np.array([127], np.int8), np.array([-128], np.int8)).max_absolute.error == 255

    def test_a_wrong_dtype_differs(self):
        assert "float32 in Java, float64 in Python" in one(f32(1), np.ones(1)).mismatch.describe()

    def test_a_missing_output_differs(self):
        found = compare_outputs({"a": f32(1)}, {"a": f32(1), "b": f32(1)})
        assert (found["a"].agrees, found["b"].agrees) == (True, False)
        assert "missing in Java" in found["b"].mismatch.describe()

    def test_strings_and_zipmaps_are_compared(self):
        assert one(
            np.array(["a", "b"], object), np.array(["a", "c"], object)
        ).max_absolute.index == (1,)
        assert one([{"a": 0.25, "b": 0.75}], [{"b": 0.75, "a": 0.25}]).status == "bit-identical"
        flipped = one(
            [{"a": 0.25, "b": 0.75}] * 2, [{"a": 0.25, "b": 0.75}, {"a": 0.875, "b": 0.5}]
        )
        assert (flipped.max_absolute.index, flipped.top_class_flips) == ((1, "a"), 1)
        assert "keys at [1]" in one([{1: 0.5}, {1: 0.5}], [{1: 0.5}, {2: 0.5}]).mismatch.describe()


def test_sequences_are_compared_by_element():
    assert one([f32(1), f32(2, 3)], [f32(1), f32(2, 4)]).max_absolute.index == (1, 1)
    assert "length" in one([f32(1)], []).mismatch.describe()
    assert "shape at [0]" in one([f32(1)], [f32(1, 1)]).mismatch.describe()


def test_errors_and_their_places_across_chunks():
    python = np.ones((300, 1000), np.float32)
    python[7, 7] = 1e-3
    java = python.copy()
    java[299, 5], java[7, 7] = 1.5, 2e-3
    found = one(java, python)
    assert (found.max_absolute.error, found.max_absolute.index) == (0.5, (299, 5))
    assert (found.max_relative.error, found.max_relative.index) == (1, (7, 7))
    assert (found.max_ulp.error, found.max_ulp.index) == (2**23, (7, 7))
    assert (found.unequal, found.beyond, found.top_class_flips) == (2, 2, 1)
    assert found.histogram == {-1: 1, -3: 1}


def test_zeros_infinities_and_extension_floats():
    assert one(f32(0), f32(-0.0)).status == "within tolerance"
    assert one(f32(math.inf), f32(-math.inf)).status == "different"
    assert one(f32(1), f32(math.inf), Tolerance(rtol=1)).status == "different"
    assert one(f32(1e-45), f32(-1e-45)).max_ulp.error == 2
    for dtype, status in (
        (ml_dtypes.bfloat16, "within tolerance"),
        (ml_dtypes.float8_e5m2, "different"),
    ):
        x = np.array([[1, 2]], dtype)
        assert one(np.nextafter(x, x + x), x).status == status


def test_tolerances_by_output():
    java, python = {"a": f32(1), "b": f32(1)}, {"a": f32(1.5), "b": f32(1.5)}
    found = compare_outputs(java, python, {"a": Tolerance(atol=0.5)})
    assert (found["a"].agrees, found["b"].agrees) == (True, False)


@given(
    hnp.arrays(
        hnp.integer_dtypes(endianness="=") | FLOATS, hnp.array_shapes(min_dims=0, min_side=0)
    )
)
def test_anything_is_bit_identical_with_itself(x):
    assert one(x, x.copy()).status == "bit-identical"


@given(FLOATS.flatmap(lambda dtype: hnp.arrays(dtype, (2, 6))))
def test_the_count_beyond_tolerance_is_numpys(pair):
    found = one(*pair, Tolerance(1e-3, 1e-2))
    with np.errstate(all="ignore"):
        close = np.isclose(*pair.astype(np.float64), rtol=1e-2, atol=1e-3, equal_nan=True)
    assert found.beyond == np.count_nonzero(~close)
    assert sum(found.histogram.values()) == found.unequal


@given(hnp.arrays(np.float32, (2, 6), elements=st.floats(-1e6, 1e6, width=32)))
def test_the_passing_tolerance_is_the_smallest(pair):
    needed = one(*pair).passing_atol
    assert one(*pair, Tolerance(atol=needed)).agrees
    assert not needed or not one(*pair, Tolerance(atol=math.nextafter(needed, 0))).agrees


@given(hnp.arrays(np.float32, (2, 6, 3)), st.integers(0, 6))
def test_merged_parts_give_the_figures_of_the_whole(pair, split):
    first, second = (
        measure_outputs({"y": actual}, {"y": expected}, Tolerance(1e-3, 1e-2))["y"]
        for actual, expected in np.split(pair, [split], axis=1)
    )
    first.merge(second)
    merged, whole = first.difference(), one(*pair, Tolerance(1e-3, 1e-2))
    for name in ("elements", "unequal", "beyond", "histogram", "passing_atol", "min_cosine"):
        assert getattr(merged, name) == getattr(whole, name)
    assert Deviation.of(merged).absolute == Deviation.of(whole).absolute


@given(st.integers(0, 2**32), st.integers(-30, 30))
def test_the_leading_figures_are_numpys_at_any_scale(seed, exponent):
    random = np.random.default_rng(seed)
    python = (random.standard_normal((5, 7)) * 10.0**exponent).astype("f")
    java = python * random.uniform(0.9, 1.1, python.shape).astype("f")
    found, (a, b) = one(java, python), (java.astype(float), python.astype(float))
    norms = np.linalg.norm(a, axis=1) * np.linalg.norm(b, axis=1)
    assert found.status == "different"
    assert found.relative_error == pytest.approx(np.linalg.norm(a - b) / np.linalg.norm(b))
    assert found.peak_error == pytest.approx(np.abs(a - b).max() / np.sqrt(np.mean(b**2)))
    assert found.min_cosine == pytest.approx(((a * b).sum(axis=1) / norms).min())


def test_the_default_tolerance_shrinks_with_the_output_and_a_stated_one_does_not():
    assert not one(f32(1e-6), f32(-1e-6)).agrees
    assert one(f32(1, 1e-6), f32(1, -1e-6)).agrees
    assert one(f32(1e-6), f32(-1e-6), Tolerance(rtol=1e-4)).agrees
    assert not one(f32(1e6, 0.5), f32(1e6, 0.6)).agrees
