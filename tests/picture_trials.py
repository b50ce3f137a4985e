"""Real photographs, preprocessed by Graphics2D with known mistakes and by Pillow without."""

import subprocess
from collections import defaultdict
from dataclasses import asdict, dataclass, replace
from functools import cache
from itertools import product

import numpy as np
from PIL import Image

from qavren_jvm.parity.mistakes.tensors import diagnose

from support import ROOT, tool

TUNING = ("china.jpg", "astronaut", "coffee", "hubble_deep_field")
"""The photographs on which the thresholds were chosen."""
HELD_OUT = ("flower.jpg", "chelsea", "rocket", "stereo_motorcycle", "immunohistochemistry")

CONVENTIONS = {
    "0-255": ([0] * 3, [1] * 3),
    "0-1": ([0] * 3, [255] * 3),
    "-1..1": ([127.5] * 3, [127.5] * 3),
    "ImageNet": 255 * np.array([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]]),
    "CLIP": 255
    * np.array([[0.48145466, 0.4578275, 0.40821073], [0.26862954, 0.26130258, 0.27577711]]),
}
SIZES = [(224, 224), (160, 160), (128, 96), (96, 96)]
MISTAKES = [
    ("nothing else",),
    ("swapped channels",),
    ("transposed axes",),
    ("mean and scale",),
    ("factor",),
    ("sign wrap",),
    ("gamma",),
    ("grey formula",),
    ("pad colour",),
    ("centre crop",),
    ("letterbox",),
    ("decoder or rounding",),
    ("swapped channels", "mean and scale"),
    ("sign wrap", "mean and scale"),
    ("swapped channels", "transposed axes", "mean and scale"),
    ("swapped channels", "mean and scale", "centre crop"),
]


@dataclass(frozen=True)
class Recipe:
    width: int
    height: int
    convention: str
    filter: str = "nearest"
    fit: str = "stretch"
    pad: int = 0
    grey: str = ""
    order: str = "CHW"
    bgr: bool = False
    signed: bool = False
    is_ycbcr: bool = False


@cache
def photograph(name):
    from skimage import data
    from sklearn.datasets import load_sample_image

    pixels = load_sample_image(name) if name.endswith(".jpg") else getattr(data, name)()
    return Image.fromarray(pixels[0] if isinstance(pixels, tuple) else pixels)


def pick(random, options):
    return options[random.integers(len(options))]


def region(random, name, proportion):
    """The box of a random part of the photograph, whose width over height is `proportion`."""
    width, height = photograph(name).size
    across = int(min(width, height * proportion) * random.uniform(0.55, 1))
    down = int(across / proportion)
    left, top = random.integers(width - across + 1), random.integers(height - down + 1)
    return left, top, left + across, top + down


def with_pillow(image, recipe):
    if recipe.is_ycbcr:  # Pillow's own arithmetic then makes the colours, and not libjpeg's
        image.draft("YCbCr", image.size)
    image, size = image.convert("RGB"), np.array([recipe.width, recipe.height])
    scales = size / image.size
    scale = {"stretch": scales, "letterbox": scales.min()}.get(recipe.fit, scales.max())
    scaled = np.rint(np.multiply(image.size, scale)).astype(int)
    canvas = Image.new("RGB", tuple(size), (recipe.pad,) * 3)
    image = image.resize(tuple(scaled), Image.Resampling[recipe.filter.upper()])
    canvas.paste(image, tuple(int(gap / 2) for gap in size - scaled))
    pixels = np.atleast_3d(canvas.convert("L") if recipe.grey else canvas)
    mean, std = np.array(CONVENTIONS[recipe.convention])[:, : pixels.shape[2]]
    return ((pixels - mean) / std).transpose(2, 0, 1)[None].astype("f")


def recipes(random, kinds, size):
    """Java's and Python's, which differ by these mistakes."""
    grey = "raster" if {"gamma", "grey formula"} & set(kinds) else ""
    names = list(CONVENTIONS)[: 3 if grey else None]
    python = Recipe(*size, pick(random, names[: 2 if "factor" in kinds else None]), grey=grey)
    if "pad colour" in kinds:
        python = replace(python, fit="letterbox", pad=114)
    if "letterbox" in kinds:
        python = replace(python, fit=pick(random, ["stretch", "crop"]))
    rescaled = {"0-255": "0-1", "0-1": "0-255"}.get(python.convention)
    others = [name for name in names if name not in (python.convention, rescaled)]
    changes = {
        "swapped channels": {"bgr": True},
        "transposed axes": {"order": pick(random, ["HWC", "CWH"])},
        "mean and scale": {"convention": pick(random, others)},
        "factor": {"convention": rescaled},
        "sign wrap": {"signed": True},
        "gamma": {"grey": "getRGB"},
        "grey formula": {"grey": pick(random, ["average", "bt709"])},
        "pad colour": {"pad": pick(random, [0, 128, 255])},
        "centre crop": {"fit": pick(random, ["crop", "margin"])},
        "letterbox": {"fit": "letterbox", "pad": pick(random, [0, 114])},
    }
    java = python
    for kind in kinds:
        java = replace(java, **changes.get(kind, {}))
    return java, replace(python, is_ycbcr="decoder or rounding" in kinds)


def expected_kinds(kinds, is_resized):
    """Some mistakes cannot be seen beside others. The finding of the visible one says so."""
    named = set(kinds) - {"nothing else"}
    if is_resized and not named & {"centre crop", "letterbox"}:
        return named - {"decoder or rounding"} | {"resampling"}
    return named


def prepare(random, names, kinds, is_resized, path):
    """Saves the picture that both sides start from, and returns its path and their recipes."""
    java, python = recipes(random, kinds, size := pick(random, SIZES))
    is_framed = bool({"centre crop", "letterbox", "pad colour"} & set(kinds))
    proportion = (
        size[0] / size[1] * (pick(random, [4 / 3, 3 / 2, 16 / 9, 3 / 4]) if is_framed else 1)
    )
    name = pick(random, names)
    image = photograph(name).crop(region(random, name, proportion))
    if is_resized:
        java = replace(java, filter=pick(random, ["nearest", "bilinear", "bicubic"]))
        python = replace(python, filter=pick(random, ["bilinear", "bicubic", "lanczos"]))
    elif not {"centre crop", "letterbox"} & set(kinds):  # it fits already, so no side resamples
        image = image.resize(size) if not is_framed else image
        image.thumbnail(size)
    path = path.with_suffix(".jpg" if python.is_ycbcr else ".bmp")
    image.save(path)
    return path, java, python


def trials(folder, names, seed, count, mistakes=MISTAKES):
    """Yields the mistakes made, whether the filters differ, and Java's and Python's tensors."""
    random, prepared, lines = np.random.default_rng(seed), [], []
    for kinds, is_resized, _ in product(mistakes, (False, True), range(count)):
        if not expected_kinds(kinds, is_resized):
            continue
        path, java, python = prepare(random, names, kinds, is_resized, folder / str(len(lines)))
        mean, std = (",".join(map(str, each)) for each in CONVENTIONS[java.convention])
        files = {"source": path, "target": path.with_suffix(".raw")}
        settings = asdict(java) | files | {"mean": mean, "std": std}
        lines.append("\t".join(f"{key}={value}" for key, value in settings.items()))
        prepared.append((kinds, is_resized, path, python))
    (folder / "recipes.txt").write_text("\n".join(lines))
    program = ROOT / "tests/parity/Preprocess.java"
    command = [tool("java"), "-Djava.awt.headless=true", program, folder / "recipes.txt"]
    subprocess.run(command, check=True)
    for kinds, is_resized, path, recipe in prepared:
        with Image.open(path) as image:
            python = with_pillow(image, recipe)
        java = np.fromfile(path.with_suffix(".raw"), ">f4").astype("f").reshape(python.shape)
        yield kinds, is_resized, java, python


def success_rates(folder, names, seed, count):
    """By mistakes and by whether the filters differ: the share with exactly the right kinds."""
    outcomes = defaultdict(list)
    for kinds, is_resized, java, python in trials(folder, names, seed, count):
        named = sorted(mistake.kind for mistake in diagnose(java, python))
        outcomes[kinds, is_resized].append(named == sorted(expected_kinds(kinds, is_resized)))
    return {key: np.mean(each) for key, each in outcomes.items()}


def grey_formula_rates(folder, names, seed, count):
    """By the shorter side: the share in which it is named beside another filter."""
    outcomes = defaultdict(list)
    for _, is_resized, java, python in trials(folder, names, seed, count, [("grey formula",)]):
        if is_resized:
            kinds = [mistake.kind for mistake in diagnose(java, python)]
            outcomes[min(python.shape[2:])].append("grey formula" in kinds)
    return {side: np.mean(each) for side, each in sorted(outcomes.items())}


def unrelated_pairs(names, seed, count):
    """Half are of two photographs, and half of two regions of one, which may well overlap."""
    random = np.random.default_rng(seed)
    while count:
        first, second = random.choice(names, 2, replace=False)
        chosen = [first, first if count % 2 else second]
        boxes = np.array([region(random, name, 1) for name in chosen])
        centres = (boxes[:, :2] + boxes[:, 2:]) / 2
        if count % 2 and np.abs(centres[0] - centres[1]).max() < 0.05 * np.ptp(boxes[0, ::2]):
            continue  # one would be a centre crop of the other
        side, grey = pick(random, [32, 64, 96]), pick(random, ["", "", "raster"])
        conventions = random.choice(list(CONVENTIONS), 2)
        yield [
            with_pillow(photograph(name).crop(box), Recipe(side, side, used, "bilinear", grey=grey))
            for name, box, used in zip(chosen, boxes.tolist(), conventions, strict=True)
        ]
        count -= 1
