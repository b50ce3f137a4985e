"""Loads a model as onnxruntime would, which for a seed or a fed initializer means changing it."""

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import qavren_jvm as qj
from qavren_jvm._model import ModelProto, ModelSource, read_model
from qavren_jvm._model.external_data import FOLDER_ENTRY, external_locations
from qavren_jvm._model.graph import all_tensors
from qavren_jvm._model.reading import effective_overrides
from qavren_jvm.onnxruntime._seeds import seed_nodes

_DISABLED_OPTIMIZERS = "optimization.disable_specified_optimizers"


def options_for(
    source: ModelSource, options: qj.SessionOptions, disabled_optimizers: Sequence[str]
) -> qj.SessionOptions:
    if disabled_optimizers:
        _require_jar((1, 18), "disabled_optimizers")
        options = _with_entry(options, _DISABLED_OPTIMIZERS, ";".join(disabled_optimizers))
    overrides = effective_overrides(source, options.free_dimension_overrides)
    if overrides != options.free_dimension_overrides:  # only then, as `replace` copies weights
        options = replace(options, free_dimension_overrides=overrides)
    if absent := _absent_initializers(source, options):
        options = replace(options, initializers=_without(absent, options.initializers))
    return options


def load(source: ModelSource, options: qj.SessionOptions, seed: int | None) -> qj.OrtSession:
    if seed is not None and seed_nodes(model := read_model(source), seed):
        assert model
        if options.optimized_model_path:  # the saved model must not keep our seeds
            qj.OrtSession(source, replace(options, profile_prefix=None)).close()
            options = replace(options, optimized_model_path=None)
        return _load_changed(model, source, options)
    return qj.OrtSession(source, options)


def load_for_feeding(
    source: ModelSource, options: qj.SessionOptions, seed: int | None, fed: frozenset[str]
) -> qj.OrtSession | None:
    """Java refuses a value for an initializer. Without the initializer, it is an ordinary input.

    Returns None for a model that cannot be read.
    """
    if (model := read_model(source)) is None:
        return None
    weights = model.graph.initializer
    for index in reversed(range(len(weights))):
        if weights[index].name in fed:
            del weights[index]
    if seed is not None:
        seed_nodes(model, seed)
    options = replace(
        options,
        initializers=_without(fed, options.initializers),
        external_initializers=_without(fed, options.external_initializers),
        optimized_model_path=None,
        profile_prefix=None,
    )
    return _load_changed(model, source, options)


def _absent_initializers(source: ModelSource, options: qj.SessionOptions) -> frozenset[str]:
    """The wheel passes over them, and so one set of options can share weights between models."""
    if not options.initializers or (model := read_model(source)) is None:
        return frozenset()
    absent = options.initializers.keys() - {tensor.name for tensor in all_tensors(model)}
    if absent:
        warnings.warn(f"The model has no initializers named {sorted(absent)}.", stacklevel=5)
    return frozenset(absent)


def _load_changed(
    model: ModelProto, source: ModelSource, options: qj.SessionOptions
) -> qj.OrtSession:
    if isinstance(source.location, Path) and external_locations(model):
        _require_jar((1, 21), "With external data, a seed or a fed initializer")
        options = _with_entry(options, FOLDER_ENTRY, str(source.location.parent))
    return qj.OrtSession(model.SerializeToString(), options)


def _with_entry(options: qj.SessionOptions, key: str, value: str) -> qj.SessionOptions:
    return replace(options, config_entries={**options.config_entries, key: value})


def _without(names: frozenset[str], values: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in values.items() if name not in names}


def _require_jar(oldest: tuple[int, int], subject: str) -> None:
    from qavren_jvm._artifacts.ort_jar import version_key

    if version_key(qj.ort_version()) < oldest:
        raise qj.UnsupportedError(
            f"{subject} needs ONNX Runtime Java {oldest[0]}.{oldest[1]}.", hint="Use a newer jar."
        )
