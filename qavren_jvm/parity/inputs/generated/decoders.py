"""Recognises a decoder with a key-value cache, whose inputs must agree with each other."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from qavren_jvm._model import Array, ValueInfo

Place: TypeAlias = tuple[str, int]
"""An input and one of its axes."""
Shapes: TypeAlias = Mapping[str, tuple[int, ...]]

_IS_CACHE = re.compile(r"past|(key|value|k|v|kv)_cache", re.IGNORECASE).search
_IS_CROSS = re.compile("encoder|cross", re.IGNORECASE).search
_TOKENS = ("decoder_input_ids", "input_ids", "inputs_embeds", "tokens")
_ENCODED = ("encoder_hidden_states", "encoder_outputs", "encoder_attention_mask")


@dataclass(frozen=True)
class Decoder:
    step: Place
    """Counts the new tokens."""
    past: Place
    """Counts the tokens in the cache."""
    mask: str
    ties: Mapping[Place, tuple[Place, ...]]
    """Axes whose size is the sum of others, whatever the export has called them."""

    def values(self, shapes: Shapes) -> dict[str, Array]:
        """For the inputs that say where in the text this step is."""
        past, step = (shapes[name][axis] for name, axis in (self.past, self.step))
        mask = np.ones((shapes[self.step[0]][0], past + step), int)
        if past:
            mask[1:, : past // 4] = 0  # shorter prompts
        else:
            mask[1:, max(1, step * 3 // 4) :] = 0  # on the right, so each token has one to see
        values = {
            self.mask: mask,
            "position_ids": mask.cumsum(axis=1)[:, past:] - 1,
            "cache_position": np.arange(past, past + step),
            "past_sequence_length": np.array(past),
            "use_cache_branch": np.array(past > 0),
        }
        return {
            name: np.broadcast_to(value, shapes[name])
            for name, value in values.items()
            if name in shapes and shapes[name][len(shapes[name]) - value.ndim :] == value.shape
        }


def find_decoder(inputs: Mapping[str, ValueInfo]) -> Decoder | None:
    caches = [place for info in inputs.values() if (place := _cache_length(info))]
    own = [place for place in caches if not _IS_CROSS(place[0])]
    ranks = {name: len(info.shape) for name, info in inputs.items()}
    tokens = next((name for name in _TOKENS if ranks.get(name, 0) > 1), None)
    if not (own and tokens):
        return None
    step, past = (tokens, 1), own[0]
    # Where one graph holds the encoder too, the plain names are the encoder's.
    mask = "decoder_attention_mask" if tokens == "decoder_input_ids" else "attention_mask"
    encoded = [(name, 1) for name in _ENCODED if ranks.get(name, 0) > 1]
    encoded += [place for place in caches if place not in own]
    ties: dict[Place, tuple[Place, ...]] = dict.fromkeys(own[1:], (past,))
    ties |= dict.fromkeys(encoded[1:], tuple(encoded[:1]))
    ties["cache_position", 0] = ties["position_ids", ranks.get("position_ids", 0) - 1] = (step,)
    ties[mask, ranks.get(mask, 0) - 1] = (past, step)
    return Decoder(step, past, mask, ties)


def _cache_length(info: ValueInfo) -> Place | None:
    if len(info.shape) < 3 or not _IS_CACHE(info.name):
        return None
    free = [axis for axis, size in enumerate(info.shape) if axis and not isinstance(size, int)]
    named = [axis for axis in free if re.search("past|seq|len", str(info.shape[axis]))]
    return (info.name, (named or free)[-1]) if free else None
