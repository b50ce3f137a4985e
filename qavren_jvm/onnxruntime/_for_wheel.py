"""After `install()`, new options and values are ours, even those meant for the wheel's objects."""

import weakref
from typing import Any

import qavren_jvm as qj
from qavren_jvm._backends.native.options import NativeControl, apply
from qavren_jvm._backends.native.runtime import onnxruntime
from qavren_jvm._model import STRING
from qavren_jvm.onnxruntime._errors import also
from qavren_jvm.onnxruntime._options import RunOptions, SessionOptions
from qavren_jvm.onnxruntime._values import OrtValue


def for_wheel(given: Any) -> Any:
    """The wheel's counterpart of ours, also inside a feed. Anything else is returned as it is."""
    if isinstance(given, dict) and any(isinstance(each, OrtValue) for each in given.values()):
        return {name: for_wheel(each) for name, each in given.items()}
    if isinstance(given, OrtValue):
        return _value(given)
    if isinstance(given, RunOptions):
        return _run_options(given)
    return _session_options(given) if isinstance(given, SessionOptions) else given


def _value(value: OrtValue) -> Any:
    if not value.is_tensor() or (element := value._element()).is_extension or element is STRING:
        error = qj.UnsupportedError(
            "This object is the wheel's, as install() did not replace it, and cannot share the "
            "JVM's OrtValue unless that is a tensor of NumPy's own numbers or bools.",
            hint="Open the session after install(), or use onnxruntime.__wrapped__.OrtValue.",
        )
        raise also(TypeError, error)
    return onnxruntime().OrtValue.ortvalue_from_numpy(value.numpy())


def _run_options(options: RunOptions) -> Any:
    if options._twin is None:
        twin = NativeControl(options._frozen).native
        twin.terminate = options.terminate
        vars(options).setdefault("_twin", twin)  # another thread may have been first
    return options._twin


def _session_options(options: SessionOptions) -> Any:
    frozen, twin = options._freeze(()), onnxruntime().SessionOptions()
    weakref.finalize(twin, apply(frozen, twin).clear)  # only to keep its initializers alive
    for provider in frozen.providers:
        twin.add_provider(provider.name, dict(provider.options))
    twin.enable_mem_reuse = options.enable_mem_reuse
    twin.execution_order = type(twin.execution_order)(int(options.execution_order))
    twin.use_per_session_threads = options.use_per_session_threads
    return twin
