"""From the calls that an application made on Java's `SessionOptions` to ours."""

import re
from dataclasses import dataclass, replace
from typing import Any

from qavren_jvm import graph
from qavren_jvm.declaration import declared
from qavren_jvm.errors import OptionsError, RecordingError
from qavren_jvm.model import ModelSource
from qavren_jvm.options import SessionOptions
from qavren_jvm.providers import JAVA_PROVIDERS, Provider
from qavren_jvm.recording.folders import MANIFEST, Call, RecordedSession

_BY_SETTER = {
    field.metadata["setters"].java: field
    for field in declared(SessionOptions)
    if field.metadata["setters"]
}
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
        options = self.options
        entries = {
            key: text for key, text in options.config_entries.items() if not _NAMES_A_FILE(key)
        }
        providers = [
            each for each in options.providers if not any(map(_NAMES_A_FILE, each.options))
        ]
        left_out = [*map(str, self.untranslated), *map(str, options.custom_op_libraries)]
        left_out += options.config_entries.keys() - entries.keys()
        left_out += [each.name for each in options.providers if each not in providers]
        changes: dict[str, Any] = dict.fromkeys(_FILE_OPTIONS)
        return replace(options, config_entries=entries, providers=providers, **changes), left_out


def translate(session: RecordedSession, model: ModelSource) -> Translation:
    arguments: dict[str, Any] = {}
    try:
        untranslated = [call for call in session.calls if not _apply(call, session, arguments)]
        options = SessionOptions(**arguments)
        pinned = graph.effective_overrides(model, options.free_dimension_overrides)
        options = replace(options, free_dimension_overrides=pinned)
        return Translation(options, untranslated + session.run_calls())
    except (OptionsError, ValueError, TypeError, KeyError, IndexError, AttributeError) as problem:
        raise RecordingError(
            f"{session.folder / MANIFEST} has a malformed call: {problem}"
        ) from None


def _apply(call: Call, session: RecordedSession, arguments: dict[str, Any]) -> bool:
    if call.method == "disableProfiling":
        arguments.pop("profile_prefix", None)
    elif call.method in JAVA_PROVIDERS:
        if not (provider := _provider(call)):
            return False
        # An overload with no arguments calls its twin, so both are recorded.
        if provider.name not in [each.name for each in arguments.setdefault("providers", [])]:
            arguments["providers"].append(provider)
    elif not (field := _BY_SETTER.get(call.method)):
        return False
    elif field.name.endswith("initializers"):
        given = call.arguments[0] if len(call.arguments) == 1 else dict([call.arguments])
        if not all(isinstance(each, dict) for each in given.values()):
            return False  # the recorder could not keep the tensor
        tensors = {name: session.tensor(reference) for name, reference in given.items()}
        arguments.setdefault(field.name, {}).update(tensors)
    elif len(call.arguments) == 2:
        arguments.setdefault(field.name, {})[call.arguments[0]] = call.arguments[1]
    elif isinstance(field.default, tuple):
        arguments.setdefault(field.name, []).extend(call.arguments)
    else:
        (arguments[field.name],) = call.arguments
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
