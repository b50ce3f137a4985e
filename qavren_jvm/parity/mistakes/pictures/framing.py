"""Names how the two sides fit the photograph into the tensor: stretched, cropped or padded."""

import numpy as np

from qavren_jvm._model import Array
from qavren_jvm.parity.mistakes.kinds import CENTRE_CROP, LETTERBOX, PICTURE_SIZE
from qavren_jvm.parity.mistakes.mistake import Mistake
from qavren_jvm.parity.mistakes.pictures.alignment import Alignment
from qavren_jvm.parity.mistakes.pictures.bars import Bars
from qavren_jvm.parity.mistakes.pictures.layout import Picture

_SLACK = 1.5  # pixels by which two filters may disagree on where a pixel lies
_HIDDEN = "; another filter or decoder would not show beside this"


def is_centred(alignment: Alignment, pixels: Array) -> bool:
    """Otherwise the two are different regions of a photograph, which no known mistake gives."""
    return bool((np.abs(alignment.shift) < np.maximum(0.01, _SLACK / _size(pixels))).all())


def framing_mistakes(
    alignment: Alignment, java: Picture, python: Picture, ours: Bars | None, theirs: Bars | None
) -> list[Mistake]:
    """Without any, each pixel of one picture has its counterpart in the other."""
    crops = _crops(alignment, python.pixels)
    found = [_other_size(java, python)] if java.size != python.size else []
    are_both_padded = ours and theirs
    if (ours or theirs) and not (are_both_padded and (found or str(ours) == str(theirs))):
        fits = [
            f"{side} pads the picture with {bars}" if bars else f"{side} {crop or 'stretches it'}"
            for side, bars, crop in zip(("Java", "Python"), (ours, theirs), crops, strict=True)
        ]
        hint = (
            "Scale and pad alike on both sides. ImageOps.pad keeps the proportions and centres the "
            "picture; Image.resize and drawImage(image, 0, 0, width, height, null) stretch it."
        )
        return [*found, Mistake(LETTERBOX, ", and ".join(fits) + _HIDDEN, hint)]
    if any(crops):
        sides = zip(("Java", "Python"), crops, strict=True)
        detail = ", and ".join(f"{side} {crop}" for side, crop in sides if crop)
        hint = (
            "Cut the same region on both sides: getSubimage in Java, and Image.crop or "
            "ImageOps.fit in Python. A plain resize stretches the whole picture."
        )
        return [*found, Mistake(CENTRE_CROP, detail + _HIDDEN, hint)]
    return found


def pad_colour_mistakes(java: Array, python: Array, order: list[int]) -> list[Mistake]:
    """For the colours of both sides' bars, as bytes."""
    if min(np.abs(java - colour).max() for colour in (python, python[order])) < 1.5:
        return []
    ours, theirs = (colour.round().astype(int).tolist() for colour in (java, python))
    hint = (
        "Pad with the same colour, before normalising. A new BufferedImage is black until "
        "fillRect paints it; ImageOps.pad takes color=."
    )
    return [Mistake("pad colour", f"Java pads with {ours} and Python with {theirs}", hint)]


def _size(pixels: Array) -> Array:
    return np.array(pixels.shape[:2])


def _crops(alignment: Alignment, pixels: Array) -> list[str]:
    """What Java, and what Python, cuts from the other's picture. Empty for nothing."""
    least = np.maximum(0.025, 2 * _SLACK / _size(pixels))
    crops = []
    for zooms in (alignment.zoom, -alignment.zoom):
        kept = [
            f"{np.exp(zoom):.0%} of the {name}"
            for zoom, limit, name in zip(zooms, least, ("height", "width"), strict=True)
            if zoom < -limit
        ]
        crops.append(f"keeps the middle {' and '.join(kept)} that the other shows" if kept else "")
    return crops


def _other_size(java: Picture, python: Picture) -> Mistake:
    ours, theirs = ("{} high and {} wide".format(*each.size) for each in (java, python))
    hint = "Resize to the same size. Pillow and Java take the width first, and shapes the height."
    return Mistake(PICTURE_SIZE, f"Java's picture is {ours}, and Python's {theirs}", hint)
