"""Refuses a value in `initializers` that would not arrive.

The engine ignores a name that the model lacks. It also optimises the graph on the model's own
weights before it looks at the given ones, so a weight that it folds or fuses keeps its old value.
"""

import tempfile
from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from qavren_jvm._backends import Backend
from qavren_jvm._model import Array, ModelProto, ModelSource, Signature, ValueInfo, conform, protos
from qavren_jvm._model.dtypes import element_name
from qavren_jvm._model.external_data import external_locations
from qavren_jvm._model.graph import all_nodes
from qavren_jvm._model.reading import TensorProto, read_model
from qavren_jvm._options import LogLevel, OptLevel, SessionOptions
from qavren_jvm.errors import InputError, OptionsError, QavrenError

UNCHECKED = "qavren.unchecked_initializers"
"""A config entry, with which a replay gets whatever the engine makes of recorded values."""

_SAVE_WEIGHTS_APART = "session.optimized_model_external_initializers_file_name"
_WAYS_OUT = (
    "Set opt_level='NO_OPT', or list the weight among the graph's inputs, which makes it "
    "overridable, or save a model that has the new value."
)


def check_initializers(
    source: ModelSource,
    signature: Signature,
    options: SessionOptions,
    load: Callable[[SessionOptions], Backend],
) -> None:
    if not options.initializers or UNCHECKED in options.config_entries:
        return
    overridable = signature.overridable_initializers
    ordinary = [name for name in options.initializers if name not in overridable]
    model = read_model(source) if ordinary else None
    weights = _weights(model) if model else {}
    for name, value in options.initializers.items():
        if name not in overridable and name not in weights:
            known = "no initializer" if model else "no overridable initializer"
            raise OptionsError(f"initializers names {name!r}, but the model has {known} so named.")
        try:
            conform(overridable.get(name) or _info(weights[name]), value, "Initializer")
        except InputError as error:
            raise OptionsError(error.message) from error
    if model and options.opt_level is not OptLevel.NO_OPT:
        own = {name: _content(weights[name], source) for name in ordinary}
        if new := {
            name: own[name] for name in own if not _same(own[name], options.initializers[name])
        }:
            _require_untouched(model, new, options, load)


def _require_untouched(
    model: ModelProto,
    own: dict[str, Array],
    options: SessionOptions,
    load: Callable[[SessionOptions], Backend],
) -> None:
    """In the optimised graph, each weight must be as it was, and be read as often as before."""
    with tempfile.TemporaryDirectory() as folder:
        saved = _save_optimised(model, options, load, Path(folder, "optimised.onnx"))
        optimised = read_model(saved)
        assert optimised
        weights, before, after = _weights(optimised), _reads(model), _reads(optimised)
        originals = _weights(model)

        def is_unchanged(name: str) -> bool:
            # Older engines save a weight that they have not touched as a link to its own file.
            link = weights[name].external_data
            is_linked = bool(link) and link == originals[name].external_data
            return is_linked or _same(_content(weights[name], saved), own[name])

        for name in own:
            is_read_alike = name in weights and after[name] == before[name]
            if not (is_read_alike and is_unchanged(name)):
                raise OptionsError(
                    f"The engine would ignore the value in initializers for {name!r}: at "
                    f"{options.opt_level.name} it folds the model's own value into the graph.",
                    hint=_WAYS_OUT,
                )


def _save_optimised(
    model: ModelProto,
    options: SessionOptions,
    load: Callable[[SessionOptions], Backend],
    path: Path,
) -> ModelSource:
    entries = dict(options.config_entries)
    if external_locations(model):
        entries[_SAVE_WEIGHTS_APART] = "weights.bin"
    saving = replace(options, optimized_model_path=path, config_entries=entries)
    try:
        load(replace(saving, profile_prefix=None, log_level=LogLevel.ERROR)).gate.close()
    except QavrenError as error:
        raise OptionsError(
            f"Cannot tell whether the engine would ignore a value in initializers: {error.message}",
            hint=_WAYS_OUT,
        ) from error
    return ModelSource.of(path)


def _weights(model: ModelProto) -> dict[str, TensorProto]:
    return {tensor.name: tensor for tensor in model.graph.initializer}


def _reads(model: ModelProto) -> Counter[str]:
    return Counter(name for node in all_nodes(model) for name in node.input)


def _info(tensor: TensorProto) -> ValueInfo:
    return ValueInfo(tensor.name, f"tensor({element_name(tensor.data_type)})", tuple(tensor.dims))


def _content(tensor: TensorProto, source: ModelSource) -> Array:
    if tensor.data_location != tensor.EXTERNAL:
        return protos.to_array(tensor)
    from onnx import checker, numpy_helper

    folder = source.location.parent if isinstance(source.location, Path) else Path()
    try:
        return numpy_helper.to_array(tensor, str(folder))
    except (OSError, ValueError, checker.ValidationError) as problem:
        raise OptionsError(
            f"initializers names {tensor.name!r}, whose file cannot be read: {problem}",
            hint="For weights that are stored outside the model, use external_initializers.",
        ) from problem


def _same(first: Array, second: Array) -> bool:
    return first.shape == second.shape and first.tobytes() == second.tobytes()
