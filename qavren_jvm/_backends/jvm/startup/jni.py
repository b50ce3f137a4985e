"""Just enough raw JNI to find a JVM that JPype has not joined, and to prepare it."""

import ctypes
import os
import sys
from ctypes import c_int, c_void_p
from typing import Any

from qavren_jvm.errors import SetupError

_JNI_1_8 = 0x00010008
_GET_ENV = 6  # in `JNIInvokeInterface`
_POSITIONS = {  # in `JNINativeInterface`
    "FindClass": 6,
    "ExceptionClear": 17,
    "NewObjectA": 30,
    "GetObjectClass": 31,
    "GetMethodID": 33,
    "CallObjectMethodA": 36,
    "CallBooleanMethodA": 39,
    "CallVoidMethodA": 63,
    "GetStaticMethodID": 113,
    "CallStaticObjectMethodA": 116,
    "CallStaticVoidMethodA": 143,
    "GetStaticFieldID": 144,
    "GetStaticObjectField": 145,
    "NewStringUTF": 167,
    "MonitorEnter": 217,
    "MonitorExit": 218,
    "ExceptionCheck": 228,
}


def running_jvm() -> int | None:
    """The `JavaVM*` of this process, if it has one."""
    try:
        if sys.platform == "win32":
            library = ctypes.CDLL("jvm.dll")
        else:
            name = "libjvm.dylib" if sys.platform == "darwin" else "libjvm.so"
            library = ctypes.CDLL(name, mode=os.RTLD_NOLOAD)
    except OSError:
        return None
    jvm, count = c_void_p(), c_int()
    library.JNI_GetCreatedJavaVMs(ctypes.byref(jvm), 1, ctypes.byref(count))
    return jvm.value if count.value else None


class JniError(SetupError):
    """Java threw."""


class Jni:
    """The current thread's `JNIEnv`. Objects are addresses, valid until the host's call returns."""

    def __init__(self, jvm: int) -> None:
        environment = c_void_p()
        _invoke(jvm, _GET_ENV, ctypes.byref(environment), _JNI_1_8)
        if not environment.value:
            raise SetupError("attach() must be called on a thread that Java started.")
        self.address = environment.value

    def __call__(self, function: str, *arguments: Any) -> int:
        encoded = (each.encode() if isinstance(each, str) else each for each in arguments)
        result = _invoke(self.address, _POSITIONS[function], *encoded)
        if _invoke(self.address, _POSITIONS["ExceptionCheck"]) & 0xFF:
            _invoke(self.address, _POSITIONS["ExceptionClear"])
            raise JniError(f"Java threw in {function}{arguments}.")
        return result

    def new(self, class_name: str, signature: str, *arguments: int) -> int:
        owner = self("FindClass", class_name)
        constructor = self("GetMethodID", owner, "<init>", signature)
        return self("NewObjectA", owner, constructor, _values(arguments))

    def call(self, target: int, class_name: str, name: str, signature: str, *arguments: int) -> int:
        method = self("GetMethodID", self("FindClass", class_name), name, signature)
        result = {")Z": "Boolean", ")V": "Void"}.get(signature[-2:], "Object")
        return self(f"Call{result}MethodA", target, method, _values(arguments))

    def call_static(self, class_name: str, name: str, signature: str, *arguments: int) -> int:
        owner = self("FindClass", class_name)
        method = self("GetStaticMethodID", owner, name, signature)
        result = "Void" if signature.endswith(")V") else "Object"
        return self(f"CallStatic{result}MethodA", owner, method, _values(arguments))

    def static_field(self, class_name: str, name: str, signature: str) -> int:
        owner = self("FindClass", class_name)
        return self("GetStaticObjectField", owner, self("GetStaticFieldID", owner, name, signature))


def _values(arguments: tuple[int, ...]) -> Any:
    return (c_void_p * len(arguments))(*arguments)


def _invoke(interface: int, position: int, *arguments: Any) -> int:
    table = ctypes.cast(interface, ctypes.POINTER(ctypes.POINTER(c_void_p))).contents
    function = ctypes.PYFUNCTYPE(c_void_p, *[c_void_p] * (len(arguments) + 1))(table[position])
    return function(interface, *arguments) or 0
