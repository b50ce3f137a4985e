"""`Session`: the ways to run a model that has been loaded."""

import threading
from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeAlias

import qavren_jvm as qj
from qavren_jvm.onnxruntime._errors import also, as_run_error
from qavren_jvm.onnxruntime._io_binding import IOBinding
from qavren_jvm.onnxruntime._loaded import LoadedModel, load_on_cpu
from qavren_jvm.onnxruntime._options import RunOptions, foreign_options
from qavren_jvm.onnxruntime._values import OrtValue, unwrapped

_Names: TypeAlias = Sequence[str] | None
_Feed: TypeAlias = Mapping[str, Any]


class Session:
    """Libraries subclass sessions, so our attributes have names that theirs will not have."""

    _enable_fallback: bool

    def _adopt_model(self, model: LoadedModel) -> None:
        self._loaded_model, self._run_on_jvm = model, model.session.run
        repeats = len(model.output_names) != len(model.session.outputs)
        self._repeating_outputs = model.output_names if repeats else None

    def run(
        self, output_names: _Names, input_feed: _Feed, run_options: RunOptions | None = None
    ) -> list[Any]:
        names = output_names or self._repeating_outputs
        try:
            options = None if run_options is None else run_options._frozen
        except AttributeError as problem:
            raise foreign_options(run_options, RunOptions) from problem
        try:
            try:
                results = self._run_on_jvm(input_feed, names, options)
            except (qj.InputError, qj.RunError) as error:
                results = self._run_again(error, input_feed, names, options)
        except qj.QavrenError as error:
            feed = _unwrapped(input_feed) if isinstance(input_feed, Mapping) else input_feed
            raise as_run_error(error, self._loaded_model.session.inputs, feed) from error
        if names is None:
            return [*results.values()]
        if type(names) is str:
            raise also(TypeError, qj.InputError(f"Outputs are named in a list: [{names!r}]."))
        return [*map(results.__getitem__, names)]

    def run_with_ort_values(
        self,
        output_names: _Names,
        input_dict_ort_values: Mapping[str, OrtValue],
        run_options: RunOptions | None = None,
    ) -> list[OrtValue]:
        model = self._loaded_model
        names = output_names or model.output_names
        results = Session.run(self, names, _unwrapped(input_dict_ort_values), run_options)
        types = [model.session.outputs[name].type for name in names]
        return list(map(OrtValue, results, types))

    def io_binding(self) -> IOBinding:
        return IOBinding(self)

    def run_with_iobinding(
        self, iobinding: IOBinding, run_options: RunOptions | None = None
    ) -> None:
        if iobinding._session is not self:
            raise qj.InputError("This IOBinding belongs to another session.")
        if run_options is not None and not isinstance(run_options, RunOptions):
            raise foreign_options(run_options, RunOptions)
        call = iobinding._inputs, tuple(iobinding._outputs), run_options and run_options._frozen
        try:
            try:
                results = self._run_on_jvm(*call)
            except (qj.InputError, qj.RunError) as error:
                results = self._run_again(error, *call)
            iobinding._receive(results)
        except qj.QavrenError as error:  # here onnxruntime has one class for every fault
            raise also(RuntimeError, error) from error

    def run_async(
        self,
        output_names: _Names,
        input_feed: _Feed,
        callback: Callable[[list[Any], Any, str], None],
        user_data: Any,
        run_options: RunOptions | None = None,
    ) -> None:
        feed, inputs = dict(input_feed), self._loaded_model.session.inputs.values()
        if missing := [info.name for info in inputs if info.name not in feed and not info.optional]:
            raise qj.InputError(f"Missing inputs {missing}.")

        def run_and_call_back() -> None:
            try:
                results, error = Session.run(self, output_names, feed, run_options), ""
            except qj.QavrenError as problem:
                results, error = [], str(problem)
            callback(results, user_data, error)

        threading.Thread(target=run_and_call_back).start()

    def disable_fallback(self) -> None:
        self._enable_fallback = False

    def enable_fallback(self) -> None:
        """If a provider fails in a run, load the model on the CPU and run it there."""
        self._enable_fallback = True

    def _run_again(
        self, error: qj.QavrenError, feed: _Feed, names: _Names, options: qj.RunOptions | None
    ) -> dict[str, Any]:
        """What is rare is looked for only after a refusal, so that ordinary runs do not pay."""
        model = self._loaded_model
        if error.code == "ORT_EP_FAIL" and self._enable_fallback and model.options.providers:
            self._adopt_model(model := load_on_cpu(model.source, model.options, error))
            self.disable_fallback()
        elif not (isinstance(error, qj.InputError) and _needs_conversion(model, feed)):
            raise error
        return model.session_for(feed).run(_unwrapped(feed), names, options)


def _needs_conversion(model: LoadedModel, feed: object) -> bool:
    return isinstance(feed, Mapping) and any(
        isinstance(value, OrtValue) or name in model.session.overridable_initializers
        for name, value in feed.items()
    )


def _unwrapped(feed: _Feed) -> dict[str, Any]:
    return {name: unwrapped(value) for name, value in feed.items()}
