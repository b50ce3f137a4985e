"""Wraps onnxruntime's methods. The application gets their own results and their own errors."""

from __future__ import annotations

import functools
import inspect
import os
import threading
from collections.abc import Callable
from pathlib import Path
from typing import Any
from weakref import WeakKeyDictionary

from . import bindings, options, process
from .complaints import harmless
from .recording import Load, Recording
from .run import Run

_recordings: WeakKeyDictionary[Any, Recording] = WeakKeyDictionary()
_locks_by_pid: dict[int, threading.Lock] = {}


def install(module: Any) -> None:
    """`module` is the one that defines `InferenceSession`."""
    process.current()  # reads the settings, before the application can change its environment
    _wrap(module.InferenceSession, "__init__", _load)
    _wrap(module.Session, "set_providers", _reload)
    for name in ("run", "run_with_ort_values", "run_with_iobinding"):
        _wrap(module.Session, name, _run)
    _wrap(module.Session, "run_async", _run_async)
    for name in bindings.METHODS:
        _wrap(module.IOBinding, name, _bind)
    for owner in (module.C.SessionOptions, module.C.RunOptions):
        for name in options.METHODS:
            _wrap(owner, name, _set_option)


def _wrap(owner: type, name: str, hook: Callable[..., Any]) -> None:
    original = getattr(owner, name, None)
    if original is None:  # not in this release
        return

    @functools.wraps(original)
    def wrapper(self: Any, /, *arguments: Any, **keywords: Any) -> Any:
        return hook(functools.partial(original, self, *arguments, **keywords))

    setattr(owner, name, wrapper)


_signature = functools.lru_cache(maxsize=None)(inspect.signature)


def _arguments(call: functools.partial[Any]) -> dict[str, Any]:
    """By name, however they were passed. Empty if they do not fit, which the call will say."""
    try:
        return dict(_signature(call.func).bind(*call.args, **call.keywords).arguments)
    except TypeError:
        return {}


def _described(error: BaseException) -> str:
    return f"{type(error).__name__}: {error}"


def _set_option(call: functools.partial[Any]) -> Any:
    result = call()
    with harmless():
        target, *arguments = call.args
        options.note(target, call.func.__name__, [*arguments, *call.keywords.values()])
    return result


def _bind(call: functools.partial[Any]) -> Any:
    result = call()
    with harmless():
        binding, *arguments = call.args
        getattr(bindings.bound_to(binding), call.func.__name__)(*arguments, **call.keywords)
    return result


def _load(call: functools.partial[Any]) -> None:
    try:
        call()
    except Exception as error:
        with harmless():
            Recording(process.current(), _load_of(call)).write_manifest(_described(error))
        raise
    with harmless():
        _start(call.args[0], _load_of(call))


def _load_of(call: functools.partial[Any]) -> Load:
    given = _arguments(call)
    model = given["path_or_bytes"]
    disabled = call.keywords.get("disabled_optimizers")
    return Load(
        model if isinstance(model, bytes) else Path(os.fsdecode(model)).absolute(),
        options.session_calls(given.get("sess_options"), disabled),
    )


def _reload(call: functools.partial[Any]) -> None:
    """Other providers make another session of the engine."""
    call()
    with harmless():
        _start(call.args[0], _recordings[call.args[0]].load)


def _start(session: Any, load: Load) -> None:
    recording = Recording(process.current(), load)
    try:
        recording.start(session)
    finally:
        _recordings[session] = recording


def _recording_of(session: Any) -> Recording | None:
    """A session that came through a fork gets a folder of its own in the child."""
    recording = _recordings.get(session)
    if recording and recording.process is not process.current():
        with _locks_by_pid.setdefault(os.getpid(), threading.Lock()):
            if _recordings[session] is recording:
                _start(session, recording.load)
        return _recordings[session]
    return recording


def _begin(call: functools.partial[Any]) -> Run | None:
    with harmless():
        recording = _recording_of(call.args[0])
        name = recording and recording.next_run()
        given = _arguments(call) if name else {}
        if recording and name and given:
            run = Run(recording, name, _feed(given))
            run.start(given.get("run_options"))
            return run
    return None


def _feed(given: dict[str, Any]) -> Any:
    if "iobinding" in given:
        return bindings.bound_to(given["iobinding"]).inputs
    feed = given.get("input_feed", given.get("input_dict_ort_values"))
    return feed if hasattr(feed, "keys") else {}


def _outputs(call: functools.partial[Any], results: Any) -> dict[str, Any]:
    given = _arguments(call)
    if "iobinding" in given:
        names = list(bindings.bound_to(given["iobinding"]).outputs)
        results = given["iobinding"].get_outputs()
    else:
        names = given["output_names"] or [each.name for each in call.args[0].get_outputs()]
    return {name: results[index] for index, name in enumerate(names)}


def _recording_errors(run: Run, call: Callable[[], Any]) -> Any:
    try:
        return call()
    except Exception as error:
        with harmless():
            run.finish(dict, _described(error))
        raise


def _run(call: functools.partial[Any]) -> Any:
    run = _begin(call)
    if run is None:
        return call()
    results = _recording_errors(run, call)
    with harmless():
        run.finish(lambda: _outputs(call, results), None)
    return results


def _run_async(call: functools.partial[Any]) -> Any:
    run = _begin(call)
    if run is None:
        return call()
    given = _arguments(call)

    def record_first(results: Any, user_data: Any, error: str) -> Any:
        with harmless():
            run.finish(lambda: {} if error else _outputs(call, results), error or None)
        return given["callback"](results, user_data, error)

    return _recording_errors(run, lambda: call.func(**{**given, "callback": record_first}))
