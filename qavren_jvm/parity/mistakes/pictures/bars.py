"""The bars of one colour with which a letterbox fills the tensor around a picture."""

from dataclasses import dataclass

import numpy as np

from qavren_jvm._model import Array

_THINNEST = 2
_LEAST_CONTENT = 8


@dataclass(frozen=True, eq=False)
class Bars:
    widths: tuple[int, int, int, int]
    """Top, bottom, left and right."""
    colour: Array

    def __str__(self) -> str:
        places = zip(self.widths, ("above", "below", "on the left", "on the right"), strict=True)
        return " and ".join(f"{width} pixels {place}" for width, place in places if width)


def without_bars(pixels: Array) -> tuple[Array, Bars | None]:
    for colour in (pixels[0, 0], pixels[-1, -1]):
        is_filled = (pixels == colour).all(axis=2)
        edges = is_filled, is_filled[::-1], is_filled.T, is_filled.T[::-1]
        top, bottom, left, right = map(_bar_width, edges)
        content = pixels[top : len(pixels) - bottom, left : pixels.shape[1] - right]
        if max(top, bottom, left, right) >= _THINNEST and min(content.shape[:2]) >= _LEAST_CONTENT:
            return content, Bars((top, bottom, left, right), colour)
    return pixels, None


def _bar_width(is_filled: Array) -> int:
    """A bar ends along a straight line, which a black sky or a white wall does not."""
    shares = is_filled.mean(axis=1)
    width = int(np.argmax(shares < 1))
    return width if shares[width] < 0.7 else 0
