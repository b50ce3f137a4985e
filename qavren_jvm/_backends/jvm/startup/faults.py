"""Keeps `faulthandler` from taking the signals that a JVM needs.

Healthy Java code raises SIGSEGV all the time, for null checks and to pause threads.
`faulthandler.enable()` replaces the JVM's handler with one that ends the process, and `disable()`
puts back whichever it found, which may be none. The JVM's remedy, libjsig, works only if it was
preloaded before Python started. Repairing the handlers after each call would leave a moment in
which any Java thread could die. So faulthandler's switch is locked in the position that it has.
"""

import ctypes
import faulthandler
import os
import signal
import sys
import threading
from ctypes import c_char_p, c_void_p
from functools import wraps
from types import BuiltinFunctionType
from typing import Any

_enable, _disable, _is_enabled = faulthandler.enable, faulthandler.disable, faulthandler.is_enabled
_lock = threading.Lock()
_protected = False


def before_launch() -> None:
    if sys.platform == "win32":  # there faulthandler sees every fault first, even those of a start
        _disable()


def protect_jvm(*, idle: bool = False) -> None:
    """Call once a JVM runs. `idle` says that none of its threads can be running Java code yet."""
    global _protected
    with _lock:
        if _protected:
            return
        wanted = _is_enabled()
        nowhere = os.open(os.devnull, os.O_WRONLY)
        if sys.platform == "win32" or (wanted and _python_handles(signal.SIGSEGV)):
            _disable()  # it came after the JVM, so this gives the JVM its signals back
        elif idle and not wanted:
            _enable_behind_jvm(nowhere)
        # When it is on, `enable` only changes the file. When it is off, `disable` does nothing.
        _neutralise(_disable if _is_enabled() else _enable)
        _imitate_switch(wanted, nowhere)
        _protected = True


def _enable_behind_jvm(file: int) -> None:
    """faulthandler keeps only SIGABRT, with which the JVM ends its own report of a real crash."""
    sigaction = ctypes.PyDLL(None).sigaction
    numbers = (signal.SIGSEGV, signal.SIGBUS, signal.SIGFPE, signal.SIGILL)
    actions = {number: ctypes.create_string_buffer(512) for number in numbers}  # ample anywhere
    for number, action in actions.items():
        sigaction(number, None, action)
    _enable(file, all_threads=False)
    for number, action in actions.items():
        sigaction(number, action, None)


def _imitate_switch(on: bool, nowhere: int) -> None:
    """To its callers the switch still moves: off means that the traceback is written nowhere."""

    @wraps(_enable)
    def enable(*arguments: Any, **keywords: Any) -> None:
        nonlocal on
        _enable(*arguments, **keywords)
        on = True

    @wraps(_disable)
    def disable() -> bool:
        nonlocal on
        _enable(nowhere, all_threads=False)  # the caller may now close its file
        was_on, on = on, False
        return was_on

    @wraps(_is_enabled)
    def is_enabled() -> bool:
        return on

    vars(faulthandler).update(enable=enable, disable=disable, is_enabled=is_enabled)


class _MethodDef(ctypes.Structure):
    """The start of CPython's `PyMethodDef`."""

    _fields_ = (("name", c_char_p), ("code", c_void_p))


def _definition(builtin: object) -> _MethodDef:
    """A function written in C points at its definition right after the object's header."""
    return ctypes.POINTER(_MethodDef).from_address(id(builtin) + object.__basicsize__).contents


def _neutralise(builtin: object) -> None:
    """Give it the code of `is_enabled`, which ignores its arguments and changes nothing.

    Unlike a new attribute of the module, this reaches a name that was imported earlier.
    """
    # Another library may have put a function of its own there, which has no such definition.
    if all(isinstance(each, BuiltinFunctionType) for each in (builtin, _is_enabled)):
        _definition(builtin).code = _definition(_is_enabled).code


def _python_handles(number: int) -> bool:
    handler = ctypes.PYFUNCTYPE(c_void_p, ctypes.c_int)(("PyOS_getsig", ctypes.pythonapi))(number)
    return _library_of(handler) == _library_of(ctypes.pythonapi.PyOS_getsig)


def _library_of(code: Any) -> int | None:
    """The address at which the program or library that holds this code is loaded."""
    found = (c_void_p * 4)()  # a `Dl_info`
    ctypes.PyDLL(None).dladdr(ctypes.cast(code, c_void_p), found)
    address: int | None = found[1]
    return address
