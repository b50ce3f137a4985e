"""Real Jep and PemJa hosts."""

import importlib.metadata
import importlib.util
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from qavren_jvm._artifacts import cache
from qavren_jvm._artifacts.coordinate import Coordinate
from qavren_jvm._options import Settings

from support import ROOT, compile_java, java, ort_jar

PROGRAMS = Path(__file__).parent / "programs"
# Or glibc keeps some freed tensors for each thread, which looks like a leak.
_PROMPT_FREEING = {"MALLOC_MMAP_THRESHOLD_": str(1 << 20)}


@pytest.fixture(scope="session")
def start_host(tmp_path_factory):
    """Starts one of the Java programs. `loaded` says where it and its jars are."""
    jep = Path(importlib.util.find_spec("jep").origin).parent
    pemja = Coordinate("com.alibaba", "pemja", importlib.metadata.version("pemja"))
    jars = [next(jep.glob("jep-*.jar")), cache.fetch(pemja, Settings())]
    classes, launcher = tmp_path_factory.mktemp("classes"), tmp_path_factory.mktemp("launcher")
    compile_java(classes, *PROGRAMS.glob("*.java"), classpath=[*jars, ort_jar()])
    shutil.move(classes / "Plugin.class", launcher)
    path = os.pathsep.join([str(PROGRAMS), str(ROOT / "examples/hosts"), *sys.path])

    def start(bridge, *arguments, loaded="class path", options=()):
        classpath = [classes, *jars, ort_jar()]
        options = [*options, f"-Dbridge={bridge}", f"-Dpython={sys.executable}"]
        options.append(f"-Djava.library.path={jep}")
        if loaded == "module path":
            options += ["--module-path", classpath.pop(), "--add-modules", "ALL-MODULE-PATH"]
        elif loaded == "plug-in":
            options += ["Plugin", os.pathsep.join(map(str, classpath))]
            classpath = [launcher]
        return subprocess.Popen(
            java(classpath, *options, *arguments),
            env=os.environ | {"PYTHONPATH": path, "PYTHONUNBUFFERED": "1"} | _PROMPT_FREEING,
            cwd=classes,  # where a crash would leave its log
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        )

    return start
