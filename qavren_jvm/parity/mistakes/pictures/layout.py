"""Finds the picture in a row, in whichever order its elements were written."""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from qavren_jvm._model import Array
from qavren_jvm.parity.mistakes.kinds import transposed_axes
from qavren_jvm.parity.mistakes.mistake import Mistake
from qavren_jvm.parity.mistakes.pictures.conventions import mended, unwrapped
from qavren_jvm.parity.mistakes.pictures.filters import roughness, step

_CHANNELS = (1, 3, 4)
_SMALLEST_SIDE = 5
_SMALLEST_PHOTOGRAPH = 16
_MOST_PIXELS = 640 * 640  # of a larger picture, every second or third is read, and so on
_LARGEST_VALUE = 1e9
_ROUGHEST = 1.3


@dataclass(frozen=True, eq=False)
class Picture:
    """One way to read a row."""

    pixels: Array
    shape: tuple[int, ...]
    """The row's."""
    order: str
    """Of the axes in memory, such as "CHW". The shape may claim another."""
    size: tuple[int, int]
    """Height and width, before any pixels were skipped."""

    @property
    def is_photographic(self) -> bool:
        """Whether it has colours, or the few levels of bytes. A spectrogram has neither."""
        return self.pixels.shape[2] > 1 or len(np.unique(self.pixels)) <= 257  # one for padding

    @cached_property
    def unwrapped(self) -> Array | None:
        return unwrapped(self.pixels)

    def transposed(self) -> "Picture":
        order = self.order.translate(str.maketrans("HW", "WH"))
        return replace(self, pixels=self.pixels.swapaxes(0, 1), order=order, size=self.size[::-1])


def declared_order(shape: tuple[int, ...]) -> str | None:
    """The order of axes that a row's shape claims, if it is a picture's."""
    if len(shape) == 3 and shape[0] in _CHANNELS and min(shape[1:]) >= _SMALLEST_SIDE:
        return "CHW"
    if len(shape) == 3 and shape[2] in _CHANNELS and min(shape[:2]) >= _SMALLEST_SIDE:
        return "HWC"
    return None


def readings(row: Array) -> list[Picture]:
    """Every picture that may have been poured into the row. What its shape claims comes first."""
    shape = (1, *row.shape) if row.ndim == 2 else row.shape
    if row.dtype.kind in "OUSbc" or not (declared := declared_order(shape)):
        return []
    if not -_LARGEST_VALUE < float(row.min()) <= float(row.max()) < _LARGEST_VALUE:  # or NaN
        return []
    height, width, depth = (shape[declared.index(axis)] for axis in "HWC")
    stride = math.ceil(math.sqrt(height * width / _MOST_PIXELS))
    found = []
    for order in dict.fromkeys([declared, "CHW", "HWC"] if depth > 1 else [declared]):
        for size in dict.fromkeys([(height, width), (width, height)]):
            if order == "CHW":
                pixels = np.moveaxis(row.reshape(depth, *size), 0, -1)
            else:
                pixels = row.reshape(*size, depth)
            found.append(Picture(_by_plane(pixels[::stride, ::stride]), row.shape, order, size))
    return found


def _by_plane(pixels: Array) -> Array:
    """As floats, with each channel in one piece of memory, where NumPy is several times faster."""
    return np.moveaxis(np.ascontiguousarray(np.moveaxis(pixels, -1, 0), np.float32), 0, -1)


def picture_in(row: Array) -> Picture | None:
    """The reading in which neighbours are most alike, if they are alike at all."""
    large = [each for each in readings(row) if min(each.pixels.shape[:2]) >= _SMALLEST_PHOTOGRAPH]
    best = min(large, key=lambda each: step(each.pixels), default=None)
    return best if best and roughness(mended(best.pixels)) < _ROUGHEST else None


def layout_mistakes(java: Picture, python: Picture) -> list[Mistake]:
    """For two readings that show the same thing."""
    orders = [each.order for each in (java, python)]
    if java.pixels.shape[2] == 1:  # one channel lies alike wherever its axis is
        orders = [order.replace("C", "") for order in orders]
    if orders[0] == orders[1] and (java.shape == python.shape or _sizes_differ(java, python)):
        return []
    detail = (
        f"Java's elements lie in the order {orders[0]} in the shape {java.shape}, "
        f"and Python's in the order {orders[1]} in {python.shape}"
    )
    if "WH" in java.order:
        detail += "; one side has width and height exchanged"
    return [transposed_axes(detail)]


def _sizes_differ(java: Picture, python: Picture) -> bool:
    return java.size != python.size or java.pixels.shape != python.pixels.shape
