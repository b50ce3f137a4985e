"""Tells other shades of grey from what another filter leaves. Values are 0 to 255."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from qavren_jvm._model import Array
from qavren_jvm.parity.mistakes.pictures.alignment import Alignment
from qavren_jvm.parity.mistakes.pictures.filters import rms, standardised

_CELLS = 5
_PIXELS_IN_A_CELL = 0.18  # the share of the picture that a cell's blur averages
_MOST_PIXELS = 512  # along each side
_TRUNCATION = 0.55  # levels
_CHANCE = 1.6  # standard errors


def exceeds_aliasing(java: Array, python: Array) -> bool:
    """For two grey pictures. Filters differ at random, and only where there is detail, so their
    difference averages out over an area. That of two formulas does not."""
    difference = (java - python)[..., 0]
    if abs(difference.mean()) > _TRUNCATION + 2 * rms(difference) / np.sqrt(difference.size):
        return True
    step = -(-max(difference.shape) // _MOST_PIXELS)
    shades, errors = (
        sliding_window_view(each, (3, 3))[::step, ::step]
        for each in ((java + python)[..., 0] / 2, difference)
    )
    weights = 1 / (1 + shades.var(axis=(2, 3)) + errors.var(axis=(2, 3)))
    rest = _without_tone_curve(errors[..., 1, 1], shades.mean(axis=(2, 3)), weights)
    sums, totals = Alignment().views((weights * rest)[..., None], weights[..., None], _CELLS)
    return rms(sums * np.sqrt(_PIXELS_IN_A_CELL * weights.size / totals)) > _CHANCE


def _without_tone_curve(errors: Array, shades: Array, weights: Array) -> Array:
    """Rounding, and a normalisation that was only fitted, depend on the shade alone."""
    powers, roots = np.vander(standardised(shades).ravel(), 3), np.sqrt(weights).ravel()
    curve = np.linalg.lstsq(powers * roots[:, None], errors.ravel() * roots, rcond=None)[0]
    return np.asarray(errors - (powers @ curve).reshape(errors.shape))
