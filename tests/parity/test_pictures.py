import base64
import io
import re
import tracemalloc

import numpy as np
import pytest
from PIL import Image
from threadpoolctl import threadpool_limits

from qavren_jvm._report import ERROR, Cause, Finding, Report
from qavren_jvm._report.data import as_data
from qavren_jvm._report.feed_problems import InputDiffers
from qavren_jvm._report.html import as_html
from qavren_jvm._report.pictures import LONGEST_SIDE, Pictures
from qavren_jvm._report.problems import Cases
from qavren_jvm.parity import Tolerance
from qavren_jvm.parity.feeds.accepting import unaccepted
from qavren_jvm.parity.feeds.pairing import RowPair
from qavren_jvm.parity.feeds.rows import Batch, Row
from qavren_jvm.parity.mistakes.likeness import fingerprint
from qavren_jvm.parity.mistakes.pictures.viewing import as_pictures
from qavren_jvm.parity.mistakes.tensors import diagnose

from picture_trials import (
    HELD_OUT,
    TUNING,
    Recipe,
    grey_formula_rates,
    photograph,
    success_rates,
    unrelated_pairs,
    with_pillow,
)
from support import tool


@pytest.fixture(autouse=True, scope="module")
def one_thread():
    """On a busy machine, BLAS's threads spend far longer waiting than multiplying."""
    with threadpool_limits(1):
        yield


def fed(name="coffee", size=(96, 96), convention="0-255", resampling="bilinear", **others):
    return with_pillow(photograph(name), Recipe(*size, convention, resampling, **others))


def named(java, python):
    return {mistake.kind: mistake.detail for mistake in diagnose(java, python)}


def poured(tensor):
    return tensor.transpose(0, 2, 3, 1).reshape(tensor.shape)


def brightened(levels):
    return np.round(255 * (1.055 * np.maximum(levels / 255, 0.0031) ** (1 / 2.4) - 0.055))


def unusual(levels):
    """Normalised by constants that no convention has."""
    return (levels - np.float32([[[101]], [[117]], [[131]]])) / np.float32([[[51]], [[60]], [[70]]])


def as_floats(name="coffee"):
    """Resized without rounding to bytes, as torchvision resizes a tensor."""
    planes = (band.convert("F").resize((96, 96), Image.BOX) for band in photograph(name).split())
    return np.array([list(map(np.array, planes))])


def with_alpha(tensor):
    return np.concatenate([tensor, np.full_like(tensor[:, :1], 255)], axis=1)


def harsh(**others):
    return fed(resampling="nearest", **others)


RESAMPLED = {"resampling": "Java's is harsher"}
SWAPPED = {"swapped channels": "[2, 1, 0]"}
PAIRS = {
    "filter": (lambda: (harsh(), fed()), RESAMPLED),
    "bytes": (lambda: (harsh()[:, ::-1].astype("u1"), fed().astype("u1")), SWAPPED | RESAMPLED),
    "alpha": (
        lambda: (with_alpha(harsh()[:, ::-1]), with_alpha(fed())),
        {"swapped channels": "[2, 1, 0, 3]"} | RESAMPLED,
    ),
    "poured": (
        lambda: (poured(harsh(convention="CLIP")), fed(convention="-1..1")),
        {"transposed axes": "order HWC", "mean and scale": "CLIP's"} | RESAMPLED,
    ),
    "unusual swap": (lambda: (unusual(harsh()[:, ::-1]), unusual(fed())), SWAPPED | RESAMPLED),
    "unusual scale": (lambda: (unusual(harsh()), fed()), {"mean and scale": "roughly"} | RESAMPLED),
    "floats": (lambda: (harsh(), as_floats() / 255), {"factor": "times 255"} | RESAMPLED),
    "crop": (lambda: (fed(fit="crop"), fed()), {"centre crop": "Java keeps the middle 67% of"}),
    "letterbox": (
        lambda: (fed(), fed(fit="letterbox")),
        {"letterbox": "Java stretches it, and Python pads the picture with 16 pixels above"},
    ),
    "pad": (
        lambda: (fed(fit="letterbox"), fed(fit="letterbox", pad=114)),
        {"pad colour": "[0, 0, 0] and Python with [114, 114, 114]"},
    ),
    "size": (lambda: (fed(size=(64, 96)), fed(size=(96, 64))), {"picture size": "96 high and 64"}),
    "gamma": (lambda: (fed(grey="L"), brightened(fed(grey="L"))), {"gamma": "Python's picture is"}),
    "grey": (
        lambda: (fed().mean(axis=1, keepdims=True).round(), fed(grey="L")),
        {"grey formula": "other shades"},
    ),
    "rounding": (lambda: (as_floats().round(), as_floats()), {"decoder or rounding": "0.5 levels"}),
}


@pytest.mark.parametrize(("make", "expected"), PAIRS.values(), ids=PAIRS)
def test_each_mistake_is_named_with_its_figures(make, expected):
    java, python = make()
    found = named(java, python)
    assert found.keys() == named(python, java).keys() == expected.keys()
    assert [found[kind] for kind, words in expected.items() if words not in found[kind]] == []


@pytest.mark.parametrize("grey", ["", "L"])
@pytest.mark.parametrize("scale", [1, 255, 61.7])
@pytest.mark.parametrize(
    "spoilt",
    [np.s_[0, 0, 40, 50], np.s_[..., 30:50, 30:50], np.s_[..., 0, :]],
    ids=["element", "patch", "border"],
)
@pytest.mark.parametrize("value", [0, 1e6, np.nan])
def test_a_spoilt_part_gets_no_name(spoilt, value, scale, grey):
    right = fed("china.jpg", grey=grey)
    wrong = right / scale
    wrong[spoilt] = value
    assert named(wrong, right) == {}


def test_a_batch_is_named_only_if_its_rows_are_related():
    right = np.concatenate([fed("astronaut"), fed()])
    assert named(np.concatenate([right[:1], harsh()]), right).keys() == {"resampling"}
    assert named(np.concatenate([harsh(name="astronaut"), fed("china.jpg")]), right) == {}


def test_smooth_numbers_that_are_no_picture_get_no_name_of_one():
    random = np.random.default_rng(0)
    spectrum = random.normal(size=(1, 80, 200)).cumsum(axis=1).cumsum(axis=2)
    noisy = spectrum + random.normal(size=spectrum.shape)
    assert (named(noisy, spectrum), as_pictures(noisy, spectrum)) == ({}, None)
    assert fingerprint(spectrum[0]) is fingerprint(random.random((3, 32, 32))) is None


def test_a_large_picture_takes_memory_in_proportion_and_is_shown_small():
    java, python = harsh(size=(1500, 1000))[:, ::-1], fed(size=(1500, 1000))
    tracemalloc.start()
    found, peak = named(java, python), tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert found.keys() == {"swapped channels", "resampling"}
    assert peak < 20 * python.nbytes
    assert max(as_pictures(java, python).java.shape) <= LONGEST_SIDE


def test_a_fingerprint_finds_the_same_photograph():
    rights = np.array([fingerprint(fed(name, convention="ImageNet")[0]) for name in HELD_OUT])
    for index, name in enumerate(HELD_OUT):
        wrongs = [
            poured(harsh(name=name, convention="CLIP")[:, ::-1]),
            fed(name, (128, 64)).swapaxes(2, 3),
            fed(name).astype("u1").view("i1"),
            fed(name, fit="letterbox", pad=114),
            brightened(fed(name)),
            fed(name, fit="crop"),
        ]
        likeness = np.array([rights @ fingerprint(wrong[0]) for wrong in wrongs])
        assert set(likeness.argmax(axis=1)) == {index}
        assert likeness[:-1, index].min() > 0.9


def test_a_tolerance_that_accepts_a_filter_accepts_no_gross_mistake():
    def kinds(java):
        pair = RowPair(*(Row(Batch("", {"x": each}), None) for each in (java, right)))
        return [found.kind for found in unaccepted([pair], Tolerance(atol=9))]

    right, other = fed(convention="ImageNet"), harsh(convention="ImageNet")
    assert kinds(other) == kinds(right + np.float32(0.01)) == []
    assert kinds(other[:, ::-1]) == ["swapped channels"]
    assert kinds(harsh(convention="0-1")) == ["mean and scale"]


def page_with(pictures):
    problem = InputDiffers("x", Cases(["run 0"], 1), "swapped channels", "Swap them back.", None)
    finding = Finding(ERROR, Cause.INPUTS, problem, pictures=pictures)
    assert "pictures" not in as_data(finding)
    return as_html(Report("m.onnx", "1.29.0", findings=[finding]))


def test_the_page_shows_what_each_side_fed_and_the_difference():
    right = fed(size=(96, 64))[0].transpose(1, 2, 0)
    java = poured(fed(size=(96, 64))[:, ::-1] / 255)
    page = page_with(as_pictures(java, fed(size=(96, 64), convention="ImageNet")))
    contents = map(base64.b64decode, re.findall(r'"data:image/png;base64,(.*?)"', page))
    ours, theirs, difference = (np.array(Image.open(io.BytesIO(each))) for each in contents)
    assert np.array_equal(theirs, right)
    assert np.array_equal(ours, right[..., ::-1])
    assert difference.max(axis=(0, 1)).tolist() == [255, 0, 255]


@pytest.mark.slow
def test_a_browser_loads_the_pictures_and_fits_them_on_a_phone(tmp_path):
    from playwright.sync_api import sync_playwright

    large = np.array(photograph("coffee"))
    (tmp_path / "r.html").write_text(page_with(Pictures(large[..., ::-1], large)))
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=tool("chromium"))
        page = browser.new_page(viewport={"width": 400, "height": 800})
        page.goto((tmp_path / "r.html").as_uri())
        assert page.evaluate("[...document.images].map(each => each.naturalWidth)") == [300] * 3
        assert page.evaluate("document.documentElement.scrollWidth") <= 400
        browser.close()


@pytest.mark.slow
def test_real_java_against_pillow_on_real_photographs(tmp_path):
    rates = success_rates(tmp_path, HELD_OUT, seed=100, count=20)
    # This one falls short in small pictures, as the manual says. The next test has the larger ones.
    assert rates.pop((("grey formula",), True)) >= 0.85
    assert {key: rate for key, rate in rates.items() if rate < 0.95} == {}


@pytest.mark.slow
def test_a_grey_formula_is_named_beside_another_filter(tmp_path):
    rates = grey_formula_rates(tmp_path, HELD_OUT, seed=100, count=120)
    assert min(rates[160], rates[224]) >= 0.95


@pytest.mark.slow
def test_a_thousand_unrelated_pairs_get_no_name():
    pairs = unrelated_pairs(TUNING + HELD_OUT, seed=100, count=1000)
    assert [found for pair in pairs if (found := named(*pair))] == []
