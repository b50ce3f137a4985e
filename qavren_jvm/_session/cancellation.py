"""A run under `RunOptions`, which other threads and a timeout can stop."""

from typing import Any

from qavren_jvm._backends import Backend
from qavren_jvm._model import Feed
from qavren_jvm._options import RunOptions, Switch
from qavren_jvm._session.deadlines import deadlines
from qavren_jvm.errors import OptionsError, TerminatedError


def run_controlled(
    backend: Backend,
    feed: Feed,
    outputs: tuple[str, ...] | None,
    options: RunOptions,
    cancelled: Switch | None = None,
) -> dict[str, Any]:
    if not isinstance(options, RunOptions):
        raise OptionsError(f"Expected qavren_jvm.RunOptions, got {type(options)}.")
    control = backend.control(options)
    stop = control.terminate
    try:
        options.switch.connect(stop)
        if cancelled:
            cancelled.connect(stop)
        if options.timeout:
            deadlines.add(stop, options.timeout)
        return backend.run(feed, outputs, control)
    except TerminatedError as error:
        if options.timeout and deadlines.remove(stop):
            message = f"The run was stopped by its timeout of {options.timeout:g} s."
            raise TerminatedError(message, code=error.code) from error
        raise
    finally:
        if options.timeout:
            deadlines.remove(stop)
        if cancelled:
            cancelled.disconnect(stop)
        options.switch.disconnect(stop)
        control.close()
