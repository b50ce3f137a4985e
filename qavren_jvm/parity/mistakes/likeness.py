"""A fingerprint by which to find the same photograph on the other side, whatever went wrong."""

import numpy as np

from qavren_jvm._model import Array
from qavren_jvm.parity.mistakes.pictures.bars import without_bars
from qavren_jvm.parity.mistakes.pictures.conventions import mended
from qavren_jvm.parity.mistakes.pictures.filters import brightness, gaussians, standardised
from qavren_jvm.parity.mistakes.pictures.layout import picture_in

# A centre crop moves a point in proportion to its distance from the centre. So the cells grow
# with that distance, and each keeps most of its content.
_DISTANCES = np.array([-0.3, -0.16, -0.08, -0.035, -0.01, 0.01, 0.035, 0.08, 0.16, 0.3])
_WIDTHS = 0.01 + 0.4 * np.abs(_DISTANCES)


def fingerprint(row: Array) -> Array | None:
    """A unit vector of 100 numbers, to compare by dot product. None if the row is no picture."""
    picture = picture_in(row)
    if picture is None or not (row.ndim > 2 or picture.is_photographic):
        return None
    grey = brightness(mended(without_bars(picture.pixels)[0]))
    rows, columns = (gaussians(size, 0.5 + _DISTANCES, _WIDTHS) for size in grey.shape)
    cells = standardised(rows @ grey @ columns.T)
    # Neither half changes when width and height are exchanged.
    common = (cells + cells.T)[np.triu_indices(len(cells))]
    opposed = np.abs(cells - cells.T)[np.triu_indices(len(cells), 1)]
    vector = np.concatenate([common - common.mean(), opposed - opposed.mean()])
    length = np.linalg.norm(vector)
    return (vector / length).astype(np.float32) if length else None
