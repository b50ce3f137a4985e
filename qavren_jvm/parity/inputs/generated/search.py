"""Looks for sizes that a model takes, when it refuses the usual ones."""

import math
import time
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from itertools import chain, islice, zip_longest

from qavren_jvm._model import Feed
from qavren_jvm.errors import InputError
from qavren_jvm.parity.inputs.generated.generation import SAMPLE_RATES, Choice, Generator
from qavren_jvm.parity.inputs.generated.sizes import Role

MOST_TRIALS = 200
MOST_SECONDS = 60.0
_MOST_ELEMENTS = 1 << 23
"""In a trial's inputs. A guess should not be what exhausts the machine."""
_MOST_HINTS = 8
_WINDOWS = (576, 512, 288, 256, 1536, 480, 16_000)
"""Of audio. Silero VAD takes 512 or 256 samples, after 64 or 32 of context."""
_LENGTHS = (128, 512, 256, 1024, 3000, 16_000, 384, 77, 60, 32, 16, 4, 3, 2, 1)
_SIDES = (224, 256, 384, 512, 640, 32, 28, 128, 112, 299, 416, 518, 1024)


class Search:
    def __init__(self, generator: Generator, runs: Callable[[Feed], bool]) -> None:
        self._generator, self._runs = generator, runs
        self._deadline = time.monotonic() + MOST_SECONDS

    def choices(self) -> dict[int, Choice]:
        """By index, for each refused case that can be made to run."""
        indices = range(self._generator.count)
        usual = {index: self._runs(self._generator.case(index, Choice()).feed) for index in indices}
        if not (refused := [index for index, ran in usual.items() if not ran]):
            return {}
        proven = (self._sizes_of(index) for index, ran in usual.items() if ran)
        guesses = _in_turns(map(self._guesses, self._generator.axes))
        working = self._first(refused[0], islice(chain(proven, guesses), MOST_TRIALS))
        if working is None:
            return {}
        self._deadline = time.monotonic() + MOST_SECONDS
        found = {index: self._first(index, self._variants(working, index)) for index in refused}
        return {index: choice for index, choice in found.items() if choice}

    def _first(self, index: int, choices: Iterable[Choice]) -> Choice | None:
        tried: list[Choice] = []
        for choice in choices:
            if time.monotonic() > self._deadline:
                break
            if choice in tried or not self._is_modest(index, choice):
                continue
            if self._runs(self._generator.case(index, choice).feed):
                return choice
            tried.append(choice)
        return None

    def _is_modest(self, index: int, choice: Choice) -> bool:
        try:
            shapes = self._generator.axes_for(choice).layout(index, choice.sizes).shapes
        except InputError:
            return False
        return sum(map(math.prod, shapes.values())) <= _MOST_ELEMENTS

    def _sizes_of(self, index: int) -> Choice:
        return Choice(self._generator.axes_for(Choice()).layout(index, {}).sizes)

    def _guesses(self, rank: int) -> Iterator[Choice]:
        """The likeliest first. Each has one row, which is what most models allow."""
        batches, lengths, sides, channels = (
            self._open(Choice(rank=rank), role)
            for role in (Role.BATCH, Role.LENGTH, Role.PIXELS, Role.CHANNELS)
        )
        is_audio = self._generator.has_sample_rate
        hints = [size for size in dict.fromkeys(self._generator.clues.likely_sizes) if size > 1]
        likely_lengths = [*_WINDOWS * is_audio, *hints[:_MOST_HINTS], *_LENGTHS]
        likely_sides = [*_SIDES, *map(math.isqrt, hints[:_MOST_HINTS])]
        changes: list[dict[str, int]] = [{}]
        if sides:
            changes += [dict.fromkeys(sides, size) for size in likely_sides]
        if channels:
            changes += [change | dict.fromkeys(channels, 1) for change in changes]
        # With no other axis to change, what looked like the batch may be a length.
        if together := lengths or ([] if sides else batches):
            changes += [dict.fromkeys(together, size) for size in likely_lengths]
        if len(lengths) > 1:
            changes += [{name: size} for size in likely_lengths for name in lengths]
        for rate in SAMPLE_RATES if is_audio else SAMPLE_RATES[:1]:
            for change in changes:
                yield Choice(dict.fromkeys(batches, 1) | change, rank, rate)

    def _variants(self, working: Choice, index: int) -> Iterator[Choice]:
        """From the one that differs most from the other cases, to the one that is known to run."""
        batches, lengths = self._open(working, Role.BATCH), self._open(working, Role.LENGTH)
        own_batch = {name: size for name, size in working.sizes.items() if name not in batches}
        longer = {name: size * (index + 1) for name, size in own_batch.items() if name in lengths}
        if self._generator.has_sample_rate:
            longer = {}  # a window's length goes with the rate, even where others happen to run
        for sizes in (own_batch | longer, own_batch, dict.fromkeys(batches, 1), working.sizes):
            yield replace(working, sizes=sizes)

    def _open(self, choice: Choice, role: Role) -> list[str]:
        """The dimensions of this role for which the user gave no size."""
        dimensions, given = self._generator.axes_for(choice).dimensions, self._generator.recipe.dims
        return [name for name, of in dimensions.items() if of.role is role and name not in given]


def _in_turns(groups: Iterable[Iterator[Choice]]) -> Iterator[Choice]:
    return filter(None, chain.from_iterable(zip_longest(*groups)))
