"""Describes a difference that has no name. It gives figures, and claims nothing."""

import numpy as np

from qavren_jvm._model import Array
from qavren_jvm.parity.mistakes.exact import near
from qavren_jvm.parity.mistakes.pictures.layout import declared_order


def evidence(java: Array, python: Array) -> str:
    """Each side's range and, if the shapes agree, where they differ and how they correlate."""
    facts = []
    if java.shape != python.shape:
        facts.append(f"Java's shape is {java.shape} and Python's {python.shape}")
    if java.dtype != python.dtype:
        facts.append(f"Java's type is {java.dtype} and Python's {python.dtype}")
    are_comparable = java.shape == python.shape and java.size > 0
    if {java.dtype.kind, python.dtype.kind} & set("OUS"):
        return "; ".join([*facts, _places(java != python)] if are_comparable else facts)
    with np.errstate(all="ignore"):
        java, python = java.astype(np.float64), python.astype(np.float64)
        facts += [f"Java's values {_range(java)}", f"Python's {_range(python)}"]
        if are_comparable:
            facts += [_places(~near(java, python)), _correlations(java, python)]
    return "; ".join(filter(None, facts))


def _range(values: Array) -> str:
    finite = values[np.isfinite(values)]
    if not finite.size:
        return "include no finite number"
    others = values.size - finite.size
    span = f"run from {finite.min():.4g} to {finite.max():.4g} with mean {finite.mean():.4g}"
    return f"{span}, and {others:,} are NaN or infinite" if others else span


def _places(differs: Array) -> str:
    count = int(np.sum(differs))
    tally = f"{count:,} of {np.size(differs):,} elements differ"
    if count in (0, np.size(differs)):
        return tally
    if width := _border_width(differs):
        return f"{tally}, only at the borders, to a depth of {width}"
    spans = []
    for axis, size in enumerate(differs.shape):
        places = np.flatnonzero(np.moveaxis(differs, axis, 0).reshape(size, -1).any(axis=1))
        first, last = places[0], places[-1]
        spans.append(
            f"{first}" if first == last else f"{first}:{last + 1}" if len(places) < size else ":"
        )
    return tally if set(spans) == {":"} else f"{tally}, all within [{', '.join(spans)}]"


def _border_width(differs: Array) -> int:
    """How deep the differences reach, if they lie only along the edges of a picture. Else 0."""
    if differs.ndim != 4 or not (order := declared_order(differs.shape[1:])):
        return 0
    plane = differs.any(axis=(0, 1 + order.index("C")))
    rows, columns = np.nonzero(plane)
    height, width = plane.shape
    depth = 1 + np.minimum.reduce([rows, columns, height - 1 - rows, width - 1 - columns]).max()
    return int(depth) if depth <= min(plane.shape) // 8 and len(rows) >= min(plane.shape) else 0


def _correlations(java: Array, python: Array) -> str:
    order = declared_order(java.shape[1:]) if java.ndim == 4 else None
    if order is None:
        figure = _correlation(java, python)
        return f"their correlation is {figure}" if figure else ""
    ours, theirs = (np.moveaxis(each, 1 + order.index("C"), 0) for each in (java, python))
    figures = (_correlation(*pair) or "undefined" for pair in zip(ours, theirs, strict=True))
    return f"their correlation by channel is {', '.join(figures)}"


def _correlation(java: Array, python: Array) -> str | None:
    usable = np.isfinite(java) & np.isfinite(python)
    if usable.sum() < 3:  # any two points lie on a line
        return None
    figure = np.corrcoef(java[usable], python[usable])[0, 1]
    return f"{figure:.3f}" if np.isfinite(figure) else None
