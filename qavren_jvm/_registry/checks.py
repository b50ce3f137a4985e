"""Holds a model to its policy: before the load as far as its file tells, and after it in full."""

from collections.abc import Callable, Mapping
from dataclasses import replace

import numpy as np

from qavren_jvm._model import Feed, ModelSource, Signature, ValueInfo, conform, parse_type
from qavren_jvm._model.values import check_names
from qavren_jvm._registry.padding import NAME_THE_AXIS, Padding
from qavren_jvm._registry.policy import ModelPolicy
from qavren_jvm.errors import InputError, ModelError


def check_digest(source: ModelSource, policy: ModelPolicy) -> None:
    if policy.sha256 and (digest := source.sha256()) != policy.sha256:
        raise ModelError(
            f"{source} has the SHA-256 {digest}, not {policy.sha256}.",
            hint="Fetch the model again, or update the policy.",
        )


def check_declared(
    declared: Signature, sizes: Mapping[str, int], policy: ModelPolicy, padding: Padding | None
) -> None:
    """`sizes` are those of the overridden dimensions."""
    inputs = {
        name: replace(info, shape=tuple(_overridden(size, sizes) for size in info.shape))
        for name, info in declared.inputs.items()
    }
    _check_values("inputs", inputs, policy.expected_inputs, _matches)
    _check_values("outputs", declared.outputs, policy.expected_outputs, _may_match)
    if policy.require_static_input_shapes:
        _check_static(inputs)
    if policy.warm_up is not None:
        taken = declared if padding else replace(declared, inputs=inputs)
        _check_warm_up(policy.warm_up, taken, padding)


def check_loaded(signature: Signature, policy: ModelPolicy) -> None:
    _check_values("inputs", signature.inputs, policy.expected_inputs, _matches)
    _check_values("outputs", signature.outputs, policy.expected_outputs, _matches)
    if policy.require_static_input_shapes:
        _check_static(signature.inputs)


def _overridden(size: int | str | None, sizes: Mapping[str, int]) -> int | str | None:
    return sizes.get(size, size) if isinstance(size, str) else size


def _check_values(
    role: str,
    infos: Mapping[str, ValueInfo],
    expected: Mapping[str, str] | None,
    matches: Callable[[ValueInfo, str], bool],
) -> None:
    if expected is None:
        return
    if expected.keys() != infos.keys() or not all(
        matches(info, expected[name].replace(" ", "")) for name, info in infos.items()
    ):
        found = {name: str(info) for name, info in infos.items()}
        raise ModelError(f"The model's {role} are {found}, but {dict(expected)} were expected.")


def _matches(info: ValueInfo, expected: str) -> bool:
    return expected in (info.type, str(info).replace(" ", ""))


def _may_match(declared: ValueInfo, expected: str) -> bool:
    """The engine works out sizes that an output leaves open, and forgets those that are wrong."""
    expected_type, _, shape = expected.removesuffix("]").partition("[")
    if parse_type(declared.type) and expected_type != declared.type:
        return False
    if not (shape and declared.shape) or _matches(declared, expected):
        return True
    sizes = shape.split(",")
    return len(sizes) == len(declared.shape) and all(
        not isinstance(own, int) or size in ("?", str(own))
        for size, own in zip(sizes, declared.shape, strict=True)
    )


def _check_static(inputs: Mapping[str, ValueInfo]) -> None:
    symbolic = [
        f"{size or 'unnamed'} (axis {axis} of {name!r})"
        for name, info in inputs.items()
        for axis, size in enumerate(info.shape)
        if not isinstance(size, int)
    ]
    if symbolic:
        is_unnamed = any(None in info.shape for info in inputs.values())
        remedy = "Fix each in SessionOptions(free_dimension_overrides=...)."
        raise ModelError(
            f"Static input shapes are required, but these are symbolic: {', '.join(symbolic)}.",
            hint=f"{remedy} {NAME_THE_AXIS}" if is_unnamed else remedy,
        )


def _check_warm_up(feed: Feed, signature: Signature, padding: Padding | None) -> None:
    try:
        check_names(signature, feed)
        # To convert anything else may be to compute it, which is left to the run.
        values = {
            name: conform(signature.inputs[name], value)
            for name, value in feed.items()
            if isinstance(value, np.ndarray | list | tuple | int | float | str)
        }
        if padding:
            padding.shorter(values)
    except InputError as error:
        raise InputError(f"warm_up: {error.message}", hint=error.hint) from error
