import json
import os
import resource
import shlex
import subprocess
import zipfile

import numpy as np
import onnx
import pytest

import qavren_jvm as qj
from qavren_jvm._artifacts.libraries import unpacked
from qavren_jvm._options import Settings
from qavren_jvm._session.loading import signature_of
from qavren_jvm.parity import compare
from qavren_jvm.recording.folders import read_recording
from qavren_jvm.recording.launcher import RecordingLimits, agent_argument, recorder_jar
from qavren_jvm.recording.translation import translate

import sample_models
from support import NEWEST, OLDEST, cli, doubler, java, ort_jar, saved, tool


def runs_of(recording):
    return [
        run for each in read_recording(recording) for run in each.runs(signature_of(each.model()))
    ]


def with_agent(command, folder, **limits):
    return [command[0], agent_argument(folder, RecordingLimits(**limits)), *command[1:]]


@pytest.mark.parametrize("version", [OLDEST, NEWEST])
def test_every_kind_of_value(recorded, version):
    folder = recorded("values", version)
    (session,), (whole, subset) = read_recording(folder), runs_of(folder)
    assert (session.ort_version, session.model_name) == (version, "")
    assert session.cpu
    assert whole.inputs["text"].tolist() == whole.outputs["echo"].tolist() == [['é"\n', "😀"]]
    assert (whole.outputs["bytes"].dtype, whole.outputs["bytes"][0, 0]) == (np.uint8, 200)
    assert [item.tolist() for item in whole.outputs["list"]] == [[[200, 2, 3, 4]]] * 2
    assert whole.outputs["zipped"] == [{"d": 200, "c": 2, "b": 3, "a": 4}]
    assert list(subset.outputs) == ["bytes"]
    by_onnx = onnx.numpy_helper.to_array(onnx.load_tensor(folder / "test_data_set_0/input_0.pb"))
    assert by_onnx.tolist() == [[200, 2, 3, 4]]
    assert [cell.status for cell in compare(folder).cells] == ["bit-identical"]


def test_the_options_that_were_really_set(recorded):
    (session,) = read_recording(recorded("options"))
    translation = translate(session, session.model())
    assert translation.options.optimized_model_path.name == "my model.onnx.optimised"
    assert translation.for_replay()[0] == qj.SessionOptions(
        opt_level="BASIC_OPT",
        execution_mode="PARALLEL",
        intra_op_threads=2,
        memory_pattern=False,
        free_dimension_overrides={"batch": 1},
        config_entries={"note": '"""\nraise SystemExit(9) # é'},
        initializers={"w": np.full(4, 5, np.float32)},
        providers=["CPUExecutionProvider"],
    )
    assert [call.method for call in translation.untranslated] == ["addRunConfigEntry"]
    assert compare(session.folder).passed


def test_threads_jvms_limits_status_and_permissions(subject, tmp_path):
    command = shlex.join(subject("threads", saved(tmp_path, doubler()), 50))
    out = tmp_path / "a b,c=é"
    both = ["sh", "-c", f"{command} & {command}; status=$?; wait; exit $status"]
    parallel = {"JAVA_TOOL_OPTIONS": "-Djava.util.concurrent.ForkJoinPool.common.parallelism=8"}
    flags = ["-o", out, "--max-runs", "20", "--every", "2"]
    finished = cli("record", *flags, "--", *both, check=7, env=os.environ | parallel)
    assert finished.stdout.count("true") == 100
    assert "40 runs of 2 sessions" in finished.stderr
    assert all((run.outputs["y"] == 2 * run.inputs["x"]).all() for run in runs_of(out))
    assert not any(path.stat().st_mode & 0o077 for path in [out, *out.rglob("*")])


def test_a_child_class_loader_beside_another_copy_of_asm(classes, tmp_path):
    (false_asm := tmp_path / "asm/org/objectweb/asm").mkdir(parents=True)
    (false_asm / "ClassReader.class").write_bytes(b"the application's own")
    arguments = ["Isolated", classes, ort_jar(), "loop", saved(tmp_path, doubler()), 3]
    cli(
        "record",
        "-o",
        tmp_path / "out",
        "--",
        *java([classes, tmp_path / "asm"], *arguments),
        check=7,
    )
    assert len(runs_of(tmp_path / "out")) == 3


def test_limits_on_bytes_and_a_model_known_by_its_hash(subject, tmp_path):
    command = subject("loop", path := saved(tmp_path, doubler()), 10)
    subprocess.run(with_agent(command, tmp_path / "out", tensor_bytes=200, model_bytes=0))
    with pytest.raises(qj.RecordingError, match="--model-file"):
        compare(tmp_path / "out")
    assert compare(tmp_path / "out", model_file=path).cells[0].cases_compared == 3


def test_external_data_goes_with_the_model(subject, tmp_path):
    weights = np.ones((4, 4), np.float32)
    content = sample_models.with_weights(
        "g(float[1, 4] x) => (float[1, 4] y) { y = MatMul(x, w) }", w=weights
    )
    external = {"save_as_external_data": True, "location": "w.bin", "size_threshold": 0}
    onnx.save(onnx.load_from_string(content), tmp_path / "m.onnx", **external)
    subprocess.run(with_agent(subject("loop", tmp_path / "m.onnx", 1), tmp_path / "out"))
    (tmp_path / "w.bin").unlink()
    assert compare(tmp_path / "out").passed


@pytest.mark.parametrize("fault", ["unwritable", "full", "bad arguments"])
def test_its_own_failures_never_reach_the_application(subject, tmp_path, fault):
    command = subject("loop", saved(tmp_path, doubler()), 3)
    out = tmp_path / ("model.onnx/out" if fault == "unwritable" else "out")
    traced = with_agent(command, out)
    if fault == "bad arguments":
        traced[1] = f"-javaagent:{recorder_jar()}"
    if fault == "full":  # no file can grow, so the libraries must be unpacked already
        folder = unpacked(ort_jar(), Settings())
        traced[1:1] = [f"-Donnxruntime.native.path={folder}", "-XX:-UsePerfData"]

    def limit():
        if fault == "full":
            resource.setrlimit(resource.RLIMIT_FSIZE, (50, 50))

    finished = subprocess.run(traced, capture_output=True, text=True, preexec_fn=limit)
    assert (finished.returncode, finished.stdout) == (7, "0.0 true\n2.0 true\n4.0 true\n")
    assert finished.stderr.count("qavren-recorder: not recorded") == 1
    assert not list(tmp_path.glob("out/*"))


def test_after_kill_9_each_finished_run_is_readable(subject, tmp_path):
    command = subject("loop", saved(tmp_path, doubler()), 10**9)
    with subprocess.Popen(
        with_agent(command, tmp_path / "out", runs=10**9), stdout=subprocess.PIPE
    ) as app:
        finished = [app.stdout.readline() for _ in range(50)]
        app.kill()
        finished += app.stdout.readlines()
    assert [run.inputs["x"][0, 0] for run in runs_of(tmp_path / "out")][: len(finished)] == list(
        range(len(finished))
    )


def test_the_printed_set_up_works_without_python(subject, tmp_path):
    (argument,) = shlex.split(
        cli("record", "-o", tmp_path / "out", "--print-agent", check=0).stdout
    )
    program, *rest = subject("loop", saved(tmp_path, doubler()), 2)
    subprocess.run([program, argument, *rest])
    assert len(runs_of(tmp_path / "out")) == 2


def test_the_jar_holds_only_our_classes():
    names = zipfile.ZipFile(recorder_jar()).namelist()
    assert all(name.startswith(("qavren/", "META-INF/")) for name in names)


@pytest.mark.slow
def test_under_gradle(classes, tmp_path):
    paths = json.dumps([str(classes), str(ort_jar())])
    arguments = json.dumps(["loop", str(saved(tmp_path, doubler())), "2"])
    (tmp_path / "settings.gradle").touch()
    (tmp_path / "build.gradle").write_text(f"""
        tasks.register('test', JavaExec) {{
            classpath = files({paths})
            mainClass = 'Subject'
            args {arguments[1:-1]}
            ignoreExitValue = true
        }}""")
    cli("record", "-o", "out", "--", tool("gradle"), "--no-daemon", "test", check=0, cwd=tmp_path)
    assert len(runs_of(tmp_path / "out")) == 2
