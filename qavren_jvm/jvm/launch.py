"""Starts a JVM inside this process, leaving Python's signals and exit as they were."""

import faulthandler
import os
import re
import sys
import threading
from pathlib import Path

import jpype

from qavren_jvm import config
from qavren_jvm.artifacts import class_archive, jdk, libraries
from qavren_jvm.errors import SetupError

_ALWAYS = (
    "-Xrs",  # Ctrl-C and SIGTERM stay Python's
    "--enable-native-access=ALL-UNNAMED",
)
# For a JVM that runs only ORT, whose tensors live outside the Java heap.
_ORT_ONLY = ("-XX:-UsePerfData",)
_SMALL_HEAP = ("-XX:+UseSerialGC", "-Xms16m", "-Xmn8m")
_SMALL_ADDRESS_SPACE = (
    "-Xmx256m",
    "-XX:CompressedClassSpaceSize=32m",
    "-XX:ReservedCodeCacheSize=32m",
)


def jpype_jar() -> Path:
    return Path(jpype.__file__).resolve().parents[1] / "org.jpype.jar"


def launch(settings: config.Settings, jar: Path | None) -> None:
    home = jdk.java_home(settings)
    library = jdk.jvm_library(home)
    tuning = _tuning(settings, home, jar) if jar and not settings.classpath else []
    # The JVM uses SIGSEGV for itself. Disabling faulthandler later would remove the JVM's handler.
    faulthandler.disable()
    try:
        jpype.startJVM(
            *_ALWAYS,
            *tuning,
            *settings.jvm_args,
            jvmpath=str(library),
            classpath=[*settings.classpath, *filter(None, [jar])],
            interrupt=True,  # JPype then installs no signal handlers
        )
    except (OSError, RuntimeError) as problem:
        raise SetupError(
            f"The JVM in {home} did not start: {problem}",
            hint="It must be Java 17 or newer, for this processor. Check jvm_args too.",
        ) from None
    config.fix(settings, "classpath", "jvm_args", java_home=home)
    if threading.current_thread() is not threading.main_thread():
        jpype.JClass("java.lang.Thread").detach()  # the JVM's exit would wait for this thread


def _tuning(settings: config.Settings, home: Path, jar: Path) -> list[str]:
    arguments = list(_ORT_ONLY)
    if not _sizes_its_own_heap(settings):
        arguments += _SMALL_HEAP
        if _address_space_is_limited():
            arguments += _SMALL_ADDRESS_SPACE
    if not _users_arguments(settings):  # which might not suit an archive
        classpath = [jar, jpype_jar()]
        if all(str(path).isascii() for path in classpath):  # or JPype turns sharing off
            arguments += class_archive.arguments(home, classpath, [*_ALWAYS, *arguments], settings)
    if folder := libraries.unpacked(jar, settings):
        arguments.append(f"-Donnxruntime.native.path={folder}")
    return arguments


def _sizes_its_own_heap(settings: config.Settings) -> bool:
    """The JVM refuses to start with two collectors, or with heap sizes that contradict."""
    return bool(re.search(r"-Xm[snx]|-XX:\+Use\w+GC\b", _users_arguments(settings)))


def _users_arguments(settings: config.Settings) -> str:
    inherited = (os.environ.get(name, "") for name in ("JAVA_TOOL_OPTIONS", "_JAVA_OPTIONS"))
    return " ".join([*settings.jvm_args, *inherited]).strip()


def _address_space_is_limited() -> bool:
    if sys.platform == "win32":
        return False
    import resource

    return resource.getrlimit(resource.RLIMIT_AS)[0] != resource.RLIM_INFINITY
