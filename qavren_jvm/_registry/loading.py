"""Loads one model under its policy."""

from collections.abc import Mapping
from contextlib import ExitStack
from pathlib import Path

from qavren_jvm._backends import BackendName
from qavren_jvm._model import ModelSource, ValueInfo, read_model
from qavren_jvm._model.external_data import external_files, may_have_external_data
from qavren_jvm._options import SessionOptions
from qavren_jvm._registry.padding import PaddingBackend
from qavren_jvm._registry.policy import ModelPolicy
from qavren_jvm._session.loading import load_backend
from qavren_jvm._session.session import OrtSession
from qavren_jvm.errors import ModelError


def external_bytes(source: ModelSource) -> int:
    """The size of the files that hold the model's external data."""
    if not isinstance(source.location, Path) or not may_have_external_data(source.location):
        return 0
    model = read_model(source)
    files = external_files(model, source).values() if model else []
    return sum(file.stat().st_size for file in files)


def load(
    source: ModelSource, options: SessionOptions, backend: BackendName, policy: ModelPolicy
) -> OrtSession:
    if policy.sha256 and (digest := source.sha256()) != policy.sha256:
        raise ModelError(
            f"{source} has the SHA-256 {digest}, not {policy.sha256}.",
            hint="Fetch the model again, or update the policy.",
        )
    with ExitStack() as unchecked:
        loaded = load_backend(source, options, backend)
        unchecked.callback(loaded.gate.close)
        if policy.pad_values:
            loaded = PaddingBackend(loaded, source, options.free_dimension_overrides, policy)
        session = OrtSession._over(loaded, source)
        _check_signature("inputs", session.inputs, policy.expected_inputs)
        _check_signature("outputs", session.outputs, policy.expected_outputs)
        if policy.require_static_input_shapes:
            _check_static(session.inputs)
        if policy.warm_up is not None:
            session.run(policy.warm_up)
        unchecked.pop_all()
    return session


def _check_signature(
    role: str, infos: Mapping[str, ValueInfo], expected: Mapping[str, str] | None
) -> None:
    if expected is None:
        return
    if expected.keys() != infos.keys() or not all(
        expected[name].replace(" ", "") in (info.type, str(info).replace(" ", ""))
        for name, info in infos.items()
    ):
        found = {name: str(info) for name, info in infos.items()}
        raise ModelError(f"The model's {role} are {found}, but {dict(expected)} were expected.")


def _check_static(inputs: Mapping[str, ValueInfo]) -> None:
    symbolic = [
        f"{size or 'unnamed'} (axis {axis} of {name!r})"
        for name, info in inputs.items()
        for axis, size in enumerate(info.shape)
        if not isinstance(size, int)
    ]
    if symbolic:
        raise ModelError(
            f"Static input shapes are required, but these are symbolic: {', '.join(symbolic)}.",
            hint="Fix each in SessionOptions(free_dimension_overrides=...).",
        )
