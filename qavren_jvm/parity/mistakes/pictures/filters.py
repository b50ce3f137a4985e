"""The few operations on pixels that the rest is built from."""

import numpy as np

from qavren_jvm._model import Array


def rms(values: Array) -> float:
    return float(np.sqrt(np.mean(np.square(values))))


def standardised(values: Array) -> Array:
    centred: Array = values - values.mean()
    return centred / (rms(centred) or 1)


def correlation(first: Array, second: Array) -> float:
    return float(np.mean(standardised(first) * standardised(second)))


def channels(pixels: Array) -> Array:
    return np.moveaxis(pixels, -1, 0)


def brightness(pixels: Array) -> Array:
    """A grey picture that depends on neither the channels' order nor their normalisation."""
    return np.asarray(sum(map(standardised, channels(pixels))))


def detail(pixels: Array) -> Array:
    """How far each pixel stands out from its four neighbours."""
    around = pixels[:-2, 1:-1] + pixels[2:, 1:-1] + pixels[1:-1, :-2] + pixels[1:-1, 2:]
    return np.asarray(pixels[1:-1, 1:-1] - around / 4)


def step(pixels: Array) -> float:
    """How far neighbours are apart, along the axis where they are further."""
    return max(rms(np.diff(pixels, axis=axis)) for axis in (0, 1))


def roughness(pixels: Array) -> float:
    """The step between neighbours over the spread of all pixels: 1.4 for noise, less for photos."""
    spread = rms(pixels - pixels.mean(axis=(0, 1)))
    return distance / spread if (distance := step(pixels)) else np.inf


def gaussians(size: int, centres: Array, widths: Array | float) -> Array:
    """Weights that average `size` pixels around each centre. The whole axis runs from 0 to 1."""
    places = (np.arange(size, dtype=np.float32) + 0.5) / size
    widths = np.maximum(widths, 0.5 / size)[..., None]
    distances = ((places - centres[..., None]) / widths).astype(np.float32)
    weights = np.exp(-0.5 * np.minimum(distances**2, 50))  # tinier numbers are slow to multiply
    return np.asarray(weights / weights.sum(axis=-1, keepdims=True))
