"""`InferenceSession`, over an `OrtSession` on the JVM."""

import os
import threading
import warnings
from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeAlias

import qavren_jvm as qj
from qavren_jvm._model import ModelSource
from qavren_jvm._model.reading import effective_overrides
from qavren_jvm.onnxruntime._options import RunOptions, SessionOptions
from qavren_jvm.onnxruntime._values import ModelMetadata, NodeArg

_Providers: TypeAlias = Sequence[str | tuple[str, Mapping[str, Any]]] | None
_ProviderOptions: TypeAlias = Sequence[Mapping[str, Any]] | None


class InferenceSession:
    def __init__(
        self,
        path_or_bytes: str | bytes | os.PathLike[str],
        sess_options: SessionOptions | None = None,
        providers: _Providers = None,
        provider_options: _ProviderOptions = None,
        **kwargs: Any,
    ) -> None:
        kwargs.pop("enable_fallback", None)
        if unsupported := [key for key, value in kwargs.items() if value]:
            raise qj.UnsupportedError(f"ONNX Runtime Java has no equivalent of {unsupported}.")
        if not isinstance(sess_options, SessionOptions | None):
            raise qj.OptionsError(
                "sess_options must come from qavren_jvm.onnxruntime: onnxruntime's own do not "
                "reveal all that was set on them."
            )
        self._model, self._options = path_or_bytes, sess_options or SessionOptions()
        self.set_providers(providers, provider_options)

    def set_providers(
        self, providers: _Providers = None, provider_options: _ProviderOptions = None
    ) -> None:
        given = providers or []
        pairs = zip(given, provider_options or [{}] * len(given), strict=True)
        self._providers = [
            qj.Provider(each, options) if isinstance(each, str) else qj.Provider(*each)
            for each, options in pairs
        ]
        arguments = self._options._arguments()
        source = ModelSource.of(self._model)
        overrides = arguments.get("free_dimension_overrides", {})
        arguments["free_dimension_overrides"] = effective_overrides(source, overrides)
        options = qj.SessionOptions(**arguments, providers=self._providers)
        self._session = qj.OrtSession(source, options)
        self._run = self._session.run
        for name, reason in self._session.rejected_providers.items():
            warnings.warn(f"The provider {name!r} is not used: {reason}", stacklevel=3)

    def run(
        self,
        output_names: Sequence[str] | None,
        input_feed: Mapping[str, Any],
        run_options: RunOptions | None = None,
    ) -> list[Any]:
        options = None if run_options is None else run_options._freeze()
        results = self._run(input_feed, output_names or None, options)
        return [*map(results.__getitem__, output_names)] if output_names else [*results.values()]

    def run_async(
        self,
        output_names: Sequence[str] | None,
        input_feed: Mapping[str, Any],
        callback: Callable[[list[Any], Any, str], None],
        user_data: Any,
        run_options: RunOptions | None = None,
    ) -> None:
        def run_and_call_back() -> None:
            try:
                results, error = self.run(output_names, input_feed, run_options), ""
            except qj.QavrenError as problem:
                results, error = [], str(problem)
            callback(results, user_data, error)

        threading.Thread(target=run_and_call_back).start()

    def get_inputs(self) -> list[NodeArg]:
        return _node_args(self._session.inputs)

    def get_outputs(self) -> list[NodeArg]:
        return _node_args(self._session.outputs)

    def get_overridable_initializers(self) -> list[NodeArg]:
        return _node_args(self._session.overridable_initializers)

    def get_modelmeta(self) -> ModelMetadata:
        meta = self._session.metadata
        texts = (meta.producer, meta.graph_name, meta.graph_description, meta.domain)
        return ModelMetadata(*texts, meta.description, meta.version, dict(meta.custom))

    def get_providers(self) -> list[str]:
        return list(self._session.providers)

    def get_provider_options(self) -> dict[str, dict[str, str]]:
        given = {provider.name: dict(provider.options) for provider in self._providers}
        return {name: given.get(name, {}) for name in self._session.providers}

    def get_session_options(self) -> SessionOptions:
        return self._options

    def end_profiling(self) -> str:
        return str(self._session.end_profiling()) if self._options.enable_profiling else ""

    def get_profiling_start_time_ns(self) -> int:
        return int(self._session.java.getProfilingStartTimeInNs())

    def disable_fallback(self) -> None:
        """A failed run is never retried on another provider, so this changes nothing."""

    def io_binding(self) -> Any:
        raise qj.UnsupportedError(
            "ONNX Runtime Java has no IOBinding.", hint="Use qavren_jvm.OrtSession.bind."
        )


def _node_args(infos: Mapping[str, qj.ValueInfo]) -> list[NodeArg]:
    return [NodeArg(info.name, info.type, list(info.shape)) for info in infos.values()]
