"""One load of one model under its policy."""

from contextlib import ExitStack

from qavren_jvm._backends import BackendName
from qavren_jvm._model import ModelSource, declared_signature
from qavren_jvm._model.external_data import external_files
from qavren_jvm._options import SessionOptions
from qavren_jvm._registry import checks, system_memory
from qavren_jvm._registry.outline import read_outline
from qavren_jvm._registry.pad_control import PadControl
from qavren_jvm._registry.padded_session import padded_session
from qavren_jvm._registry.padding import Padding
from qavren_jvm._registry.policy import ModelPolicy
from qavren_jvm._registry.rehearsal import rehearse
from qavren_jvm._session.loading import load_backend
from qavren_jvm._session.session import OrtSession
from qavren_jvm.errors import OptionsError


class Load:
    """Creating it checks the policy against the model's file, and takes little memory."""

    def __init__(
        self,
        source: ModelSource,
        options: SessionOptions,
        backend: BackendName,
        policy: ModelPolicy,
    ) -> None:
        self._source, self._options, self._backend, self._policy = source, options, backend, policy
        checks.check_digest(source, policy)
        self._outline, self._padding = read_outline(source), None
        if policy.output_axes and not policy.pad_values:
            raise OptionsError("output_axes has no effect without pad_values.")
        if self._outline:
            declared, sizes = declared_signature(self._outline), options.free_dimension_overrides
            self._padding = Padding(declared, sizes, policy) if policy.pad_values else None
            checks.check_declared(declared, sizes, policy, self._padding)
        elif policy.pad_values:
            self.rehearse()  # which tells a damaged file from one in the .ort format
            raise OptionsError("pad_values needs an .onnx model, not one in the .ort format.")

    def needed_bytes(self) -> int:
        policy = self._policy
        if not policy.memory_headroom_factor:
            return 0
        files = external_files(self._outline, self._source) if self._outline else {}
        size = self._source.size + sum(file.stat().st_size for file in files.values())
        return int(size * policy.memory_headroom_factor) + policy.memory_headroom_bytes

    def rehearse(self) -> None:
        rehearse(self._source, self._outline, self._options, self._backend)

    def open(self) -> OrtSession:
        source, policy = self._source, self._policy
        with ExitStack() as on_failure:
            on_failure.callback(system_memory.return_freed_memory)
            backend = load_backend(source, self._options, self._backend)
            on_failure.callback(backend.gate.close)
            checks.check_loaded(backend.signature, policy)
            if self._padding and self._outline:
                pad_control = PadControl(self._padding, self._outline)
                session = padded_session(backend, source, self._padding, pad_control)
            else:
                session = OrtSession._over(backend, source)
            if policy.warm_up is not None:
                session.run(policy.warm_up)
            on_failure.pop_all()
        return session
