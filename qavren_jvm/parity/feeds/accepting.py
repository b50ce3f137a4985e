"""What an input tolerance accepts.

Two resampling filters differ by most of the range in a few pixels, so the tolerance that accepts
them would also accept swapped channels. Pictures are therefore diagnosed whatever the tolerance.
"""

from collections.abc import Sequence

import numpy as np

from qavren_jvm._model import Array
from qavren_jvm.parity.feeds.differences import InputDifference, differing_inputs, input_differences
from qavren_jvm.parity.feeds.pairing import RowPair
from qavren_jvm.parity.metrics import Tolerances, tolerance_for
from qavren_jvm.parity.mistakes.kinds import GROSS, SLIGHT
from qavren_jvm.parity.mistakes.pictures.layout import picture_in

_SLIGHT_ERROR = 0.05  # of a picture's spread, as 127.5 for 128 makes


def unaccepted(pairs: Sequence[RowPair], tolerances: Tolerances) -> list[InputDifference]:
    beyond = {pair: differing_inputs(pair, tolerances) for pair in pairs}
    within = {pair: _far_pictures(pair, beyond[pair]) for pair in pairs}
    suspects = {pair: beyond[pair] + within[pair] for pair in pairs}
    found = list(input_differences({pair: names for pair, names in suspects.items() if names}))
    spoilt = {each.input for each in found if each.kind in GROSS}
    kept = []
    for each in found:
        if each.kind not in GROSS:
            each.pairs = [pair for pair in each.pairs if each.input not in within[pair]]
        # Beside a gross mistake, nothing shows whether a slight one is within the tolerance.
        is_untold = each.input in spoilt and tolerance_for(each.input, tolerances).is_stated
        if each.pairs and not (is_untold and each.kind in SLIGHT):
            kept.append(each)
    return kept


def _far_pictures(pair: RowPair, known: list[str]) -> list[str]:
    ours, theirs = pair.java.inputs, pair.python.inputs
    others = (name for name in ours if name in theirs and name not in known)
    return [name for name in others if _are_far_pictures(ours[name], theirs[name])]


def _are_far_pictures(java: Array, python: Array) -> bool:
    if java.shape != python.shape or java.ndim < 3 or object in (java.dtype, python.dtype):
        return False
    error = np.sqrt(np.square(java.astype(float) - python).mean()) if java.size else 0
    return bool(error and error > _SLIGHT_ERROR * python.std() and picture_in(python[0]))
