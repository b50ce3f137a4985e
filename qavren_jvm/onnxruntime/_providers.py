"""onnxruntime's two ways to name providers, and what it reports of them."""

from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias

import qavren_jvm as qj
from qavren_jvm._options.providers import short_name

Providers: TypeAlias = Sequence[str | tuple[str, Mapping[str, Any]]] | None
ProviderOptions: TypeAlias = Sequence[Mapping[str, Any]] | None

_GPUS = {"cuda", "tensorrt", "nvtensorrtrtx", "rocm", "migraphx", "dml"}


def parse_providers(providers: Providers, options: ProviderOptions) -> list[qj.Provider]:
    given = [providers] if isinstance(providers, str) else list(providers or ())
    if not given:
        return []
    try:
        pairs = zip(given, options or [{}] * len(given), strict=True)
        return [
            _provider(each, own) if isinstance(each, str) else _provider(*each)
            for each, own in pairs
        ]
    except (AttributeError, TypeError, ValueError) as problem:
        raise qj.OptionsError(
            f"Cannot read providers={providers!r} with provider_options={options!r}.",
            hint="Give names with one dict of options for each, or (name, options) pairs.",
        ) from problem


def reported_options(
    accepted: Sequence[str], wanted: Sequence[qj.Provider]
) -> dict[str, dict[str, str]]:
    """Java cannot ask a provider, so these are the options that it was given, and its device."""
    given = {short_name(each.name): each.options for each in reversed(wanted)}  # the first counts
    given["cpu"] = {}
    reported = {}
    for name in accepted:
        device = {"device_id": "0"} if short_name(name) in _GPUS else {}
        reported[name] = device | dict(given.get(short_name(name), {}))
    return reported


def _provider(name: str, options: Mapping[str, Any]) -> qj.Provider:
    texts = {key: each if isinstance(each, bool) else str(each) for key, each in options.items()}
    return qj.Provider(name, texts)
