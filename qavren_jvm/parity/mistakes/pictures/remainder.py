"""Names what still differs once layout, framing and colours are matched. Values are 0 to 255."""

import numpy as np

from qavren_jvm._model import Array
from qavren_jvm.parity.mistakes.kinds import DECODER, RESAMPLING
from qavren_jvm.parity.mistakes.mistake import Mistake
from qavren_jvm.parity.mistakes.pictures.aliasing import exceeds_aliasing
from qavren_jvm.parity.mistakes.pictures.alignment import COARSE, Alignment, fine_cells
from qavren_jvm.parity.mistakes.pictures.conventions import EXACT
from qavren_jvm.parity.mistakes.pictures.filters import (
    channels,
    correlation,
    detail,
    rms,
    standardised,
)

_ROUNDING = 0.55  # levels that truncating takes away, or that rounding adds to a pixel's detail
_LARGEST_GREY_CHANGE = 35
_LARGEST_BESIDE_A_CROP = 10  # with both left free, smooth regions match by chance
_TILES = 6


def shade_mistakes(
    java: Array, python: Array, alignment: Alignment, is_reframed: bool, has_gamma: bool
) -> list[Mistake] | None:
    """For differences that survive blurring, which no filter makes. None if they have no name."""
    broad = np.subtract(*alignment.views(java, python, COARSE))
    is_grey = all(np.ptp(each, axis=2).max() < 1 for each in (java, python))
    if is_grey and not is_reframed:
        if not _has_other_greys(java, python, alignment, has_gamma):
            return []
    else:
        # Aliasing leaks into broad areas, in proportion to what it does to small ones.
        small = detail(np.subtract(*alignment.views(java, python, fine_cells(java, python))))
        if rms(broad) < 1 + 3 * rms(small):
            return []
    is_widespread = np.mean(np.abs(broad) > 0.2 * rms(broad)) > 0.4
    largest = _LARGEST_BESIDE_A_CROP if is_reframed else _LARGEST_GREY_CHANGE
    if not (is_grey and is_widespread and rms(broad) < largest):
        return None
    found = (
        f"the same shapes have other shades of grey, by {rms(broad):.1f} levels of 255; with the "
        "colours gone, this cannot be told from another change of colour before the conversion"
    )
    hint = (
        "Weigh the colours alike. Pillow's convert('L') and drawImage onto TYPE_BYTE_GRAY both "
        "take 0.299 R + 0.587 G + 0.114 B."
    )
    return [Mistake("grey formula", found, hint)]


def pixel_mistakes(
    java: Array, python: Array, alignment: Alignment, is_reshaded: bool
) -> list[Mistake]:
    """For differences between single pixels, all over the picture.

    `is_reshaded` says that gamma or a grey formula already accounts for some.
    """
    difference = java - python
    if np.abs(difference).max() < EXACT:
        return []
    if is_reshaded:
        return [_resampling(java, python)] if _is_mostly_fine(java, python, alignment) else []
    if _follows_edges(difference, java + python) or not _is_like_decoding(difference):
        return [_resampling(java, python)]
    found = (
        f"pixels differ by up to {np.abs(difference).max():.2g} levels of 255, and neither picture "
        "is sharper; another JPEG decoder cannot be told from other rounding, or from a filter "
        "that is nearly the same"
    )
    hint = (
        "Give both sides the picture as a PNG. If the difference goes, it was the decoder, and if "
        "it stays, the arithmetic after it. Either can be accepted with a tolerance."
    )
    return [Mistake(DECODER, found, hint)]


def _has_other_greys(java: Array, python: Array, alignment: Alignment, has_gamma: bool) -> bool:
    """Formulas differ by little, so this allows only for what the pixels' differences can leak."""
    is_resampled = _is_mostly_fine(java, python, alignment)
    if is_resampled and not has_gamma:  # gamma's rounded curve does not average out either
        return exceeds_aliasing(java, python)
    leak = max(0.06, 10 / min(java.shape[:2])) * rms(java - python)
    margin = 0.25 if is_resampled or np.abs(java - python).max() < 3 else 0.02
    # Other shades mislead the alignment a little, so the pictures are also compared as they lie.
    views = (each.views(java, python, COARSE) for each in (alignment, Alignment()))
    broad = min((np.subtract(*pair) for pair in views), key=rms)
    return bool(rms(broad) > leak + _ROUNDING or broad.std() > leak + margin)


def is_patchy(java: Array, python: Array) -> bool:
    """Whether some parts differ and others agree exactly, as around a spot or inside a border.

    No filter, decoder or formula does that. Each tile is judged by itself, because a spot spoils
    the line that is fitted through the whole picture.
    """
    if np.abs(java - python).max() < EXACT:
        return False
    agreements = [
        all(
            np.abs(standardised(ours) - standardised(theirs)).max() * theirs.std() < EXACT
            for ours, theirs in zip(*map(channels, pair), strict=True)
        )
        for pair in zip(_tiles(java), _tiles(python), strict=True)
        if pair[1].std(axis=(0, 1)).max() > 2  # a flat tile agrees under any filter
    ]
    return sum(agreements) >= 0.25 * len(agreements)


def _tiles(pixels: Array) -> list[Array]:
    count = min(_TILES, min(pixels.shape[:2]) // 4)
    strips = np.array_split(pixels, count)
    return [tile for strip in strips for tile in np.array_split(strip, count, axis=1)]


def _follows_edges(difference: Array, pixels: Array) -> bool:
    """Whether one side is a blurred, sharpened or shifted copy of the other."""
    change, grey = difference.mean(axis=2)[1:-1, 1:-1], pixels.mean(axis=2)
    slopes = (slope[1:-1, 1:-1] for slope in np.gradient(grey))
    return max(abs(correlation(change, effect)) for effect in (detail(grey), *slopes)) > 0.3


def _is_like_decoding(difference: Array) -> bool:
    """Decoders agree on brightness to a level or so, and differ more in how they spread colour."""
    if difference.shape[2] != 3:
        return rms(difference) < 1 and np.abs(difference).max() < 4
    weights = np.array([0.299, 0.587, 0.114], np.float32)
    luma = min((difference @ weights, difference @ weights[::-1]), key=rms)
    return rms(luma) < 1 and np.quantile(np.abs(luma), 0.999) < 3


def _is_mostly_fine(java: Array, python: Array, alignment: Alignment) -> bool:
    """Other shades change small and large details in like proportion. Filters change the small."""
    ours, theirs = map(detail, alignment.views(java, python, fine_cells(java, python)))
    gain = rms(ours) / rms(theirs)
    large = rms(ours - gain * theirs) / rms(ours)
    ours, theirs = detail(java), detail(python)
    beyond_rounding = max(rms(ours - gain * theirs) ** 2 - _ROUNDING**2, 0) ** 0.5
    return bool(beyond_rounding > (0.1 + 1.5 * large) * min(rms(ours), gain * rms(theirs)))


def _resampling(java: Array, python: Array) -> Mistake:
    found = (
        f"the pictures agree but for fine detail, by {rms(java - python):.2g} levels of 255 "
        f"and at most {np.abs(java - python).max():.3g}"
    )
    ratio = rms(detail(java)) / rms(detail(python))
    if max(ratio, 1 / ratio) > 1.15:
        side = "Java" if ratio > 1 else "Python"
        found += f"; {side}'s is harsher, as with a sharper filter or no antialiasing"
    hidden = "another decoder" if java.shape[2] > 1 else "a slightly different grey formula"
    found += f"; added noise would look the same, and {hidden} would not show beside this"
    hint = (
        "Resample with the same filter, or accept the difference with a tolerance. Pillow "
        "antialiases when it shrinks, and Graphics2D and AffineTransformOp do not."
    )
    return Mistake(RESAMPLING, found, hint)
