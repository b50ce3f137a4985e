"""Services that are given as what they ship."""

import json
import shutil
import zipfile

import pytest

from qavren_jvm._artifacts import cache
from qavren_jvm._artifacts.coordinate import Coordinate
from qavren_jvm._artifacts.services import archives
from qavren_jvm._artifacts.services.service import resolve
from qavren_jvm._options import SessionOptions, Settings
from qavren_jvm.errors import SetupError, UnsupportedError
from qavren_jvm.parity.spec import Spec

from support import OLDEST, cli, compile_java, doubler, edited, java, model, ort_jar, saved


def archive(path, entries, compression=zipfile.ZIP_STORED):
    """An entry is a file, or text."""
    with zipfile.ZipFile(path, "w", compression) as made:
        for name, content in entries.items():
            made.writestr(name, content if isinstance(content, str) else content.read_bytes())
    return path


def small_ort(folder, version):
    """Enough of the jar to be found, though not to be run."""
    manifest = f"Implementation-Title: onnxruntime\nImplementation-Version: {version}\n"
    entries = {"ai/onnxruntime/OrtSession.class": "", "META-INF/MANIFEST.MF": manifest}
    return archive(folder / f"onnxruntime-{version}.jar", entries)


@pytest.fixture
def settings(tmp_path):
    return Settings(cache_dir=tmp_path / "cache")


@pytest.fixture(scope="module")
def boot_jar(tmp_path_factory):
    coordinate = Coordinate("com.microsoft.onnxruntime", "onnxruntime-extensions", "0.13.0")
    jars = {"ort": ort_jar(OLDEST), "extensions": cache.fetch(coordinate, Settings())}
    entries = {f"BOOT-INF/lib/{name}.jar": jar for name, jar in jars.items()}
    return archive(tmp_path_factory.mktemp("service") / "service.jar", entries)


@pytest.mark.parametrize("entry", ["BOOT-INF/lib/a.jar", "WEB-INF/lib/a.jar", "../../../a.jar"])
def test_only_the_runtime_is_extracted_and_only_into_the_cache(tmp_path, settings, entry):
    inner, other = small_ort(tmp_path, "1.20.0"), archive(tmp_path / "b.jar", {"B.class": ""})
    app = archive(tmp_path / "app.war", {"lib/b.jar": other, entry: inner}, zipfile.ZIP_DEFLATED)
    before = set(tmp_path.rglob("*.jar"))
    service = resolve(app, settings)
    assert service.jar.read_bytes() == inner.read_bytes()
    assert set(tmp_path.rglob("*.jar")) - before == {service.jar}
    assert service.jar.is_relative_to(settings.cache)
    assert service.notes == (f"The service runs ONNX Runtime 1.20.0 (app.war!/{entry}).",)


def test_a_class_is_seen_across_two_reads(tmp_path, settings, monkeypatch):
    monkeypatch.setattr(archives, "_CHUNK", 7)
    app = archive(tmp_path / "app.jar", {"lib/a.jar": small_ort(tmp_path, "1.20.0")})
    assert [found.version for found in archives.search(app, "app", settings)] == ["1.20.0"]


def test_a_jar_that_begins_with_a_launch_script(tmp_path, settings):
    app = archive(tmp_path / "app.jar", {"BOOT-INF/lib/a.jar": small_ort(tmp_path, "1.20.0")})
    app.write_bytes(b"#!/bin/bash\nexit 0\n" + app.read_bytes())
    assert "1.20.0" in resolve(app, settings).notes[0]


def test_a_shaded_jar_has_the_version_of_the_pom_in_it(tmp_path, settings):
    pom = "META-INF/maven/com.microsoft.onnxruntime/onnxruntime/pom.xml"
    entries = {"ai/onnxruntime/OrtSession.class": "", "META-INF/MANIFEST.MF": "Main-Class: App"}
    with zipfile.ZipFile(ort_jar(OLDEST)) as real:
        app = archive(tmp_path / "all.jar", entries | {pom: real.read(pom).decode()})
    service = resolve(app, settings)
    assert (service.jar, OLDEST in service.notes[0]) == (app, True)


def test_a_folder_may_hold_one_version_twice_but_not_two(tmp_path, settings):
    (lib := tmp_path / "app/lib").mkdir(parents=True)
    shutil.copy(jar := small_ort(lib, "1.20.0"), lib / "renamed.jar")
    assert resolve(lib.parent, settings).jar == jar
    small_ort(lib.parent, "1.18.0")
    with pytest.raises(SetupError, match=r"2 versions.*1.20.0 \(lib/onnx.* and .*1.18.0 \(onnx"):
        resolve(lib.parent, settings)


def test_what_cannot_be_tested_is_named(tmp_path, settings):
    with pytest.raises(SetupError, match="no ONNX Runtime"):
        resolve(thin := archive(tmp_path / "thin.jar", {"App.class": ""}), settings)
    with pytest.raises(UnsupportedError, match=r"old.jar!/a.jar.*1.16.3 is too old"):
        resolve(archive(tmp_path / "old.jar", {"a.jar": small_ort(tmp_path, "1.16.3")}), settings)
    thin.write_bytes(thin.read_bytes()[:30])
    with pytest.raises(SetupError, match=r"Cannot read thin\.jar"):
        resolve(thin, settings)
    with pytest.raises(SetupError, match="No such file"):
        resolve(tmp_path / "pom.xml", settings)


def test_a_service_counts_as_one_jar_and_keeps_the_other_options(boot_jar):
    spec = Spec(service=boot_jar, python_options=SessionOptions(intra_op_threads=1))
    assert spec.reads_inputs_once
    assert not Spec(service=boot_jar, ort_version="1.20.0").reads_inputs_once
    assert len(spec.options.custom_op_libraries) == 1
    assert spec.python_options.differences(spec.options) == ["intra_op_threads"]


def test_extensions_that_the_user_names_are_not_registered_twice(boot_jar):
    own = SessionOptions(custom_op_libraries="libortextensions.so")
    spec = Spec(service=boot_jar, options=own)
    spec.jars(notes := [])
    assert spec.options == own
    assert "in place of the service's" in notes[-1]


def test_extensions_are_registered_on_both_sides(tmp_path, boot_jar):
    plain = model("g(string[n] x) => (string[n] y) { y = ai.onnx.contrib.StringUpper(x) }")
    content = edited(plain, lambda m: m.opset_import.add(domain="ai.onnx.contrib", version=1))
    arguments = [saved(tmp_path, content), "--service", boot_jar, "--json"]
    for command in (["parity", "--no-edge-cases"], ["check"]):
        report = json.loads(cli(*command, *arguments, check=0).stdout)
        assert report["java_versions"] == [OLDEST]
        assert "service.jar!/BOOT-INF/lib/ort.jar" in " ".join(report["notes"])


@pytest.mark.slow
def test_a_recording_is_replayed_with_the_service(tmp_path, boot_jar):
    (source := tmp_path / "App.java").write_text("""
        import ai.onnxruntime.*;
        public class App { public static void main(String[] args) throws Exception {
            var env = OrtEnvironment.getEnvironment();
            var x = OnnxTensor.createTensor(env, new float[][] {{1, 2, 3, 4}});
            env.createSession(args[0]).run(java.util.Map.of("x", x)).close();
        } }""")
    app = java([ort_jar(), compile_java(tmp_path, source)], "App", saved(tmp_path, doubler()))
    cli("record", "-o", recording := tmp_path / "recording", "--", *app, check=0)
    report = json.loads(cli("parity", recording, "--service", boot_jar, "--json", check=0).stdout)
    assert report["java_versions"] == [OLDEST]
    assert "service.jar!/BOOT-INF/lib/ort.jar" in " ".join(report["notes"])
