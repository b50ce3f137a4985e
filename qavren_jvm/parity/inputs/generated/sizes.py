"""Names the free axes of a model's inputs, and gives each a size for each case."""

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from enum import StrEnum, auto

from qavren_jvm._model import ValueInfo
from qavren_jvm.errors import InputError
from qavren_jvm.parity.inputs.generated.clues import Clues
from qavren_jvm.parity.inputs.generated.decoders import Place, find_decoder

MAX_ELEMENTS = 1 << 29
_IS_STATE = re.compile(r"state($|[^s])|^(h|c|hidden|cell)_?(0|n|in)?$", re.IGNORECASE).search


class Role(StrEnum):
    """What an axis counts. An axis with no name goes by its role."""

    BATCH = auto()
    LENGTH = auto()
    CHANNELS = auto()
    PIXELS = auto()
    FEATURES = auto()
    TOKENS = auto()
    PAST = auto()


_SIZES = {
    Role.BATCH: (1, 2, 5),
    Role.LENGTH: (8, 17, 64),
    Role.CHANNELS: (3,),
    Role.PIXELS: (64, 224, 96),
    Role.TOKENS: (8, 5, 17),
    Role.PAST: (8, 17, 64),
}
_TABLE_ROWS = (1, 32, 2000)
"""A row reaches one leaf of each tree, and costs next to nothing."""


@dataclass(frozen=True)
class Dimension:
    role: Role
    usual: tuple[int, ...]


@dataclass(frozen=True)
class Layout:
    """The shapes of one case."""

    shapes: dict[str, tuple[int, ...]]
    sizes: dict[str, int]
    """By the names of the dimensions."""


class Axes:
    def __init__(
        self, inputs: Mapping[str, ValueInfo], clues: Clues, given: Mapping[str, Sequence[int]]
    ) -> None:
        self._inputs, self._clues, self._given = inputs, clues, given
        self.decoder = find_decoder(inputs)
        self._ties = self.decoder.ties if self.decoder else {}
        self._is_table = clues.is_tabular and all(len(each.shape) < 3 for each in inputs.values())
        self._free = [
            (name, axis)
            for name, info in inputs.items()
            for axis, size in enumerate(info.shape)
            if not isinstance(size, int)
        ]
        self.dimensions: dict[str, Dimension] = {}
        """By the names that case names print and `--dim` takes."""
        self._terms = {place: self._name(place) for place in self._free if place not in self._ties}

    @property
    def names(self) -> set[str]:
        """All that a size may be given for."""
        return {*self.dimensions, *map(_spelled, self._free)}

    @property
    def batch_axes(self) -> list[Place]:
        batches = [[name] for name, each in self.dimensions.items() if each.role is Role.BATCH]
        return [place for place, terms in self._terms.items() if terms in batches]

    def layout(self, index: int, found: Mapping[str, int]) -> Layout:
        """Sizes that the user gave come first, then those that were found, then the usual ones."""
        given = {name: _in_turn(sizes, index) for name, sizes in self._given.items()}
        usual = {name: _in_turn(each.usual, index) for name, each in self.dimensions.items()}
        chosen = usual | self._decoder_step(index, given) | dict(found) | given
        used: dict[str, int] = {}

        def size_of(place: Place) -> int:
            if isinstance(declared := self._inputs[place[0]].shape[place[1]], int):
                return declared
            if (spelled := _spelled(place)) in given:
                return used.setdefault(spelled, given[spelled])
            if place in self._ties:
                return sum(map(size_of, self._ties[place]))
            return sum(
                term if isinstance(term, int) else used.setdefault(term, chosen[term])
                for term in self._terms[place]
            )

        shapes = {
            name: _checked(name, tuple(size_of((name, axis)) for axis in range(len(info.shape))))
            for name, info in self._inputs.items()
        }
        return Layout(shapes, used)

    def _decoder_step(self, index: int, given: Mapping[str, int]) -> dict[str, int]:
        """A first step has no past, and a later one has one token. The cases take turns."""
        if not self.decoder:
            return {}
        past, step = (self._settled(at, given) for at in (self.decoder.past, self.decoder.step))
        is_first = index % 2 == 0 if step is None else step > 1
        if past is not None:
            is_first = past == 0
        place, size = (self.decoder.past, 0) if is_first else (self.decoder.step, 1)
        return {term: size for term in self._terms.get(place, []) if isinstance(term, str)}

    def _settled(self, place: Place, given: Mapping[str, int]) -> int | None:
        """The size that the model or the user has fixed."""
        if isinstance(declared := self._inputs[place[0]].shape[place[1]], int):
            return declared
        return given.get(_spelled(place), given.get(str(self._terms[place][0])))

    def _name(self, place: Place) -> list[str | int]:
        """The dimensions and numbers that an axis is the sum of, as in `past + 1`."""
        info, axis = self._inputs[place[0]], place[1]
        required = self._clues.sizes.get(place)
        if axis == len(info.shape) - 1:
            required = self._clues.sizes.get((info.name, -1), required)
        role = Role.FEATURES if required else self._role(info, axis)
        usual = (required,) if required else _SIZES[role]
        if role is Role.BATCH and self._is_table:
            usual = _TABLE_ROWS
        # Two inputs seldom have the same number of features, so those share no name.
        name = str(info.shape[axis] or (_spelled(place) if required else role))
        terms = [term.strip() for term in name.split("+")]
        for term in terms:
            is_telling = role in (Role.FEATURES, Role.TOKENS, Role.PAST) and len(terms) == 1
            if not term.isdecimal() and (is_telling or term not in self.dimensions):
                self.dimensions[term] = Dimension(role, usual)
        return [int(term) if term.isdecimal() else term for term in terms]

    def _role(self, info: ValueInfo, axis: int) -> Role:
        shape, name = info.shape, str(info.shape[axis] or "").lower()
        if self.decoder and (info.name, axis) in (self.decoder.step, self.decoder.past):
            return Role.TOKENS if (info.name, axis) == self.decoder.step else Role.PAST
        # A recurrent layer's state is [layers, batch, width].
        is_state = len(shape) == 3 and isinstance(shape[0], int) and _IS_STATE(info.name)
        if axis == 0 or "batch" in name or (axis == 1 and is_state):
            return Role.BATCH
        if len(shape) != 4 or re.search("seq|len", name):
            return Role.LENGTH
        is_channels = "channel" in name or (axis == 1 and shape[3] not in (1, 3))
        return Role.CHANNELS if is_channels else Role.PIXELS


def _spelled(place: Place) -> str:
    return f"{place[0]}:{place[1]}"


def _in_turn(sizes: Sequence[int], index: int) -> int:
    return sizes[index % len(sizes)]


def _checked(name: str, shape: tuple[int, ...]) -> tuple[int, ...]:
    if math.prod(shape) > MAX_ELEMENTS:
        raise InputError(
            f"Input {name!r} of shape {shape} is too large to generate.",
            hint="Choose sizes with --dim, or give --inputs.",
        )
    return shape
