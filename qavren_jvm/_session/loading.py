"""Loads a model on a backend, and refuses the options that the engine would ignore."""

from qavren_jvm._backends import Backend, BackendName, checked_name
from qavren_jvm._model import ModelSource, Signature, conform, declared_signature, read_model
from qavren_jvm._model.reading import dimension_names
from qavren_jvm._options import SessionOptions
from qavren_jvm.errors import InputError, OptionsError


def load_backend(source: ModelSource, options: SessionOptions, name: BackendName) -> Backend:
    if not isinstance(options, SessionOptions):
        raise OptionsError(f"Expected qavren_jvm.SessionOptions, got {type(options)}.")
    _check_overrides(source, options)
    backend: Backend
    if checked_name(name) == "native":
        from qavren_jvm._backends.native.backend import NativeBackend

        backend = NativeBackend(source, options)
    else:
        from qavren_jvm._backends.jvm.backend import load_in_java

        backend = load_in_java(source, options, plain=name == "jvm-plain")
    try:
        _check_initializers(backend.signature, options)
    except OptionsError:
        backend.gate.close()
        raise
    return backend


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


def _check_initializers(signature: Signature, options: SessionOptions) -> None:
    """The engine ignores a value for an initializer that it lacks, or has folded away."""
    overridable = signature.overridable_initializers
    for name, value in options.initializers.items():
        if name not in overridable:
            raise OptionsError(
                f"initializers names {name!r}, but the model's overridable initializers are "
                f"{list(overridable)}.",
                hint="For weights that are stored outside the model, use external_initializers.",
            )
        try:
            conform(overridable[name], value, "Initializer")
        except InputError as error:
            raise OptionsError(error.message) from error
