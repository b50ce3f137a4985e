"""Matches the values of two aligned pictures: their channels, normalisation and gamma."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import permutations

import numpy as np

from qavren_jvm._model import Array
from qavren_jvm.parity.mistakes.kinds import mean_and_scale, other_factor, swapped_channels
from qavren_jvm.parity.mistakes.mistake import Mistake
from qavren_jvm.parity.mistakes.pictures.alignment import COARSE, Alignment
from qavren_jvm.parity.mistakes.pictures.conventions import (
    EXACT,
    KNOWN,
    Convention,
    convention_of,
    full_range,
)
from qavren_jvm.parity.mistakes.pictures.filters import rms

_FIT_SLACK = 2.5  # levels by which a line fitted through resampled pictures may be off


@dataclass(frozen=True, eq=False)
class Colours:
    """How each side's values come from the same bytes."""

    java: Convention
    python: Convention
    order: list[int]
    """For each of Java's channels, Python's that it holds."""
    brighter: str | None = None
    """The side that has sRGB's gamma curve applied once more than the other."""
    slack: float = EXACT
    """Levels within which two conventions are the same one."""

    @property
    def are_known(self) -> bool:
        return bool(self.java.name and self.python.name)

    def levels(self, java: Array, python: Array) -> tuple[Array, Array]:
        """Both pictures from 0 to 255, with these mistakes undone."""
        ours, theirs = self.java.to_bytes(java), self.python.to_bytes(python)[..., self.order]
        return (
            _linear(ours) if self.brighter == "Java" else ours,
            _linear(theirs) if self.brighter == "Python" else theirs,
        )

    def mistakes(self) -> list[Mistake]:
        found = []
        if self.order != sorted(self.order):
            found.append(swapped_channels(f"Java's channels are Python's {self.order}"))
        if not self._normalise_alike():
            found.append(self._normalisation())
        if self.brighter:
            hint = (
                "Java takes TYPE_BYTE_GRAY for linear light, so getRGB brightens it and setRGB "
                "darkens it. Fill it with drawImage and read getRaster(), as Pillow's L is read."
            )
            detail = (
                f"{self.brighter}'s picture is brighter by sRGB's curve, which takes 128 to 188"
            )
            found.append(Mistake("gamma", detail, hint))
        return found

    def _normalise_alike(self) -> bool:
        """The constants may have stayed in their places, or moved with the swapped channels."""
        probes = np.outer([64, 192], np.ones(len(self.order)))
        theirs = self.python.from_bytes(probes)
        errors = (self.java.to_bytes(each) - probes for each in (theirs, theirs[:, self.order]))
        if any(np.abs(error).max() < self.slack for error in errors):
            return True
        if self.are_known:
            return False
        # Unknown constants that stayed in place cancel out when the swap is made twice over.
        slope, offset = self._line(self.order)
        values = theirs
        for _ in range(2 if [self.order[i] for i in self.order] == sorted(self.order) else 3):
            values = values[:, self.order] * slope + offset
        return bool(np.abs(self.python.to_bytes(values) - probes).max() < 2 * self.slack)

    def _line(self, order: list[int]) -> tuple[Array, Array]:
        """Slope and offset that take each of Python's channels, in this order, to Java's."""
        zero, one = self.python.to_bytes(np.outer([0, 1], np.ones(len(order))))[:, order]
        return (one - zero) / self.java.std, (zero - self.java.mean) / self.java.std

    def _normalisation(self) -> Mistake:
        slope, offset = self._line(sorted(self.order) if self.are_known else self.order)
        factor = float(np.median(slope))
        probes = self.python.from_bytes(np.outer([64, 192], np.ones(len(slope))))
        error = (probes * (slope - factor) + offset) * self.java.std
        if np.abs(error).max() < self.slack:
            mistake = other_factor(float(f"{factor:.5g}"))
        else:
            is_estimate = self.slack == _FIT_SLACK
            mistake = mean_and_scale(slope, offset, ", roughly" if is_estimate else "")
        return naming_conventions(mistake, self.java, self.python)


def naming_conventions(
    mistake: Mistake, java: Convention | None, python: Convention | None
) -> Mistake:
    sides = ("Java", java), ("Python", python)
    uses = " and ".join(f"{side} uses {each.name}" for side, each in sides if each and each.name)
    return Mistake(mistake.kind, f"{mistake.detail}; {uses}", mistake.hint) if uses else mistake


def candidates(java: Array, python: Array, alignment: Alignment) -> Iterator[Colours]:
    """The best match under known conventions, and then the best under any."""
    ours, theirs = convention_of(java), convention_of(python)
    orders = [list(order) for order in permutations(range(java.shape[2]))]
    views = alignment.views(java, python, COARSE)

    def error(colours: Colours) -> float:
        return rms(np.subtract(*colours.levels(*views)))

    def simplest(options: list[Colours]) -> Colours:
        """The first, unless another is clearly better."""
        best = min(options, key=error)
        return best if error(best) < 0.6 * error(options[0]) - 0.2 else options[0]

    if known := ours or theirs:  # a side that resizes floats shows none, and may share the other's
        pairs = [(ours, theirs)] if ours and theirs else _with_any(ours, theirs, known, java)
        sides = None, "Java", "Python"
        plain = [Colours(*pair, order) for pair in pairs for order in orders]
        curved = [Colours(*pairs[0], order, side) for side in sides[1:] for order in orders]
        yield simplest([simplest(plain), simplest(curved)])
    yield simplest([fitted(*views, order, ours, theirs, _FIT_SLACK) for order in orders])


def _with_any(
    ours: Convention | None, theirs: Convention | None, known: Convention, pixels: Array
) -> list[tuple[Convention, Convention]]:
    others = [known, *(each for each in KNOWN if len(each.mean) in (1, pixels.shape[2]))]
    return [(ours or other, theirs or other) for other in others]


def fitted(
    java: Array,
    python: Array,
    order: list[int],
    ours: Convention | None,
    theirs: Convention | None,
    slack: float,
) -> Colours:
    """Keeps one side's convention, and gives the other the one that makes the bytes agree."""
    if ours and not theirs:
        levels = ours.to_bytes(java)[..., np.argsort(order)]
        return Colours(ours, _convention_for(python, levels), order, slack=slack)
    theirs = theirs or full_range(python)
    levels = theirs.to_bytes(python)[..., order]
    return Colours(_convention_for(java, levels), theirs, order, slack=slack)


def _convention_for(pixels: Array, levels: Array) -> Convention:
    values, levels = (each.reshape(-1, each.shape[-1]).astype(float) for each in (pixels, levels))
    varies = levels.std(axis=0) > 1e-2
    std = levels.std(axis=0) / values.std(axis=0)
    std = np.where(varies & np.isfinite(std), std, np.median(std[varies]))  # as for plain alpha
    return Convention("", levels.mean(axis=0) - std * values.mean(axis=0), std)


def _linear(levels: Array) -> Array:
    """Undoes sRGB's curve."""
    share = np.maximum(levels, 0) / 255
    return 255 * np.where(share < 0.04045, share / 12.92, ((share + 0.055) / 1.055) ** 2.4)
