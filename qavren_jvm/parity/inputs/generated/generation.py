"""Seeded inputs that real models accept."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from qavren_jvm._frozen import FrozenMap
from qavren_jvm._model import Signature
from qavren_jvm._options import Declared, Flag, option, parsing
from qavren_jvm.errors import OptionsError
from qavren_jvm.parity.inputs.case import Case, Origin
from qavren_jvm.parity.inputs.generated import edge_cases
from qavren_jvm.parity.inputs.generated.clues import Clues
from qavren_jvm.parity.inputs.generated.drawing import Drawer, is_sample_rate
from qavren_jvm.parity.inputs.generated.sizes import Axes

SAMPLE_RATES = (16_000, 8_000, 48_000, 44_100)
_RANKS = (0, 2, 1, 3, 4)
"""For inputs that declare none."""
_EDGE_SOURCE = 1
"""The case that edge cases are made from: small, but with more than one row."""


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
        flag=Flag(
            "sizes to try, by a name in the report or INPUT:AXIS", "NAME=N[,N...]", "--dim", _sizes
        ),
    )
    ranges: Any = option(
        parsing.by_name(_range),
        FrozenMap(),
        flag=Flag("both included", "INPUT=LOW:HIGH", "--range", _ends),
    )
    edge_cases: bool = option(parsing.flag, True, flag=Flag("only ordinary cases"))


@dataclass(frozen=True)
class Choice:
    """What one case takes in place of the usual."""

    sizes: Mapping[str, int] = FrozenMap()
    rank: int | None = None
    sample_rate: int = SAMPLE_RATES[0]


class Generator:
    """The same index and choice always give the same case."""

    def __init__(self, signature: Signature, clues: Clues, recipe: Recipe) -> None:
        self._inputs, self.clues, self.recipe = signature.inputs, clues, recipe
        self.count = max([3, *map(len, recipe.dims.values())])
        self.has_sample_rate = any(map(is_sample_rate, self._inputs.keys() - recipe.ranges.keys()))
        self._unranked = {name for name in clues.unranked if self._is_shapeless(name)}
        every = {rank: self._axes_at(rank) for rank in (_RANKS if self._unranked else [0])}
        self.axes = {rank: each for rank, each in every.items() if each.names >= set(recipe.dims)}
        """By the rank of the inputs that declare none, the usual one first."""
        if not self.axes:
            raise _unknown("Sizes", recipe.dims, every[max(every)].names)
        if recipe.ranges.keys() - self._inputs.keys():
            raise _unknown("Ranges", recipe.ranges, set(self._inputs))

    def cases(self, choices: Mapping[int, Choice]) -> Iterator[Case]:
        for index in range(self.count):
            yield self.case(index, choices.get(index, Choice()))
        if self.recipe.edge_cases:
            choice = choices.get(_EDGE_SOURCE, Choice())
            feed = dict(self.case(_EDGE_SOURCE, choice).feed)
            yield from edge_cases.empty_batch(feed, self.axes_for(choice).batch_axes)
            yield from edge_cases.extremes(feed, self.recipe.ranges)
            yield from edge_cases.emoji(feed, self.clues.closed)

    def case(self, index: int, choice: Choice) -> Case:
        axes, ranges = self.axes_for(choice), self.recipe.ranges
        layout = axes.layout(index, choice.sizes)
        drawer = Drawer(
            np.random.default_rng([self.recipe.seed, index]),
            self.clues,
            ranges,
            items=index + 1,
            length=next((shape[1] for shape in layout.shapes.values() if len(shape) > 1), 1),
            sample_rate=choice.sample_rate,
        )
        settled = axes.decoder.values(layout.shapes) if axes.decoder else {}
        feed = {
            name: settled[name].astype(info.dtype)
            if name in settled and name not in ranges
            else drawer.value(name, info.value_type, layout.shapes[name])
            for name, info in self._inputs.items()
        }
        described = ", ".join(f"{name}={size}" for name, size in layout.sizes.items())
        return Case(f"case {index}" + (f" ({described})" * bool(described)), feed, Origin.GENERATED)

    def axes_for(self, choice: Choice) -> Axes:
        return self.axes[next(iter(self.axes)) if choice.rank is None else choice.rank]

    def _is_shapeless(self, name: str) -> bool:
        return name in self._inputs and not self._inputs[name].shape

    def _axes_at(self, rank: int) -> Axes:
        ranked = {
            name: replace(self._inputs[name], shape=(None,) * rank) for name in self._unranked
        }
        return Axes({**self._inputs, **ranked}, self.clues, self.recipe.dims)


def _unknown(what: str, given: Mapping[str, Any], known: set[str]) -> OptionsError:
    unknown = sorted(given.keys() - known)
    return OptionsError(f"{what} are given for {unknown}; the model has {sorted(known)}.")
