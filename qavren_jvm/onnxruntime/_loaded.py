"""The model behind an `InferenceSession`, and its fallback to the CPU."""

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import lru_cache, partial
from typing import TYPE_CHECKING, Any, cast

import qavren_jvm as qj
from qavren_jvm._model import ModelSource
from qavren_jvm._options.providers import short_name
from qavren_jvm.onnxruntime._errors import raising_also
from qavren_jvm.onnxruntime._loading import load, load_for_feeding
from qavren_jvm.onnxruntime._seeds import current_seed

if TYPE_CHECKING:
    from qavren_jvm._backends.jvm.backend import JavaBackend

_MOST_VARIANTS = 4


class LoadedModel:
    def __init__(self, source: ModelSource, options: qj.SessionOptions) -> None:
        seed = current_seed()
        self.source, self.options = source, options
        self.session = load(source, options, seed)
        self.output_names = cast("JavaBackend", self.session._backend).listed_outputs()
        self._variant = lru_cache(_MOST_VARIANTS)(partial(load_for_feeding, source, options, seed))

    def session_for(self, feed: Mapping[str, Any]) -> qj.OrtSession:
        """Each set of overridable initializers that is fed needs a variant of the model."""
        fed = frozenset(self.session.overridable_initializers.keys() & feed.keys())
        return (self._variant(fed) if fed else None) or self.session

    def __reduce__(self) -> Any:
        with raising_also(TypeError):
            return self.session.__reduce__()


def load_model(source: ModelSource, options: qj.SessionOptions, *, fallback: bool) -> LoadedModel:
    """A provider may be built in and still fail, as CUDA does on a machine with no GPU."""
    try:
        model = LoadedModel(source, options)
    except qj.ModelError as error:
        if not fallback or error.reason or not _others_than_cpu(options.providers):
            raise
        return load_on_cpu(source, options, error)
    for name, reason in model.session.rejected_providers.items():
        warnings.warn(f"The provider {name!r} is not used: {reason}", stacklevel=4)
    return model


def load_on_cpu(
    source: ModelSource, options: qj.SessionOptions, failure: qj.QavrenError
) -> LoadedModel:
    model = LoadedModel(source, replace(options, providers=()))
    others = _others_than_cpu(options.providers)
    warnings.warn(f"The CPU takes the place of {others}: {failure.message}", stacklevel=5)
    return model


def _others_than_cpu(providers: Sequence[qj.Provider]) -> list[str]:
    return [each.name for each in providers if short_name(each.name) != "cpu"]
