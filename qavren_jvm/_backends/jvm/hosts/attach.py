"""Joins JPype to a JVM that embeds this Python, through JPype's private symbols."""

import ctypes
import sys
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager, suppress

import _jpype
import jpype
import jpype.config

from qavren_jvm._backends.jvm.hosts import bridges, pemja_support
from qavren_jvm._backends.jvm.startup.faults import protect_jvm
from qavren_jvm._backends.jvm.startup.jni import Jni, JniError, running_jvm
from qavren_jvm._backends.jvm.startup.launch import jpype_jar
from qavren_jvm.errors import SetupError, UnsupportedError

TESTED_JPYPE_VERSIONS = ("1.8.1",)

_SIGNAL, _HANDLER = "sun/misc/Signal", "Lsun/misc/SignalHandler;"
_HOOKS, _RUNTIME = "java/lang/ApplicationShutdownHooks", "java/lang/Runtime"
_LOADER, _SUPPORT_CLASS = "java/lang/ClassLoader", "org/jpype/JPypeClassLoader"
# What the JVM itself calls on the system class loader to add an agent's jar.
_APPEND_TO_CLASS_PATH = "appendToClassPathForInstrumentation", "(Ljava/lang/String;)V"
_lock = threading.Lock()


def attach() -> None:
    with _lock:
        _require_main_interpreter()
        if jpype.isJVMStarted():
            return
        if not (jvm := running_jvm()):
            raise SetupError(
                "attach() found no JVM in this process.",
                hint="It is for Python that Jep or PemJa embeds. Py4J's JVM, as PySpark has, is in "
                "another process. Elsewhere the JVM starts on first use.",
            )
        _require_tested_jpype()
        pemja_support.refuse_broken_release()
        protect_jvm()
        jni = Jni(jvm)
        support_class = _support_class(jni)
        with _host_signals_kept(jni), _no_new_shutdown_hooks(jni):
            _in_this_threads_own_state(lambda: _join(jni, support_class))
        bridges.connect()


def _require_tested_jpype() -> None:
    if jpype.__version__ not in TESTED_JPYPE_VERSIONS or sys.platform != "linux":
        raise UnsupportedError(
            f"attach() is untested with JPype {jpype.__version__} on {sys.platform}, and a failure "
            "would crash the host.",
            hint=f"On Linux, install JPype1=={TESTED_JPYPE_VERSIONS[-1]}. Elsewhere, let Python "
            "start the JVM with configure(classpath=...).",
        )


def _require_main_interpreter() -> None:
    current, main = (
        ctypes.PYFUNCTYPE(ctypes.c_void_p)((f"PyInterpreterState_{which}", ctypes.pythonapi))()
        for which in ("Get", "Main")
    )
    if current != main:
        raise UnsupportedError(
            "This is a sub-interpreter, which neither JPype nor NumPy supports.",
            hint="Use Jep's SharedInterpreter, or PemJa's ExecType.MULTI_THREAD.",
        )


def _support_class(jni: Jni) -> int:
    """One of JPype's Java classes. Their jar joins the system class path if it is not there."""
    with suppress(JniError):
        return jni("FindClass", _SUPPORT_CLASS)
    loader = jni.call_static(_LOADER, "getSystemClassLoader", f"()L{_LOADER};")
    path = jni("NewStringUTF", str(jpype_jar()))
    try:
        append = jni("GetMethodID", jni("GetObjectClass", loader), *_APPEND_TO_CLASS_PATH)
        jni("CallVoidMethodA", loader, append, (ctypes.c_void_p * 1)(path))
        return jni("FindClass", _SUPPORT_CLASS)
    except JniError as problem:
        raise SetupError(
            "JPype's Java classes are not on the host's class path, and cannot be added to it.",
            hint=f"Add {jpype_jar()} to the host's -cp.",
        ) from problem


def _in_this_threads_own_state(work: Callable[[], None]) -> None:
    """PemJa can run code in a Python thread state other than the one that its thread is bound to.

    JPype's start would then wait for the GIL that it holds. A C callback enters the bound state.
    """
    outcome = Future[None]()

    def callback() -> None:
        try:
            work()
            outcome.set_result(None)
        except BaseException as problem:  # ctypes would only print it
            outcome.set_exception(problem)

    ctypes.CFUNCTYPE(None)(callback)()
    outcome.result()


def _join(jni: Jni, support_class: int) -> None:
    jpype.config.onexit = False  # the JVM is the host's to stop
    library, module = ctypes.PyDLL(_jpype.__file__), ctypes.py_object(_jpype)
    library["_Z20PyJPModule_installGCP7_object"](module)
    library["_Z24PyJPModule_loadResourcesP7_object"](module)
    path = jni("NewStringUTF", _jpype.__file__)
    # `System.load` would give the library to the bridge's class loader, which may not be JPype's.
    runtime = jni.call_static(_RUNTIME, "getRuntime", f"()L{_RUNTIME};")
    signature = "(Ljava/lang/Class;Ljava/lang/String;)V"
    jni.call(runtime, _RUNTIME, "load0", signature, support_class, path)
    context = ctypes.c_void_p.in_dll(library, "JPContext_global")
    library["_ZN9JPContext9attachJVMEP7JNIEnv_"](context, ctypes.c_void_p(jni.address))
    jpype._core.initializeResources()


@contextmanager
def _host_signals_kept(jni: Jni) -> Iterator[None]:
    """JPype takes INT and TERM. Java reveals a handler only in exchange for another."""

    def swap(signal: int, handler: int) -> int:
        signature = f"(L{_SIGNAL};{_HANDLER}){_HANDLER}"
        return jni.call_static(_SIGNAL, "handle", signature, signal, handler)

    handlers = {}
    for name in ("INT", "TERM"):
        with suppress(JniError):  # under -Xrs there are no handlers, and JPype can take none
            signal = jni.new(_SIGNAL, "(Ljava/lang/String;)V", jni("NewStringUTF", name))
            handlers[signal] = swap(signal, jni.static_field(_HANDLER[1:-1], "SIG_DFL", _HANDLER))
            swap(signal, handlers[signal])
    try:
        yield
    finally:
        for signal, handler in handlers.items():
            swap(signal, handler)


@contextmanager
def _no_new_shutdown_hooks(jni: Jni) -> Iterator[None]:
    """JPype's hook would interrupt the host's own. The monitor keeps others out meanwhile."""
    monitor = jni("FindClass", _HOOKS)
    jni("MonitorEnter", monitor)
    try:
        table = jni.static_field(_HOOKS, "hooks", "Ljava/util/IdentityHashMap;")
        hooks = jni.call(table, "java/util/Map", "keySet", "()Ljava/util/Set;")
        before = jni.new("java/util/HashSet", "(Ljava/util/Collection;)V", hooks)
        yield
        jni.call(hooks, "java/util/Set", "retainAll", "(Ljava/util/Collection;)Z", before)
    finally:
        jni("MonitorExit", monitor)
