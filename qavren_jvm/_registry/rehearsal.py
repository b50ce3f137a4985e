"""Finds out, in little memory, whether a load would fail. It comes before any eviction."""

import copy
from dataclasses import replace
from pathlib import Path
from typing import Any

from qavren_jvm._backends import BackendName, available_providers
from qavren_jvm._backends.refusals import load_error
from qavren_jvm._model import ModelProto, ModelSource
from qavren_jvm._model.external_data import FOLDER_ENTRY
from qavren_jvm._model.graph import all_nodes, all_tensors
from qavren_jvm._model.reading import TensorProto
from qavren_jvm._options import CPU, LogLevel, Negotiation, SessionOptions
from qavren_jvm._session.loading import load_backend
from qavren_jvm.errors import ModelError, Reason

_LARGEST_BYTES = 8 << 20
_ORT_FORMAT = b"ORTM"  # in bytes 4 to 8
_WHATEVER_THE_WEIGHTS = {
    Reason.MODEL_TOO_NEW,
    Reason.UNKNOWN_OPERATOR,
    Reason.MISSING_KERNEL,
    Reason.MISSING_LOCALE,
}


def rehearse(
    source: ModelSource, outline: ModelProto | None, options: SessionOptions, backend: BackendName
) -> None:
    """Raises only what the load itself would."""
    providers = Negotiation(options.providers)
    providers.offer(available_providers(backend), lambda name, provider: None)
    if outline is None:
        _require_ort_format(source)
        return
    _require_external_data(source, outline, options)
    if providers.accepted == (CPU,):  # another one may take minutes, or need the weights
        _load_without_weights(outline, options, backend)


def _require_ort_format(source: ModelSource) -> None:
    with source.open() as stream:
        is_ort = stream.read(8)[4:] == _ORT_FORMAT
    if not is_ort:
        raise load_error(source, "ORT_INVALID_PROTOBUF", f"{source} cannot be read as a model.")


def _require_external_data(source: ModelSource, model: ModelProto, options: SessionOptions) -> None:
    if FOLDER_ENTRY in options.config_entries:
        return
    folder = source.location.parent if isinstance(source.location, Path) else Path()
    needed = {name for node in all_nodes(model) for name in node.input}
    needed -= {*options.initializers, *options.external_initializers}
    for tensor in filter(_is_absent, all_tensors(model)):
        place = {entry.key: entry.value for entry in tensor.external_data}
        if tensor.name in needed and "location" in place:
            file = folder / place["location"]
            extent = (place.get(key, "") for key in ("offset", "length"))
            end = sum(int(each) for each in extent if each.isdecimal())
            if not file.is_file() or file.stat().st_size < end:
                raise ModelError(
                    f"The external data of {tensor.name!r}, {file}, is missing or cut short.",
                    reason=Reason.MISSING_EXTERNAL_DATA,
                    hint="Keep the model's external data beside it, and load it by path.",
                )


def _load_without_weights(
    outline: ModelProto, options: SessionOptions, backend: BackendName
) -> None:
    model = copy.deepcopy(outline)
    absent = _weights_to_inputs(model.graph)
    if any(map(_is_absent, all_tensors(model))) or model.ByteSize() > _LARGEST_BYTES:
        return
    given: dict[str, Any] = {
        option: {
            name: array for name, array in getattr(options, option).items() if name not in absent
        }
        for option in ("initializers", "external_initializers")
    }
    without_traces = replace(
        options, **given, optimized_model_path=None, profile_prefix=None, log_level=LogLevel.FATAL
    )
    try:
        load_backend(
            ModelSource.of(model.SerializeToString()), without_traces, backend
        ).gate.close()
    except ModelError as error:
        if not absent or error.reason in _WHATEVER_THE_WEIGHTS:
            raise


def _weights_to_inputs(graph: Any) -> set[str]:
    """Makes an input of each weight that has no values, and returns their names."""
    absent: dict[str, TensorProto] = {}
    for index, tensor in reversed(list(enumerate(graph.initializer))):
        if _is_absent(tensor):
            absent[tensor.name] = graph.initializer.pop(index)
    for index, node in reversed(list(enumerate(graph.node))):
        if node.op_type == "Constant" and any(_is_absent(each.t) for each in node.attribute):
            absent[node.output[0]] = graph.node.pop(index).attribute[0].t
    for name in absent.keys() - {value.name for value in graph.input}:
        declared = graph.input.add(name=name).type.tensor_type
        declared.elem_type = absent[name].data_type
        for size in absent[name].dims:
            declared.shape.dim.add(dim_value=size)
    return set(absent)


def _is_absent(tensor: TensorProto) -> bool:
    return tensor.data_location == tensor.EXTERNAL
