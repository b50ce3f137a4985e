"""The programs in examples/hosts, and what must never harm a host."""

import importlib.util
import os
import re
import runpy
import signal
import subprocess
import sys
import textwrap
from pathlib import Path

import jpype
import numpy as np
import pytest

import qavren_jvm as qj
from qavren_jvm._backends.jvm.hosts.attach import TESTED_JPYPE_VERSIONS

from support import ROOT, compile_java, java, minilm, ort_jar, python

EXAMPLES = ROOT / "examples/hosts"
SUPPORT_JAR = Path(jpype.__file__).parents[1] / "org.jpype.jar"


def assert_right_and_shared(output):
    feed = runpy.run_path(EXAMPLES / "embedding.py")["feed"]
    with qj.OrtSession(minilm(), backend="native") as native:
        expected = [native.run(feed(seed))["last_hidden_state"][0, 0, :4] for seed in range(8)]
    got = [line.split()[1:] for line in output.splitlines() if line.startswith("embedding")]
    np.testing.assert_array_equal(np.array(got, np.float32), expected)
    grown = int(re.search(r"grew by (-?\d+) MB", output)[1])
    print(f"borrowing grew the process by {grown} MB")
    assert grown < minilm().stat().st_size / 1e6 / 2


def test_python_starts_a_host_with_ort_in_a_child_class_loader(tmp_path):
    classes = compile_java(tmp_path, EXAMPLES / "PluginHost.java")
    finished = python(
        (EXAMPLES / "start_host.py").read_text(),
        classes,
        ort_jar(),
        minilm(),
        PYTHONPATH=str(EXAMPLES),
        QAVREN_JVM_OFFLINE="1",
        QAVREN_JVM_CACHE_DIR=str(tmp_path / "unused"),
    )
    assert_right_and_shared(finished.stdout)
    assert "Java called Python and got [2]" in finished.stdout
    assert not (tmp_path / "unused").exists()


def test_an_application_sets_up_ort_first_and_gets_no_tuning(tmp_path):
    code = """
        import sys, jpype, qavren_jvm as qj, support
        from qavren_jvm import java
        qj.configure(classpath=[sys.argv[1]])
        java.start()
        environments = jpype.JClass("ai.onnxruntime.OrtEnvironment")
        pools = jpype.JClass("ai.onnxruntime.OrtEnvironment$ThreadingOptions")()
        level = jpype.JClass("ai.onnxruntime.OrtLoggingLevel").ORT_LOGGING_LEVEL_ERROR
        environments.getEnvironment(level, "host", pools)  # throws if one exists
        assert qj.OrtSession(support.doubler())([[1, 2, 3, 4]]).sum() == 20
        management = jpype.JClass("java.lang.management.ManagementFactory")
        print(management.getRuntimeMXBean().getInputArguments())
    """
    assert not re.search("Xmn|SerialGC|native.path", python(code, tmp_path).stdout)


def test_attach_outside_a_host():
    assert jpype.__version__ in TESTED_JPYPE_VERSIONS
    assert "found no JVM" in python("import qavren_jvm as qj; qj.attach()", check=False).stderr


@pytest.fixture(scope="module")
def jep_host(tmp_path_factory):
    package = Path(importlib.util.find_spec("jep").origin).parent
    jars = [next(package.glob("jep-*.jar")), ort_jar()]
    classes = compile_java(
        tmp_path_factory.mktemp("jep"), EXAMPLES / "JepHost.java", classpath=jars
    )

    def start(script, support=(SUPPORT_JAR,)):
        arguments = [f"-Djava.library.path={package}", "JepHost", minilm(), script]
        return subprocess.Popen(
            java([classes, *jars, *support], *arguments),
            env=os.environ | {"PYTHONPATH": os.pathsep.join([str(EXAMPLES), *sys.path])},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        )

    return start


@pytest.mark.slow
@pytest.mark.parametrize("ending", [signal.SIGTERM, signal.SIGINT, None])
def test_a_jep_host_keeps_its_session_signals_and_hooks(jep_host, ending):
    with jep_host(EXAMPLES / "in_jep.py") as host:
        output = ""
        while "Java still has its session" not in output:
            line = host.stdout.readline()
            assert line, output
            output += line
        host.send_signal(ending) if ending else host.stdin.close()
        assert host.wait(60) == (128 + ending if ending else 0)
        assert host.stdout.read() == "The shutdown hook finished\n"
    assert_right_and_shared(output)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("code", "support", "expected"),
    [
        ("qj.OrtSession.from_java(java_session)", [SUPPORT_JAR], "attach() first"),
        ("qj.ort_version()", [SUPPORT_JAR], "attach() first"),
        ("qj.attach()", [], "org.jpype.jar"),
        ("import jpype; jpype.__version__ = '9'; qj.attach()", [SUPPORT_JAR], "JPype1==1.8.1"),
        (
            "qj.attach(); qj.attach(); import support; "
            "print(qj.OrtSession(support.doubler())([[1, 2, 3, 4]]), flush=True)",
            [SUPPORT_JAR],
            "[[2. 4. 6. 8.]]",
        ),
    ],
)
def test_nothing_kills_a_jep_host(jep_host, tmp_path, code, support, expected):
    script = f"""
        import qavren_jvm as qj
        try:
            {code}
        except qj.QavrenError as error:
            print(error, flush=True)
    """
    (tmp_path / "script.py").write_text(textwrap.dedent(script))
    with jep_host(tmp_path / "script.py", support) as host:
        output = host.communicate(timeout=60)[0]
    assert host.returncode == 0
    assert expected in output
    assert "Java still has its session" in output
