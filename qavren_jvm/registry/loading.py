"""Loads one model under its policy."""

from collections.abc import Mapping
from contextlib import ExitStack
from pathlib import Path

from qavren_jvm import graph
from qavren_jvm.backend import BackendName
from qavren_jvm.errors import ModelError
from qavren_jvm.model import ModelSource
from qavren_jvm.options import SessionOptions
from qavren_jvm.registry.padding import PaddedSession
from qavren_jvm.registry.policy import ModelPolicy
from qavren_jvm.session import OrtSession
from qavren_jvm.signature import ValueInfo


def external_bytes(source: ModelSource) -> int:
    """The size of the files that hold the model's external data."""
    if not isinstance(source.location, Path) or not graph.may_have_external_data(source.location):
        return 0
    model = graph.read_model(source)
    files = graph.external_data(model, source).values() if model else []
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
        session = unchecked.enter_context(
            PaddedSession(source, options, backend, policy)
            if policy.pad_values
            else OrtSession(source, options, backend=backend)
        )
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
            hint="Pin each in SessionOptions(free_dimension_overrides=...).",
        )
