"""Starts a JVM inside this process, leaving Python's signals and exit as they were."""

import logging
import os
import re
import sys
import threading
from pathlib import Path

import jpype

from qavren_jvm._artifacts import class_archive, libraries
from qavren_jvm._artifacts.java_home import java_home, jvm_library
from qavren_jvm._backends.jvm.classes import jdk
from qavren_jvm._backends.jvm.startup import faults
from qavren_jvm._options import Settings
from qavren_jvm._options.settings import note_in_force
from qavren_jvm.errors import SetupError

_log = logging.getLogger(__name__)
_ALWAYS = ("-Xrs", "--enable-native-access=ALL-UNNAMED")  # -Xrs leaves Ctrl-C and TERM to Python
# For a JVM that runs only ORT, whose tensors live outside the Java heap.
_ORT_ONLY = ("-XX:-UsePerfData",)
_SMALL_HEAP = ("-XX:+UseSerialGC", "-Xms16m", "-Xmn8m")
_SMALL_ADDRESS_SPACE = (
    "-Xmx256m",
    "-XX:CompressedClassSpaceSize=32m",
    "-XX:ReservedCodeCacheSize=32m",
)
# Other arguments might not suit the class archive. These are the ones that a worker gets.
_SUITS_ARCHIVE = (
    "-XX:TieredStopAtLevel=",
    "-XX:-CreateCoredumpOnCrash",
    "-XX:ErrorFile=",
    "-Djava.io.tmpdir=",
)


def jpype_jar() -> Path:
    return Path(jpype.__file__).resolve().parents[1] / "org.jpype.jar"


def launch(settings: Settings, jar: Path | None) -> None:
    home = java_home(settings)
    library = jvm_library(home)
    tuning = _tuning(settings, home, jar) if jar and not settings.classpath else []
    _log.debug("Starting the JVM in %s with the jar %s and %s", home, jar, tuning)
    faults.before_launch()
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
        ) from problem
    faults.protect_jvm(idle=True)
    note_in_force(settings, "classpath", "jvm_args", java_home=home)
    if threading.current_thread() is not threading.main_thread():
        jdk.Thread.detach()  # the JVM's exit would wait for this thread


def _tuning(settings: Settings, home: Path, jar: Path) -> list[str]:
    arguments = list(_ORT_ONLY)
    if not _sizes_its_own_heap(settings):
        arguments += _SMALL_HEAP
        if _address_space_is_limited():
            arguments += _SMALL_ADDRESS_SPACE
    given = _users_arguments(settings)
    if all(each.startswith(_SUITS_ARCHIVE) for each in given):
        classpath = [jar, jpype_jar()]
        if all(str(path).isascii() for path in classpath):  # or JPype turns sharing off
            flags = [*_ALWAYS, *arguments]
            # A worker is killed, so it could neither write an archive nor clear up.
            arguments += class_archive.arguments(home, classpath, flags, settings, learn=not given)
    if folder := libraries.unpacked(jar, settings):
        arguments.append(f"-D{libraries.PROPERTY}={folder}")
    return arguments


def _sizes_its_own_heap(settings: Settings) -> bool:
    """The JVM refuses to start with two collectors, or with heap sizes that contradict."""
    return bool(re.search(r"-Xm[snx]|-XX:\+Use\w+GC\b", " ".join(_users_arguments(settings))))


def _users_arguments(settings: Settings) -> list[str]:
    inherited = (os.environ.get(name, "") for name in ("JAVA_TOOL_OPTIONS", "_JAVA_OPTIONS"))
    return [*settings.jvm_args, *" ".join(inherited).split()]


def _address_space_is_limited() -> bool:
    if sys.platform == "win32":
        return False
    import resource

    return resource.getrlimit(resource.RLIMIT_AS)[0] != resource.RLIM_INFINITY
