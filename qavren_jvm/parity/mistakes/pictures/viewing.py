"""Turns tensors back into pictures that a person can look at."""

import math

import numpy as np

from qavren_jvm._model import Array
from qavren_jvm._report.pictures import LONGEST_SIDE, Pictures
from qavren_jvm.parity.mistakes.pictures.bars import without_bars
from qavren_jvm.parity.mistakes.pictures.conventions import Convention, convention_of, full_range
from qavren_jvm.parity.mistakes.pictures.layout import Picture, picture_in
from qavren_jvm.parity.mistakes.pictures.naming import differing_rows


def as_pictures(java: Array, python: Array) -> Pictures | None:
    """The first rows that differ, each with its first channel as red. None if not pictures."""
    found = [picture_in(row) for row in next(differing_rows(java, python), ())]
    pictures = [each for each in found if each]
    if len(pictures) < 2 or not any(each.is_photographic for each in pictures):
        return None
    contents = [without_bars(each.pixels)[0] for each in pictures]
    known = [convention_of(pixels) for pixels in contents]
    # One scale for both keeps equal values equal, unless it would leave one picture flat.
    shared = next(filter(None, known), None) or full_range(
        np.concatenate([pixels.ravel() for pixels in contents])
    )
    conventions = (
        own or (shared if _suits(shared, pixels) else full_range(pixels))
        for own, pixels in zip(known, contents, strict=True)
    )
    return Pictures(*map(_shown, pictures, conventions))


def _suits(convention: Convention, pixels: Array) -> bool:
    if len(convention.mean) not in (1, pixels.shape[2]):
        return False
    levels = convention.to_bytes(pixels)
    return bool(levels.min() > -32 and levels.max() < 288 and np.ptp(levels) > 32)


def _shown(picture: Picture, convention: Convention) -> Array:
    step = math.ceil(max(picture.pixels.shape[:2]) / LONGEST_SIDE)
    levels = convention.to_bytes(picture.pixels[::step, ::step])[..., :3].round().clip(0, 255)
    return np.broadcast_to(levels, (*levels.shape[:2], 3)).astype(np.uint8)
