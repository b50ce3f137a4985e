"""The usual ways to turn a picture's bytes into numbers, and how to tell which one was used."""

from dataclasses import dataclass

import numpy as np

from qavren_jvm._model import Array
from qavren_jvm.parity.mistakes.pictures.filters import channels, roughness

EXACT = 0.02
"""The share of one level of 255 within which values are equal, after rounding in float32."""
_FEWEST_LEVELS = 6


@dataclass(frozen=True, eq=False)
class Convention:
    """A value is `(byte - mean) / std`, with one pair in all or one for each channel."""

    name: str
    mean: Array
    std: Array

    def to_bytes(self, pixels: Array) -> Array:
        return np.asarray(pixels * self.std + self.mean, np.float32)

    def from_bytes(self, levels: Array) -> Array:
        return np.asarray((levels - self.mean) / self.std, np.float32)

    def holds(self, pixels: Array, lowest: int = 0) -> bool:
        """Whether every value is one of the 256 that it can give."""
        if len(self.mean) not in (1, pixels.shape[2]):
            return False
        for part in (pixels[::8, ::8], pixels):  # most guesses fail on the few
            levels = self.to_bytes(part)
            whole = np.clip(levels.round(), lowest, lowest + 255)
            if np.abs(levels - whole).max() > EXACT:
                return False
        return bool(np.ptp(whole) >= _FEWEST_LEVELS)


def _known(name: str, mean: list[float], std: list[float], unit: int = 1) -> list[Convention]:
    means, stds = (unit * np.array(each, np.float32) for each in np.broadcast_arrays(mean, std))
    backwards = Convention(f"{name} in reverse order", means[::-1], stds[::-1])
    return [Convention(name, means, stds), backwards][: len(mean)]


_IMAGENET = [0.485, 0.456, 0.406], [0.229, 0.224, 0.225]
_CLIP = [0.48145466, 0.4578275, 0.40821073], [0.26862954, 0.26130258, 0.27577711]
KNOWN = [
    *_known("0-255", [0], [1]),
    *_known("-1..1", [127.5], [127.5]),  # before 0-1, whose values include its upper half
    *_known("0-1", [0], [255]),
    *_known("(x - 127.5) / 128", [127.5], [128]),
    *_known("ImageNet's mean and std", *_IMAGENET, unit=255),
    *_known("CLIP's mean and std", *_CLIP, unit=255),
    *_known("ImageNet's mean and std without dividing by 255", *_IMAGENET),
    *_known("Caffe's mean", [103.939, 116.779, 123.68], [1]),
]


def convention_of(pixels: Array) -> Convention | None:
    """None if it is an unusual one, or if the picture was resized after it became floats."""
    return next((each for each in KNOWN if each.holds(pixels)), None)


def full_range(pixels: Array) -> Convention:
    """A stand-in for an unknown convention: the darkest value is 0, and the brightest 255."""
    std = 255 / (np.ptp(pixels) or 1)
    return Convention("", np.array([-pixels.min() * std]), np.array([std]))


def unwrapped(pixels: Array) -> Array | None:
    """The pixels as they would be from unsigned bytes, if they can have come from signed ones."""
    if convention_of(pixels):
        return None
    # Under an unknown convention, a channel that wraps reaches both -128 and 127.
    low, high = channels(pixels).min(axis=(1, 2)), channels(pixels).max(axis=(1, 2))
    std = 255 / np.where(high > low, high - low, 1)
    for each in [*KNOWN, Convention("", -128 - low * std, std)]:
        if each.holds(pixels, lowest=-128):
            return each.from_bytes(each.to_bytes(pixels).round() % 256)
    return None


def mended(pixels: Array) -> Array:
    """Unwrapped if that makes the picture smoother, and otherwise the very same array."""
    whole = unwrapped(pixels)
    return whole if whole is not None and roughness(whole) < roughness(pixels) else pixels
