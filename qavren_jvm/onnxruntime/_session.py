"""`InferenceSession`, over an `OrtSession` on the JVM."""

import os
import warnings
from contextlib import suppress
from typing import Any

import qavren_jvm as qj
from qavren_jvm._model import ModelSource
from qavren_jvm.onnxruntime._descriptions import ModelMetadata, NodeArg, model_metadata, node_args
from qavren_jvm.onnxruntime._errors import as_source_error, as_status
from qavren_jvm.onnxruntime._loaded import load_model
from qavren_jvm.onnxruntime._loading import options_for
from qavren_jvm.onnxruntime._options import SessionOptions, foreign_options
from qavren_jvm.onnxruntime._providers import (
    ProviderOptions,
    Providers,
    parse_providers,
    reported_options,
)
from qavren_jvm.onnxruntime._running import Session


class InferenceSession(Session):
    """`_model_path`, `_model_bytes` and `_sess_options` are the wheel's, which libraries read."""

    def __init__(
        self,
        path_or_bytes: str | bytes | os.PathLike[str],
        sess_options: SessionOptions | None = None,
        providers: Providers = None,
        provider_options: ProviderOptions = None,
        **kwargs: Any,
    ) -> None:
        if not isinstance(sess_options, SessionOptions | None):
            raise foreign_options(sess_options, SessionOptions)
        self._sess_options = sess_options or SessionOptions()
        self._enable_fallback = bool(int(kwargs.pop("enable_fallback", True)))
        self._disabled_optimizers = list(kwargs.pop("disabled_optimizers", None) or ())
        if int(kwargs.pop("read_config_from_model", False)):
            raise qj.UnsupportedError(
                "ONNX Runtime Java has no read_config_from_model.",
                hint="Set ORT_LOAD_CONFIG_FROM_MODEL=1 in the environment.",
            )
        if ignored := [key for key, value in kwargs.items() if value]:
            warnings.warn(f"InferenceSession ignores {ignored}, as the wheel does.", stacklevel=2)
        self._model_source = source = _source_of(path_or_bytes)
        is_path = isinstance(path_or_bytes, str | os.PathLike)
        self._model_path = os.fspath(path_or_bytes) if is_path else None
        self._model_bytes = None if is_path else source.location
        try:
            wanted = parse_providers(providers, provider_options)
        except qj.OptionsError as error:
            if not self._enable_fallback:
                raise
            warnings.warn(f"{error.message} The session runs on the CPU.", stacklevel=2)
            wanted = []
        self._load_on_jvm(wanted)

    def set_providers(
        self, providers: Providers = None, provider_options: ProviderOptions = None
    ) -> None:
        self._load_on_jvm(parse_providers(providers, provider_options))

    def get_inputs(self) -> list[NodeArg]:
        return node_args(self._loaded_model.session.inputs.values())

    def get_outputs(self) -> list[NodeArg]:
        model = self._loaded_model
        return node_args(model.session.outputs[name] for name in model.output_names)

    def get_overridable_initializers(self) -> list[NodeArg]:
        return node_args(self._loaded_model.session.overridable_initializers.values())

    def get_modelmeta(self) -> ModelMetadata:
        return model_metadata(self._loaded_model.session.metadata)

    def get_providers(self) -> list[str]:
        return list(self._loaded_model.session.providers)

    def get_provider_options(self) -> dict[str, dict[str, str]]:
        model = self._loaded_model
        return reported_options(model.session.providers, model.options.providers)

    def get_session_options(self) -> SessionOptions:
        return self._sess_options

    def end_profiling(self) -> str:
        with suppress(qj.OptionsError):  # it is not profiling, or no longer
            return str(self._loaded_model.session.end_profiling())
        return ""

    def get_profiling_start_time_ns(self) -> int:
        if not self._loaded_model.options.profile_prefix:
            return 0
        return int(self._loaded_model.session.java.getProfilingStartTimeInNs())

    def _load_on_jvm(self, providers: list[qj.Provider]) -> None:
        source = self._model_source
        try:
            given = self._sess_options._freeze(providers)
            options = options_for(source, given, self._disabled_optimizers)
            self._adopt_model(load_model(source, options, fallback=self._enable_fallback))
        except qj.QavrenError as error:
            raise as_status(error.code, error) from error


def _source_of(model: Any) -> ModelSource:
    try:
        return ModelSource.of(model)
    except qj.ModelError as error:
        raise as_source_error(error, model) from error
