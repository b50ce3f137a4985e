"""The usual ways from a model's raw output to a result, and which of them a side took."""

import itertools
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from qavren_jvm._model import Array, is_float
from qavren_jvm._report.recipes import Activation, Layout, Pooling, Recipe
from qavren_jvm.parity.pipelines.runs import mask_of
from qavren_jvm.recording.folders import Run

_ATOL, _RTOL = 1e-5, 1e-4  # float32's, with `atol` in proportion to the result
_UNMASKED = {Pooling.MASKED_MEAN: Pooling.MEAN, Pooling.MASKED_MAX: Pooling.MAX}


def recipes_for(result: Array, run: Run, among: list[Recipe] | None = None) -> list[Recipe]:
    """All that make `result` of this run's outputs, the simplest first."""
    if not is_float(result.dtype) or not np.isfinite(result).all():
        return []
    wanted, outputs, mask = result.astype(np.float64).ravel(), _float_outputs(run), mask_of(run)
    atol = _ATOL * np.sqrt(np.mean(wanted**2)) if wanted.size else 0
    candidates = _all_recipes(outputs) if among is None else sorted(among)
    found = []
    with np.errstate(all="ignore"):
        for start, recipes in itertools.groupby(candidates, key=lambda recipe: recipe[:3]):
            name, layout, pooling = start
            laid_out = _laid_out(outputs[name], layout) if name in outputs else None
            if laid_out is None or (pooled := _pooled(laid_out, pooling, mask)) is None:
                continue
            for recipe in recipes:
                made = _finished(pooled, recipe, wanted.size)
                if made is not None and np.allclose(made, wanted, _RTOL, atol):
                    found.append(recipe)
    return sorted(found, key=_simplicity)


def is_padded(run: Run) -> bool:
    return (mask := mask_of(run)) is not None and not mask.all()


def preferring_masks(recipes: list[Recipe]) -> list[Recipe]:
    """For a side that never pads: its mean is over real tokens, as the other's masked mean is."""
    twins = {
        each._replace(pooling=_UNMASKED[each.pooling])
        for each in recipes
        if each.pooling in _UNMASKED
    }
    return [each for each in recipes if each not in twins]


def _all_recipes(outputs: Mapping[str, Array]) -> Iterator[Recipe]:
    choices = outputs, Layout, Pooling, Activation, (False, True), (False, True)
    return itertools.starmap(Recipe, itertools.product(*choices))


def _float_outputs(run: Run) -> dict[str, Array]:
    """Without the axis of a batch of one."""
    arrays = {name: _as_array(value) for name, value in run.outputs.items()}
    return {
        name: np.atleast_1d(array[0] if array.shape[:1] == (1,) else array).astype(np.float64)
        for name, array in arrays.items()
        if is_float(array.dtype) and array.size
    }


def _as_array(value: Any) -> Array:
    if isinstance(value, list) and all(isinstance(each, dict) for each in value):  # of a ZipMap
        return np.array([[each[key] for key in sorted(each)] for each in value])
    return value if isinstance(value, np.ndarray) else np.zeros(0)


def _laid_out(array: Array, layout: Layout) -> Array | None:
    if layout is Layout.STORED:
        return array
    if layout in (Layout.CHANNELS_LAST, Layout.CHANNELS_FIRST):
        ends = (0, -1) if layout is Layout.CHANNELS_LAST else (-1, 0)
        return np.moveaxis(array, *ends) if array.ndim == 3 else None
    if array.ndim < 2:
        return None
    if layout is Layout.TRANSPOSED:
        return array.swapaxes(-1, -2)
    reshaped = array.reshape(array.swapaxes(-1, -2).shape)
    return reshaped if layout is Layout.RESHAPED else reshaped.swapaxes(-1, -2)


def _pooled(array: Array, pooling: Pooling, mask: Array | None) -> Any:
    """Tokens lie along the last axis but one."""
    if pooling is Pooling.NONE:
        return array
    if array.ndim < 2:
        return None
    if pooling in _UNMASKED:
        if mask is None or mask.size * array.shape[-1] != array.size:
            return None
        real = mask.reshape(*array.shape[:-1], 1)
        if pooling is Pooling.MASKED_MAX:
            return array.max(-2, where=real, initial=-np.inf)
        return array.sum(-2, where=real) / real.sum(-2)
    if pooling in (Pooling.FIRST, Pooling.LAST):
        return array[..., 0 if pooling is Pooling.FIRST else -1, :]
    return array.mean(-2) if pooling is Pooling.MEAN else array.max(-2)


def _finished(array: Array, recipe: Recipe, size: int) -> Array | None:
    """None where it could not have the result's size."""
    if not (array.ndim == 1 and size <= array.size if recipe.best_only else size == array.size):
        return None
    if recipe.activation is Activation.SIGMOID:
        array = 1 / (1 + np.exp(-array))
    elif recipe.activation is not Activation.NONE:
        shifted = array - array.max(-1, keepdims=True)
        logs = shifted - np.log(np.exp(shifted).sum(-1, keepdims=True))
        array = np.exp(logs) if recipe.activation is Activation.SOFTMAX else logs
    if recipe.normalised:
        array = array / np.linalg.norm(array, axis=-1, keepdims=True)
    return np.sort(array)[::-1][:size] if recipe.best_only else array.ravel()


def _simplicity(recipe: Recipe) -> tuple[int, ...]:
    return recipe.steps, list(Layout).index(recipe.layout), list(Pooling).index(recipe.pooling)
