"""The process's JVM and its ONNX Runtime, started on first use."""

import threading
from pathlib import Path
from typing import Any

import jpype

from qavren_jvm._artifacts import libraries, ort_jar
from qavren_jvm._backends.jvm.capi import Ort
from qavren_jvm._backends.jvm.classes import jdk
from qavren_jvm._backends.jvm.startup import jni, process
from qavren_jvm._backends.jvm.startup.faults import protect_jvm
from qavren_jvm._backends.jvm.startup.launch import launch
from qavren_jvm._options import LogLevel, Settings, current_settings
from qavren_jvm._options.settings import (
    ENVIRONMENT_SETTINGS,
    log_level_setters,
    note_in_force,
    require_running,
)
from qavren_jvm.errors import SetupError

_lock = threading.RLock()
_orts: dict[Any, Ort] = {}  # by class loader
_default: Ort | None = None
_our_jar: Path | None = None


def start(*, add_ort: bool = True) -> None:
    """Start the JVM, unless one runs, and leave ONNX Runtime untouched for the application.

    ORT's jar joins the configured class path if that has none. An application that loads ORT in a
    class loader of its own passes `add_ort=False`.
    """
    global _our_jar
    with _lock:
        if jpype.isJVMStarted():
            protect_jvm()
            return
        refuse_foreign_jvm()
        settings = current_settings()
        settings.apply_telemetry()
        for entry in settings.classpath:
            if not (entry.parent if entry.name == "*" else entry).exists():
                raise SetupError(f"The class path entry {entry} does not exist.")
        needs_jar = add_ort and not any(map(ort_jar.holds_ort, settings.classpath))
        _our_jar = ort_jar.resolve(settings) if needs_jar else None
        launch(settings, _our_jar)
        process.runs_only_ort = needs_jar and not settings.classpath


def refuse_foreign_jvm() -> None:
    """Starting a JVM in a process that has one would kill the process."""
    if not jpype.isJVMStarted() and jni.running_jvm():
        raise SetupError(
            "This Python is embedded in a JVM that JPype has not joined.",
            hint="Call qavren_jvm.attach() first.",
        )


def default_ort() -> Ort:
    """The ONNX Runtime in which this process opens its own sessions."""
    return process.setup.call(_default_ort)


def ort_of(java_object: Any) -> Ort:
    """The ONNX Runtime that an object of its classes belongs to."""
    return _ort_in(java_object.getClass().getClassLoader())


def _ort_in(loader: Any) -> Ort:
    with _lock:
        if loader not in _orts:
            protect_jvm()
            _orts[loader] = Ort(loader)
        return _orts[loader]


def _default_ort() -> Ort:
    global _default
    with _lock:
        start()
        process.notice_thread()
        if _default is None:
            _default = _join(current_settings())
        return _default


def _join(settings: Settings) -> Ort:
    settings.apply_telemetry()
    home = Path(str(jdk.System.getProperty("java.home"))).resolve()
    require_running("java_home", settings.java_home or home, home)
    try:
        if _our_jar and process.runs_only_ort and not Ort.can_load_libraries():
            _unpack_again(_our_jar, settings)
        # A second jar would bind to the first one's library, so one that a host loaded comes first.
        ort = next(iter(_orts.values()), None) or _ort_in(_loader_with_ort(settings))
        _create_environment(ort, settings)
    except jpype.JException as problem:
        raise SetupError(
            f"ONNX Runtime Java did not start: {problem.getCause() or problem}",
            hint=_remedy(settings),
        ) from problem
    jar = settings.jar or _our_jar or _location(ort)
    if settings.jar and (named := ort_jar.version_of(settings.jar)):
        require_running("the version of jar", named, ort.version)
    require_running("ort_version", settings.ort_version or ort.version, ort.version)
    names = ("artifact", "classpath", "jvm_args", *ENVIRONMENT_SETTINGS)
    note_in_force(settings, *names, ort_version=ort.version, jar=jar, java_home=home)
    log_level_setters.append(lambda level: default_ort().set_log_level(level))
    if process.runs_only_ort:
        ort.remove_unused_temporary_folder()
    return ort


def _unpack_again(jar: Path, settings: Settings) -> None:
    """A start trusts the sizes and dates of the libraries. Now every byte is checked."""
    is_ours = Path(str(jdk.System.getProperty(libraries.PROPERTY))).is_relative_to(settings.cache)
    if is_ours and not libraries.unpacked(jar, settings, thorough=True):
        jdk.System.clearProperty(libraries.PROPERTY)  # in a read-only cache, ORT has to unpack them


def _remedy(settings: Settings) -> str:
    temporary = Path(str(jdk.System.getProperty("java.io.tmpdir")))
    if libraries.can_load_from(temporary):
        return "`qavren-jvm doctor` shows which jar and JVM are in use."
    can_use_cache = process.runs_only_ort and not libraries.can_load_from(settings.cache)
    setting = "QAVREN_JVM_CACHE_DIR" if can_use_cache else "Java's property java.io.tmpdir"
    return f"{temporary} is mounted noexec. Set {setting} to a folder that is not."


def _loader_with_ort(settings: Settings) -> Any:
    loader = jdk.JPypeContext.getInstance().getClassLoader()
    if not _our_jar and loader.getResource(ort_jar.SESSION_CLASS) is None:
        jpype.addClassPath(str(ort_jar.resolve(settings)))
    return jpype.JClass("ai.onnxruntime.OrtSession").class_.getClassLoader()


def _create_environment(ort: Ort, settings: Settings) -> None:
    environments, level = ort["OrtEnvironment"], ort.constant(settings.log_level)
    if settings.global_threads:
        pools = ort["OrtEnvironment$ThreadingOptions"]()
        pools.setGlobalIntraOpNumThreads(settings.global_threads[0])
        pools.setGlobalInterOpNumThreads(settings.global_threads[1])
        try:
            environments.getEnvironment(level, environments.DEFAULT_NAME, pools)
        finally:
            pools.close()
    elif settings.log_level is not LogLevel.WARNING:
        environments.getEnvironment(level)
    if process.runs_only_ort and not settings.telemetry:
        ort.environment.setTelemetry(False)


def _location(ort: Ort) -> Path | None:
    from urllib.parse import unquote

    source = ort["OrtSession"].class_.getProtectionDomain().getCodeSource()
    url = source and source.getLocation()
    return Path(unquote(str(url.getPath()))) if url else None
