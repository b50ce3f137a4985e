"""Loads a model on a backend, and refuses the options that the engine would ignore."""

from functools import partial

from qavren_jvm._backends import Backend, BackendName, checked_name
from qavren_jvm._model import ModelSource, Signature, declared_signature, read_model
from qavren_jvm._model.reading import dimension_names
from qavren_jvm._options import SessionOptions
from qavren_jvm._session.initializers import check_initializers
from qavren_jvm.errors import OptionsError


def load_backend(source: ModelSource, options: SessionOptions, name: BackendName) -> Backend:
    if not isinstance(options, SessionOptions):
        raise OptionsError(f"Expected qavren_jvm.SessionOptions, got {type(options)}.")
    _check_overrides(source, options)
    backend = _load(source, name, options)
    try:
        check_initializers(source, backend.signature, options, partial(_load, source, name))
    except OptionsError:
        backend.gate.close()
        raise
    return backend


def _load(source: ModelSource, name: BackendName, options: SessionOptions) -> Backend:
    if checked_name(name) == "native":
        from qavren_jvm._backends.native.backend import NativeBackend

        return NativeBackend(source, options)
    from qavren_jvm._backends.jvm.loading import load_in_java

    return load_in_java(source, options, name)


def signature_of(source: ModelSource) -> Signature:
    if model := read_model(source):
        return declared_signature(model)
    backend = load_backend(source, SessionOptions(), "native")  # only the engine reads an .ort file
    backend.gate.close()
    return backend.signature


def _check_overrides(source: ModelSource, options: SessionOptions) -> None:
    """The engine ignores an override that names no dimension."""
    if options.free_dimension_overrides and (model := read_model(source)):
        known = dimension_names(model)
        if unknown := options.free_dimension_overrides.keys() - known:
            raise OptionsError(
                f"free_dimension_overrides names {sorted(unknown)}, but the symbolic dimensions "
                f"of the model's inputs are {sorted(known)}.",
                hint="Keys such as 'session.…' belong in config_entries.",
            )
