"""Seeded inputs that real models accept, and edge cases made from them."""

import math
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from qavren_jvm._frozen import FrozenMap
from qavren_jvm._model import STRING, Array, ElementType, Signature, ValueInfo, ValueType, is_float
from qavren_jvm._options import Declared, Flag, option, parsing
from qavren_jvm.errors import InputError, OptionsError
from qavren_jvm.parity.inputs.case import Case, Origin
from qavren_jvm.parity.inputs.clues import Clues

MAX_ELEMENTS = 1 << 29
_SIZES = {"batch": (1, 2, 5), "channels": (3,), "pixels": (64, 224, 96), "length": (8, 17, 64)}
_WORDS = ["alpha", "Beta", "two words", "naïve", "中文", "42"]
_IS_MASK = re.compile("mask", re.IGNORECASE).search
_IS_LENGTH = re.compile(r"(^|_)len(gth)?s?($|_)", re.IGNORECASE).search
_IS_SETTING = re.compile("scale|speed|temperature|threshold", re.IGNORECASE).search


def _range(value: Any) -> tuple[float, float]:
    low, high = value
    if not -math.inf < low <= high < math.inf:
        raise ValueError(f"expected a low and a high number, got {value!r}")
    return low, high


def _sizes(text: str) -> list[int]:
    return list(map(int, text.split(",")))


def _ends(text: str) -> list[float]:
    return [int(end) if end.lstrip("-").isdecimal() else float(end) for end in text.split(":")]


@dataclass(frozen=True, kw_only=True, eq=False)
class Recipe(Declared):
    """Generated inputs."""

    seed: int = option(parsing.count, 0, flag=Flag("of the random values", "N"))
    dims: Any = option(
        parsing.by_name(parsing.many(parsing.count)),
        FrozenMap(),
        flag=Flag("sizes to try; INPUT:AXIS if unnamed", "NAME=N[,N...]", "--dim", _sizes),
    )
    ranges: Any = option(
        parsing.by_name(_range),
        FrozenMap(),
        flag=Flag("both included", "INPUT=LOW:HIGH", "--range", _ends),
    )
    edge_cases: bool = option(parsing.flag, True, flag=Flag("only ordinary cases"))


def generate(signature: Signature, clues: Clues, recipe: Recipe) -> Iterator[Case]:
    _check_names(signature, recipe)
    maker = _Maker(signature, clues, recipe)
    for index in range(max([3, *map(len, recipe.dims.values())])):
        feed, sizes = maker.feed(index)
        described = ", ".join(f"{name}={size}" for name, size in sizes.items())
        yield Case(f"case {index}" + (f" ({described})" if sizes else ""), feed, Origin.GENERATED)
    if recipe.edge_cases:
        yield from _edge_cases(maker.feed(1)[0], signature, recipe)


def _check_names(signature: Signature, recipe: Recipe) -> None:
    free = {
        name
        for info in signature.inputs.values()
        for axis, size in enumerate(info.shape)
        if not isinstance(size, int)
        for name in ([size] if size else []) + [f"{info.name}:{axis}"]
    }
    for what, given, known in (
        ("Sizes", recipe.dims, free),
        ("Ranges", recipe.ranges, signature.inputs),
    ):
        if unknown := given.keys() - set(known):
            raise OptionsError(
                f"{what} are given for {sorted(unknown)}; the model has {sorted(known)}."
            )


class _Maker:
    def __init__(self, signature: Signature, clues: Clues, recipe: Recipe) -> None:
        self._inputs, self._clues, self._recipe = signature.inputs, clues, recipe

    def feed(self, index: int) -> tuple[dict[str, Any], dict[str, int]]:
        self._random, self._index = np.random.default_rng([self._recipe.seed, index]), index
        self._sizes: dict[str, int] = {}
        shapes = {name: self._shape(info) for name, info in self._inputs.items()}
        self._length = next((shape[1] for shape in shapes.values() if len(shape) > 1), 1)
        feed = {
            name: self._value(name, info.value_type, shapes[name])
            for name, info in self._inputs.items()
        }
        return feed, self._sizes

    def _shape(self, info: ValueInfo) -> tuple[int, ...]:
        shape = tuple(
            size if isinstance(size, int) else self._free_size(info, axis, size)
            for axis, size in enumerate(info.shape)
        )
        if math.prod(shape) > MAX_ELEMENTS:
            raise InputError(
                f"Input {info.name!r} of shape {shape} is too large to generate.",
                hint="Choose sizes with --dim, or give --inputs.",
            )
        return shape

    def _free_size(self, info: ValueInfo, axis: int, name: str | None) -> int:
        place = f"{info.name}:{axis}"
        if chosen := self._recipe.dims.get(place) or self._recipe.dims.get(name):
            label = place if place in self._recipe.dims else str(name)
            return self._sizes.setdefault(label, chosen[self._index % len(chosen)])
        if name and "+" in name:  # as in "past_sequence_length + 1"
            terms = [term.strip() for term in name.split("+")]
            return sum(int(t) if t.isdecimal() else self._free_size(info, axis, t) for t in terms)
        role = "length" if axis else "batch"
        if axis and len(info.shape) == 4 and not re.search("seq|len", name or ""):
            is_channels = "channel" in (name or "") or (axis == 1 and info.shape[3] not in (1, 3))
            role = "channels" if is_channels else "pixels"
        return self._sizes.setdefault(name or role, _SIZES[role][self._index % len(_SIZES[role])])

    def _value(self, name: str, value_type: ValueType, shape: tuple[int, ...]) -> Any:
        if value_type.item:
            return [self._value(name, value_type.item, (2,)) for _ in range(self._index + 1)]
        if value_type.key:
            keys = self._tensor(name, value_type.key, (4,)).tolist()
            values = self._numbers("", value_type.element, (4,)).tolist()
            return dict(zip(keys, values, strict=True))
        return self._tensor(name, value_type.element, shape)

    def _tensor(self, name: str, element: ElementType, shape: tuple[int, ...]) -> Array:
        array = self._numbers(name, element, shape)
        for (owner, column), words in self._clues.vocabularies.items():
            suits = words and isinstance(words[0], str) == (element is STRING)
            if owner == name and suits and name not in self._recipe.ranges:
                part = array if column is None else array[..., column]
                part[...] = self._random.choice(np.array(words, element.dtype), part.shape)
        return array

    def _numbers(self, name: str, element: ElementType, shape: tuple[int, ...]) -> Array:
        random, dtype = self._random, element.dtype
        values: Any
        if element is STRING:
            values = random.choice(np.array(_WORDS, object), shape)
        elif name in self._recipe.ranges:
            values = self._within(name, dtype, shape)
        elif _IS_MASK(name):
            values = np.ones(shape)
            if len(shape) == 2:
                values[1:, max(1, shape[1] * 3 // 4) :] = 0  # as padding leaves it
        elif not is_float(dtype):
            values = self._integers(name, dtype, shape)
        elif _IS_SETTING(name) or not shape:
            values = random.uniform(0.5, 1, shape)
        else:
            values = random.random(shape) if len(shape) == 4 else random.standard_normal(shape)
        return np.array(values).astype(dtype)

    def _within(self, name: str, dtype: np.dtype[Any], shape: tuple[int, ...]) -> Any:
        low, high = self._recipe.ranges[name]
        if is_float(dtype):
            return self._random.uniform(low, high, shape)
        try:
            drawn = dtype if dtype.kind in "iub" else np.int8
            low, high = math.ceil(low), math.floor(high)
            return self._random.integers(low, high, shape, drawn, endpoint=True)
        except ValueError as problem:
            raise OptionsError(
                f"The range {low}:{high} does not suit {name!r}, of {dtype}."
            ) from problem

    def _integers(self, name: str, dtype: np.dtype[Any], shape: tuple[int, ...]) -> Any:
        if name in self._clues.index_limits:
            return self._random.integers(max(1, self._clues.index_limits[name]), size=shape)
        if _IS_LENGTH(name):
            return np.full(shape, self._length)
        if not shape:
            return 1
        return self._random.integers(256 if dtype == np.uint8 else 2, size=shape)


def _edge_cases(feed: dict[str, Any], signature: Signature, recipe: Recipe) -> Iterator[Case]:
    tensors = {name: value for name, value in feed.items() if isinstance(value, np.ndarray)}
    first_sizes = {name: next(iter(signature.inputs[name].shape), 1) for name in tensors}
    if batched := [name for name, size in first_sizes.items() if not isinstance(size, int)]:
        empty = {name: tensors[name][:0] for name in batched}
        yield Case("the edge case of an empty batch", feed | empty, Origin.EDGE)
    # Odd settings and lengths ask for endless work, which tells nothing about Java.
    data = {
        name: value
        for name, value in tensors.items()
        if value.ndim and value.size and name not in recipe.ranges
        if not (_IS_SETTING(name) or _IS_LENGTH(name))
    }
    specials: dict[str, Callable[[np.dtype[Any]], list[Any]]] = {
        "NaN and infinities": lambda dtype: [math.nan, math.inf, -math.inf] * is_float(dtype),
        "integer extremes": lambda dtype: (
            [np.iinfo(dtype).max, np.iinfo(dtype).min] if dtype.kind in "iu" else []
        ),
        "emoji": lambda dtype: ["😀", "a😀b"] * (dtype.kind == "O"),
    }
    for title, special in specials.items():
        changed = {
            name: _starting_with(values, array)
            for name, array in data.items()
            if (values := special(array.dtype))
        }
        if changed:
            yield Case(f"the edge case of {title}", feed | changed, Origin.EDGE)


def _starting_with(values: list[Any], array: Array) -> Array:
    changed = array.copy()
    changed.reshape(-1)[: len(values)] = values[: array.size]
    return changed
