"""Lays one picture over the other, where one may be a centre crop or be transposed."""

from dataclasses import dataclass, field, replace

import numpy as np

from qavren_jvm._model import Array
from qavren_jvm.parity.mistakes.pictures.filters import (
    brightness,
    channels,
    correlation,
    detail,
    gaussians,
    standardised,
)

COARSE = 14
"""Cells along each side of a view in which resampling filters hardly differ."""
_ZOOMS = np.linspace(-0.96, 0.96, 33)  # up to a crop of 2.6 to 1
_INSIDE = 0.86  # filters treat the borders differently, so views stay clear of them
_ROUGH_LIKENESS, _LIKENESS = 0.7, 0.8
_STEPS = 4


@dataclass(frozen=True, eq=False)
class Alignment:
    """Each array has one number for the height and one for the width."""

    is_transposed: bool = False
    zoom: Array = field(default_factory=lambda: np.zeros(2))
    """The logarithm of the share of Python's picture that Java's shows."""
    shift: Array = field(default_factory=lambda: np.zeros(2))
    """Of Java's centre, as a share of Python's picture."""

    def views(self, java: Array, python: Array, cells: int) -> tuple[Array, Array]:
        """What both pictures show, blurred and reduced. Java's must be upright already."""
        ours = _view(java, -self.zoom, np.zeros(2), cells)
        return ours, _view(python, self.zoom, self.shift, cells)


def align(java: Array, python: Array) -> Alignment | None:
    """None unless the two have their details in common, which different photographs do not."""
    ours, theirs = brightness(java), brightness(python)
    (score, zoom), is_transposed = max(
        [(_best_zoom(ours, theirs), False), (_best_zoom(ours.T, theirs), True)],
        key=lambda each: each[0][0] - 1e-3 * each[1],  # a symmetric picture is not transposed
    )
    if score < _ROUGH_LIKENESS:
        return None
    pair = (ours.T if is_transposed else ours)[..., None], theirs[..., None]
    alignment, fine = Alignment(is_transposed, zoom), fine_cells(java, python)
    for cells in [COARSE] * _STEPS + [fine] * _STEPS:
        alignment = _improved(alignment, *pair, cells)
    likeness = correlation(*map(detail, alignment.views(*pair, fine)))
    return alignment if likeness > _LIKENESS else None


def fine_cells(java: Array, python: Array) -> int:
    """Cells along each side of a view that shows details, but not those of single pixels."""
    return int(np.clip(min(*java.shape[:2], *python.shape[:2]) // 4, COARSE, 40))


def _places(cells: int) -> Array:
    return (np.arange(cells) + 0.5) / cells - 0.5


def _extent(zoom: Array) -> Array:
    return np.asarray(_INSIDE * np.exp(np.minimum(zoom, 0)))


def _weights(size: int, zoom: Array, shift: float, cells: int) -> Array:
    extent = _extent(zoom)[..., None]
    return gaussians(size, 0.5 + shift + extent * _places(cells), 0.7 * extent / cells)


def _view(pixels: Array, zoom: Array, shift: Array, cells: int) -> Array:
    rows, columns = (_weights(pixels.shape[i], zoom[i], shift[i], cells) for i in (0, 1))
    return np.stack([rows @ plane @ columns.T for plane in channels(pixels)], axis=-1)


def _best_zoom(java: Array, python: Array) -> tuple[float, Array]:
    """Tries each zoom of the height with each of the width, and correlates their slopes."""
    slopes = []
    for grey, zooms in ((java, -_ZOOMS), (python, _ZOOMS)):
        rows, columns = (_weights(size, zooms, 0, COARSE) for size in grey.shape)
        views = np.tensordot(rows @ grey, columns, (2, 2))  # zoom, row, zoom, column
        both = np.diff(views, axis=1)[..., 1:], np.diff(views, axis=3)[:, 1:]
        slopes.append(np.concatenate(both, axis=1))
    ours, theirs = slopes

    def dot(first: Array, second: Array) -> Array:
        return np.asarray(np.einsum("aibj,aibj->ab", first, second))

    scores = np.nan_to_num(dot(ours, theirs) / np.sqrt(dot(ours, ours) * dot(theirs, theirs)))
    best = np.unravel_index(scores.argmax(), scores.shape)
    return float(scores[best]), _ZOOMS[list(best)]


def _improved(alignment: Alignment, java: Array, python: Array, cells: int) -> Alignment:
    """One step of Lucas and Kanade's method: the small move that best explains the difference."""
    ours, theirs = (standardised(each[..., 0]) for each in alignment.views(java, python, cells))
    down, across = np.gradient(cells * (ours + theirs) / 2)
    places = _places(cells)
    effects = [down * places[:, None], across * places, down, across, ours + theirs]
    matrix = np.stack([detail(effect).ravel() for effect in effects], axis=1)
    move = np.linalg.lstsq(matrix, detail(ours - theirs).ravel(), rcond=1e-3)[0].clip(-0.05, 0.05)
    shift = alignment.shift + move[2:4] * _extent(alignment.zoom)
    return replace(alignment, zoom=alignment.zoom + move[:2], shift=shift)
