"""The programs in examples/hosts, and what must never harm a host."""

import re
import runpy
import signal
import textwrap

import jpype
import numpy as np
import pytest

import qavren_jvm as qj
from qavren_jvm._backends.jvm.hosts.attach import TESTED_JPYPE_VERSIONS

from support import (
    EVERY_PATH,
    NEWEST,
    ROOT,
    compile_java,
    doubler,
    minilm,
    ort_jar,
    python,
    saved,
    wheel,
)

EXAMPLES = ROOT / "examples/hosts"
OWN_SESSION = f"""
    import pytest
    from qavren_jvm import java
    qj.attach()
    qj.attach()
    model = bytes.fromhex("{doubler().hex()}")
    with pytest.raises(qj.ModelError):  # which Java throws
        qj.OrtSession(model.replace(b"Add", b"Odd"))
    with pytest.raises(Exception, match="KeyError: 'x'"):
        java.as_java_function(lambda tensors: tensors["x"]).apply(java.to_java({{}}))
    session = qj.OrtSession(model)
    print([session([[1, 2, 3, 4]]) for _ in range({len(EVERY_PATH)})][-1])
"""


def assert_right_and_shared(output):
    feed = runpy.run_path(EXAMPLES / "embedding.py")["feed"]
    backend = "native" if wheel() == NEWEST else "jvm"  # bits differ between releases
    with qj.OrtSession(minilm(), backend=backend) as own:
        expected = [own.run(feed(seed))["last_hidden_state"][0, 0, :4] for seed in range(8)]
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


@pytest.fixture
def serve(start_host, tmp_path):
    """Starts a host that lends a session to `code`, and prints our errors."""

    def start(bridge, code, model=None, options=()):
        body = textwrap.indent(textwrap.dedent(code), "    ")
        script = f"import qavren_jvm as qj\ntry:\n{body}\nexcept qj.QavrenError as e: print(e)\n"
        (tmp_path / "script.py").write_text(script)
        model = model or saved(tmp_path, doubler())
        return start_host(bridge, "Service", model, tmp_path / "script.py", options=options)

    return start


def output_of(host):
    with host:
        try:
            output = host.communicate(timeout=60)[0]
        finally:
            host.kill()
    assert host.returncode == 0, output
    assert "Java still has its session" in output
    return output


@pytest.mark.slow
@pytest.mark.parametrize(
    ("bridge", "ending"),
    [("jep", signal.SIGTERM), ("jep", signal.SIGINT), ("jep", None), ("pemja", signal.SIGTERM)],
)
def test_a_host_keeps_its_session_signals_and_hooks(serve, bridge, ending):
    code = "qj.attach(); import embedding; embedding.embed_from_threads(java_session)"
    with serve(bridge, code, minilm()) as host:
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
    ("bridge", "option", "code", "expected"),
    [
        ("jep", None, "qj.OrtSession.from_java(java_session)", "attach() first"),
        ("pemja", None, "qj.ort_version()", "attach() first"),
        ("jep", None, "import jpype; jpype.__version__ = '9'; qj.attach()", "JPype1==1.8.1"),
        ("pemja", None, "import pemja.version as v; v.__version__ = '0.6.0'; qj.attach()", "0.6.3"),
        ("jep", "-Dsubinterpreter=true", "qj.attach()", "SharedInterpreter"),
        ("pemja", "-Dsubinterpreter=true", "qj.attach()", "MULTI_THREAD"),
        ("jep", "-Djava.system.class.loader=ClosedLoader", "qj.attach()", "org.jpype.jar"),
    ],
)
def test_nothing_kills_a_host(serve, bridge, option, code, expected):
    assert expected in output_of(serve(bridge, code, options=filter(None, [option])))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("bridge", "options"),
    [("jep", []), ("pemja", ["-Dsecond=true"]), ("pemja", ["-Delsewhere=true"])],
)
def test_any_interpreter_can_attach_and_open_a_session(serve, bridge, options):
    assert "[[2. 4. 6. 8.]]" in output_of(serve(bridge, OWN_SESSION, options=options))


@pytest.mark.slow
@pytest.mark.parametrize("bridge", ["jep", "pemja"])
def test_the_manuals_calls_work_unchanged_in_a_host(serve, tmp_path, bridge):
    """That example passes our objects to methods that it calls through JPype."""
    example = re.search(r"```python\n(.*?)```", (ROOT / "docs/hosts.md").read_text(), re.S)[1]
    example = example.replace('"model.onnx"', repr(str(tmp_path / "model.onnx")))
    assert "[[2. 2. 2. 2.]]" in output_of(serve(bridge, f"qj.attach()\n{example}"))
