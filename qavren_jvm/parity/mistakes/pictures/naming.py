"""Undoes one mistake after another, and names them if nothing unexplained is left."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import islice, permutations, product

import numpy as np

from qavren_jvm._model import Array
from qavren_jvm.parity.mistakes.kinds import FACTOR, MEAN_AND_SCALE, sign_wrap
from qavren_jvm.parity.mistakes.mistake import Mistake
from qavren_jvm.parity.mistakes.pictures import colours, framing
from qavren_jvm.parity.mistakes.pictures.alignment import align
from qavren_jvm.parity.mistakes.pictures.bars import without_bars
from qavren_jvm.parity.mistakes.pictures.conventions import EXACT, convention_of, mended
from qavren_jvm.parity.mistakes.pictures.filters import channels, standardised
from qavren_jvm.parity.mistakes.pictures.layout import (
    Picture,
    layout_mistakes,
    picture_in,
    readings,
)
from qavren_jvm.parity.mistakes.pictures.remainder import is_patchy, pixel_mistakes, shade_mistakes

_ROWS_EXAMINED = 4
_SAMPLE = 24  # pixels along each side


def differing_rows(java: Array, python: Array) -> Iterator[tuple[Array, Array]]:
    if min(java.ndim, python.ndim) >= 3:
        yield from (pair for pair in zip(java, python, strict=False) if not np.array_equal(*pair))


def picture_mistakes(java: Array, python: Array) -> list[Mistake]:
    """Those of the first rows that differ. A grey row shows no swap, so each may add some."""
    found: dict[str, Mistake] = {}
    for ours, theirs in islice(differing_rows(java, python), _ROWS_EXAMINED):
        if not (mistakes := _exactly(ours, theirs) or _nearly(ours, theirs)):
            return []
        found = {mistake.kind: mistake for mistake in mistakes} | found
    return list(found.values())


def with_conventions(mistake: Mistake, java: Array, python: Array) -> Mistake:
    """Adds to a mistake of normalisation what each side used, if the tensors are pictures."""
    if mistake.kind not in (FACTOR, MEAN_AND_SCALE):
        return mistake
    firsts = (readings(row) for row in next(differing_rows(java, python), ()))
    used = [convention_of(each[0].pixels) for each in firsts if each]
    return colours.naming_conventions(mistake, *used) if len(used) == 2 else mistake


def _exactly(java: Array, python: Array) -> list[Mistake]:
    """Mistakes that lose nothing. They are proven pixel by pixel, so even noise shows them."""
    ours, theirs = readings(java), readings(python)
    if not ours or not theirs:
        return []
    pairs = [(each, theirs[0]) for each in ours] + [(ours[0], each) for each in theirs[1:]]
    for first, second in pairs + [(first.transposed(), second) for first, second in pairs]:
        if first.pixels.shape != second.pixels.shape:
            continue
        for (left, wraps), (right, others) in product(
            _as_signed_or_not("Java", first), _as_signed_or_not("Python", second)
        ):
            if match := _exact_colours(left, right):
                return [*layout_mistakes(first, second), *wraps, *others, *match.mistakes()]
    return []


def _as_signed_or_not(side: str, picture: Picture) -> list[tuple[Array, list[Mistake]]]:
    whole = picture.unwrapped
    return [(picture.pixels, [])] + ([] if whole is None else [(whole, [sign_wrap(side)])])


def _exact_colours(java: Array, python: Array) -> colours.Colours | None:
    step = max(1, min(java.shape[:2]) // _SAMPLE)
    ours, theirs = (
        np.stack([standardised(plane) for plane in channels(each[::step, ::step])])
        for each in (java, python)
    )
    for order in map(list, permutations(range(len(ours)))):
        if np.abs(ours - theirs[order]).max() > 0.01 or len(np.unique(theirs[0])) < 6:
            continue
        known = convention_of(java), convention_of(python)
        options = [colours.fitted(java, python, order, *known, EXACT)]
        if known[0] and known[1]:
            options.insert(0, colours.Colours(known[0], known[1], order))
        for match in options:
            if np.abs(np.subtract(*match.levels(java, python))).max() < EXACT:
                return match
    return None


def _nearly(java_row: Array, python_row: Array) -> list[Mistake]:
    """Mistakes that lose something. They need a photograph, whose details can be lined up."""
    java, python = picture_in(java_row), picture_in(python_row)
    if not java or not python or java.pixels.shape[2] != python.pixels.shape[2]:
        return []
    if not (java.is_photographic or python.is_photographic):
        return []
    (java, our_wrap), (python, their_wrap) = _mended("Java", java), _mended("Python", python)
    theirs, their_bars = without_bars(python.pixels)
    alignment = align(without_bars(java.pixels)[0], theirs)
    if not alignment or not framing.is_centred(alignment, theirs):
        return []
    java = java.transposed() if alignment.is_transposed else java
    ours, our_bars = without_bars(java.pixels)
    frames = framing.framing_mistakes(alignment, java, python, our_bars, their_bars)
    for match in colours.candidates(ours, theirs, alignment):
        levels = match.levels(ours, theirs)
        if not frames and is_patchy(*levels):
            return []
        shades = shade_mistakes(*levels, alignment, bool(frames), bool(match.brighter))
        if shades is None or (shades and not match.are_known):  # a fitted line proves no formula
            continue
        is_reshaded = bool(shades or match.brighter)
        fine = [] if frames else pixel_mistakes(*levels, alignment, is_reshaded)
        found = [*layout_mistakes(java, python), *our_wrap, *their_wrap, *match.mistakes(), *frames]
        if our_bars and their_bars:
            pads = match.java.to_bytes(our_bars.colour), match.python.to_bytes(their_bars.colour)
            found += framing.pad_colour_mistakes(*pads, match.order)
        return [*found, *shades, *fine]
    return []


def _mended(side: str, picture: Picture) -> tuple[Picture, list[Mistake]]:
    pixels = mended(picture.pixels)
    return replace(picture, pixels=pixels), [] if pixels is picture.pixels else [sign_wrap(side)]
