"""Finds a tolerance or a gate that judges nothing, which its user would never notice."""

from collections.abc import Iterator, Mapping

from qavren_jvm._model import Signature
from qavren_jvm._report import Difference
from qavren_jvm._report.gates import GateFigures
from qavren_jvm.errors import OptionsError
from qavren_jvm.parity.metrics import Gate
from qavren_jvm.parity.spec import Spec

_APPLIES_TO = {
    "min_cosine": "floats with rows of two or more elements",
    "max_flip_rate": "labels, and to floats with rows of two or more scores",
}


def check_names(spec: Spec, signature: Signature) -> None:
    if unknown := spec.tolerances.keys() - {"*", *signature.outputs}:
        raise OptionsError(
            f"Tolerances or gates are given for {sorted(unknown)}, but the model's outputs are "
            f"{list(signature.outputs)}."
        )


def check_gates(spec: Spec, outputs: Mapping[str, Difference]) -> None:
    for name, found in outputs.items():
        if found.elements:
            check_gate(spec, name, found.gate or Gate())


def check_gate(spec: Spec, output: str, applied: Gate | GateFigures) -> None:
    """Only a gate that names the output has to apply. One for all may serve many models."""
    for limit, applies_to in _APPLIES_TO.items():
        if output in getattr(spec, limit) and getattr(applied, limit) is None:
            raise OptionsError(
                f"{limit} cannot judge the output {output!r}. It applies to {applies_to}.",
                hint="Give that output --atol and --rtol instead.",
            )


def gate_notes(spec: Spec, applied: Mapping[str, Gate | GateFigures | None]) -> Iterator[str]:
    """Which outputs a gate for all has not judged."""
    for limit in _APPLIES_TO:
        is_unused = all(getattr(gate, limit, None) is None for gate in applied.values())
        if applied and getattr(spec, limit) and is_unused:
            yield f"{limit} judged no output. It applies to {_APPLIES_TO[limit]}."
