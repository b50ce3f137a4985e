"""Reads the splits of a tree ensemble, in the old operators and in that of ai.onnx.ml 5."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from qavren_jvm._model.protos import to_array

_MODES = ("LEQ", "LT", "GTE", "GT", "EQ", "NEQ", "MEMBER")
"""By the numbers that `TreeEnsemble` has for them."""


@dataclass
class Splits:
    """What the trees compare one feature with."""

    thresholds: set[float] = field(default_factory=set)
    categories: set[float] = field(default_factory=set)


def splits_by_feature(attributes: Mapping[str, Any]) -> dict[int, Splits]:
    features = attributes["nodes_featureids"].ints
    values = _numbers(attributes, "nodes_values", "nodes_values_as_tensor", "nodes_splits")
    members = iter(_numbers(attributes, "membership_values"))
    splits: defaultdict[int, Splits] = defaultdict(Splits)
    for feature, mode, value in zip(features, _modes(attributes), values, strict=False):
        if mode == "MEMBER":
            for member in members:
                if member != member:  # a NaN ends each node's set
                    break
                splits[feature].categories.add(member)
        elif mode in ("EQ", "NEQ"):
            splits[feature].categories.add(value)
        elif mode != "LEAF":
            splits[feature].thresholds.add(value)
    return splits


def _modes(attributes: Mapping[str, Any]) -> list[str]:
    modes = attributes["nodes_modes"]
    if modes.HasField("t"):
        return [_MODES[number] for number in to_array(modes.t).tolist()]
    return [mode.decode().removeprefix("BRANCH_") for mode in modes.strings]


def _numbers(attributes: Mapping[str, Any], *names: str) -> list[float]:
    """Of the first of these attributes that the node has."""
    for attribute in (attributes[name] for name in names if name in attributes):
        return list(to_array(attribute.t).tolist() if attribute.HasField("t") else attribute.floats)
    return []
