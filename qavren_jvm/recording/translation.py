"""From the calls that an application made on Java's `SessionOptions` to ours."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from qavren_jvm._model import Array, ModelSource
from qavren_jvm._model.reading import effective_overrides, read_model
from qavren_jvm._options import Provider, SessionOptions, declared
from qavren_jvm._options.providers import JAVA_PROVIDERS
from qavren_jvm.errors import OptionsError, RecordingError
from qavren_jvm.recording.folders import MANIFEST, RecordedSession
from qavren_jvm.recording.runs import Call

_OPTIONS = declared(SessionOptions)
_BY_SETTER = {each.setters.java: name for name, each in _OPTIONS.items() if each.setters}
_NAMES_A_FILE = re.compile("path|file|folder|dir($|[._])|context_enable").search
_FILE_OPTIONS = ("optimized_model_path", "profile_prefix", "custom_op_libraries")


@dataclass(frozen=True)
class Translation:
    options: SessionOptions
    untranslated: list[Call]

    def for_replay(self) -> tuple[SessionOptions, list[str]]:
        """Without whatever names a file, as a recording must not make us read, write or run one.

        Also returns what was left out or never translated, if it could change the outputs.
        """
        options, recorded = self.options, self.options.config_entries
        entries = {key: text for key, text in recorded.items() if not _NAMES_A_FILE(key)}
        providers = [ep for ep in options.providers if not any(map(_NAMES_A_FILE, ep.options))]
        left_out = [*map(str, self.untranslated), *map(str, options.custom_op_libraries)]
        left_out += recorded.keys() - entries.keys()
        left_out += [each.name for each in options.providers if each not in providers]
        changes: dict[str, Any] = dict.fromkeys(_FILE_OPTIONS)
        return replace(options, config_entries=entries, providers=providers, **changes), left_out


def translate(session: RecordedSession, model: ModelSource) -> Translation:
    arguments: dict[str, Any] = {}
    try:
        untranslated = [call for call in session.calls if not _apply(call, session, arguments)]
        options = SessionOptions(**arguments)
        overrides = effective_overrides(model, options.free_dimension_overrides)
        initializers = _effective_initializers(model, options.initializers)
        options = replace(options, free_dimension_overrides=overrides, initializers=initializers)
        return Translation(options, untranslated + session.run_calls())
    except (OptionsError, ValueError, TypeError, KeyError, IndexError, AttributeError) as problem:
        raise RecordingError(
            f"{session.folder / MANIFEST} has a malformed call: {problem}"
        ) from problem


def _effective_initializers(model: ModelSource, given: Mapping[str, Array]) -> Mapping[str, Array]:
    """Options that serve several models name weights that this one lacks. The engine skips them."""
    if not (given and (proto := read_model(model))):
        return given
    return {each.name: given[each.name] for each in proto.graph.initializer if each.name in given}


def _apply(call: Call, session: RecordedSession, arguments: dict[str, Any]) -> bool:
    if call.method == "disableProfiling":
        arguments.pop("profile_prefix", None)
    elif call.method in JAVA_PROVIDERS:
        if not (provider := _provider(call)):
            return False
        # An overload with no arguments calls its twin, so both are recorded.
        if provider.name not in [each.name for each in arguments.setdefault("providers", [])]:
            arguments["providers"].append(provider)
    elif not (name := _BY_SETTER.get(call.method)):
        return False
    elif name.endswith("initializers"):
        given = call.arguments[0] if len(call.arguments) == 1 else dict([call.arguments])
        if not all(isinstance(each, dict) for each in given.values()):
            return False  # the recorder could not keep the tensor
        tensors = {key: session.tensor(reference) for key, reference in given.items()}
        arguments.setdefault(name, {}).update(tensors)
    elif len(call.arguments) == 2:
        arguments.setdefault(name, {})[call.arguments[0]] = call.arguments[1]
    elif isinstance(_OPTIONS[name].default, tuple):
        arguments.setdefault(name, []).extend(call.arguments)
    else:
        (arguments[name],) = call.arguments
    return True


def _provider(call: Call) -> Provider | None:
    name, only_option = JAVA_PROVIDERS[call.method]
    match call.arguments:
        case ():
            return Provider(name)
        case (dict() as options,):
            return Provider(name, options)
        case (bool(),) if name == "CPUExecutionProvider":
            return Provider(name)
        case (int() | str() as value,) if only_option:
            return Provider(name, {only_option: value})
    return None
