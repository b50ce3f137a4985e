"""Refuses a tolerance or a gate that would judge nothing, which its user would never notice."""

from collections.abc import Mapping

from qavren_jvm._model import Signature
from qavren_jvm._report import Difference
from qavren_jvm.errors import OptionsError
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
    """Only for a named output. A gate for all may be shared by models of every kind."""
    for limit, applies_to in _APPLIES_TO.items():
        for name in getattr(spec, limit).keys() & outputs.keys():
            found = outputs[name]
            if found.elements and getattr(found.gate, limit, None) is None:
                raise OptionsError(
                    f"{limit} cannot judge the output {name!r}. It applies to {applies_to}.",
                    hint="Give that output --atol and --rtol instead.",
                )
