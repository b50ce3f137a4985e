"""Damage to what is made from a jar or a wheel, always in a cache of the test's own."""

import json
import os
import shutil
import subprocess
import sys
import tracemalloc
import zipfile

import pytest

import qavren_jvm as qj
from qavren_jvm._artifacts import class_archive, libraries, repair, seals, wheels
from qavren_jvm._options import Settings

from damage import DAMAGES, altered, cut
from support import NEWEST, cli, doubler, ort_jar, python, saved, tool

RUN = """
import logging, qavren_jvm as qj, sys
logging.basicConfig(level="DEBUG")
print(qj.OrtSession(sys.argv[1])([[1, 2, 3, 4]]).sum())
"""


@pytest.fixture
def own(tmp_path, monkeypatch):
    """A cache that holds only the jar, on a machine with no other source of it."""
    (jars := tmp_path / "cache/jars").mkdir(parents=True)
    seals.seal(shutil.copy(ort_jar(), jars / ort_jar().name))
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.delenv("QAVREN_JVM_JAR", raising=False)
    for name, value in {"CACHE_DIR": jars.parent, "ORT_VERSION": NEWEST, "OFFLINE": 1}.items():
        monkeypatch.setenv(f"QAVREN_JVM_{name}", str(value))
    return jars.parent


def start(cache, **variables):
    """What it logged. Nothing but the result may reach standard output."""
    finished = python(RUN, saved(cache.parent, doubler()), **variables)
    assert finished.stdout == "20.0\n"
    return finished.stderr


def rot(entry, file, damage=altered):
    """Damage that leaves the stamp as it is sealed, as a failing disk's would."""
    seal = entry.with_name(entry.name + seals.SUFFIX)
    name = file.relative_to(entry).as_posix()
    checksum = json.loads(seal.read_text())[name][0]
    damage(file)
    seals.seal(entry, [file])
    seal.write_text(json.dumps({name: [checksum, *json.loads(seal.read_text())[name][1:]]}))


def small_jar(folder, **members):
    with zipfile.ZipFile(jar := folder / "small.jar", "w", zipfile.ZIP_DEFLATED) as archive:
        for suffix, content in members.items():
            archive.writestr(
                f"ai/onnxruntime/native/{libraries.platform_name()}/a.{suffix}", content
            )
    return jar


def test_only_libraries_are_unpacked_and_never_whole_in_memory(tmp_path):
    jar = small_jar(tmp_path, dll=bytes(20_000_000), pdb=b"symbols")
    tracemalloc.start()
    folder = libraries.unpacked(jar, Settings(cache_dir=tmp_path))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert {file.name: file.stat().st_size for file in folder.iterdir()} == {"a.dll": 20_000_000}
    assert peak < 3_000_000


@pytest.mark.parametrize("damage", [*DAMAGES, os.unlink])
def test_a_damaged_library_is_unpacked_again(tmp_path, damage, caplog):
    jar, settings = small_jar(tmp_path, so=b"code" * 100), Settings(cache_dir=tmp_path)
    damage(library := libraries.unpacked(jar, settings) / "a.so")
    assert libraries.unpacked(jar, settings) == library.parent
    assert library.read_bytes() == b"code" * 100
    assert f"{library} was damaged" in caplog.text


def test_a_users_damaged_jar_is_named(tmp_path):
    altered(jar := small_jar(tmp_path, so=os.urandom(10_000)))
    with pytest.raises(qj.SetupError, match=r"small\.jar is damaged"):
        libraries.unpacked(jar, Settings(cache_dir=tmp_path))
    assert not list(tmp_path.rglob("*.part"))


def test_doctor_finds_what_no_stamp_shows(own):
    (jar,) = own.glob("jars/*.jar")
    folder = libraries.unpacked(jar, Settings(cache_dir=own))
    rot(folder, library := max(folder.iterdir(), key=os.path.getsize))
    assert not repair.damage(Settings(cache_dir=own))
    assert f"{library} was damaged" in cli("doctor", check=0).stderr
    rot(jar, jar)
    for command in ("doctor", "fetch"):
        (finding,) = json.loads(cli(command, "--json").stdout)["findings"]
        assert f"{jar} is damaged" in finding["message"]


@pytest.mark.parametrize("writable", [True, False])
@pytest.mark.parametrize("choose", [min, max])
def test_a_library_that_fails_to_load_is_unpacked_again_for_the_same_start(own, choose, writable):
    (jar,) = own.glob("jars/*.jar")
    folder = libraries.unpacked(jar, Settings(cache_dir=own))
    library = choose(folder.iterdir(), key=os.path.getsize)
    rot(folder, library, lambda file: file.write_bytes(bytes(file.stat().st_size)))
    # Permissions do not stop root.
    read_only = """
from qavren_jvm._artifacts import seals
def refuse(target): raise PermissionError(target)
seals.drafting = refuse
"""
    code = RUN if writable else read_only + RUN
    finished = python(code, saved(own.parent, doubler()), QAVREN_JVM_JVM_ARGS="-Dno.archive")
    assert finished.stdout.endswith("20.0\n")
    assert (f"{library} was damaged" in finished.stderr) == writable


@pytest.mark.slow
def test_workers_use_the_class_archive_that_doctor_writes_and_leave_nothing(own):
    code = """
        import pathlib, psutil, support, sys, qavren_jvm as qj
        from qavren_jvm.parity.sides import Side, pool
        jar = pathlib.Path(sys.argv[1])
        side = Side("Java", support.doubler(), "jvm", qj.SessionOptions(), jar)
        with pool.WorkerPool() as workers:
            workers.load([side])
            (worker,) = psutil.Process().children()
            print("/cache/classes/" in pathlib.Path(f"/proc/{worker.pid}/maps").read_text())
    """
    (jar,) = own.glob("jars/*.jar")
    assert python(code, jar).stdout == "False\n"
    assert not list(own.glob("classes/*"))
    cli("doctor", check=0)
    assert python(code, jar).stdout == "True\n"
    assert sorted(file.suffix for file in own.glob("classes/*")) == [".jsa", ".seal"]


def test_doctor_starts_with_the_users_class_path(own, monkeypatch):
    monkeypatch.setenv("QAVREN_JVM_CLASSPATH", str(own / "missing.jar"))
    assert "missing.jar does not exist" in cli("doctor", check=1).stdout


def test_doctor_names_damage_elsewhere_and_fetch_clears_it(own):
    folder = libraries.unpacked(small_jar(own.parent, so=b"code"), Settings(cache_dir=own))
    cut(folder / "a.so")
    assert f"{folder / 'a.so'} has changed" in cli("doctor", check=0).stdout
    cli("fetch", check=0)
    assert not folder.exists()


@pytest.mark.slow
def test_the_class_archive_cannot_harm(own):
    start(own, JDK_JAVA_OPTIONS="-XX:-UseCompressedOops --add-modules=java.sql")
    (archive,) = own.glob("classes/*.jsa")
    assert archive.stat().st_mode & 0o200
    mapped = "import pathlib; assert '.jsa' in pathlib.Path('/proc/self/maps').read_text()"
    assert python(RUN + mapped, saved(own.parent, doubler())).stdout == "20.0\n"

    rot(archive, archive)
    assert "SharedArchiveFile" not in start(own)
    assert "SharedArchiveFile" in start(own)

    archive.write_bytes(b"for another JVM" * 1000)
    seals.seal(archive)
    assert "SharedArchiveFile" in start(own)
    assert {file.suffix for file in archive.parent.iterdir()} == {".jsa", ".seal"}


def test_killed_processes_cannot_fill_the_cache(tmp_path, monkeypatch):
    monkeypatch.setattr(class_archive, "_due", [])
    (tmp_path / "lib").mkdir()
    (tmp_path / "lib/modules").touch()
    for _ in range(100):
        assert class_archive.arguments(tmp_path, [], [], Settings(cache_dir=tmp_path))
    assert len(list(tmp_path.glob("classes/*"))) < 40


@pytest.mark.slow
def test_a_damaged_wheel_is_named_offline_and_installed_again(tmp_path):
    online, offline = Settings(cache_dir=tmp_path), Settings(cache_dir=tmp_path, offline=True)
    folder = wheels.wheel_folder("1.20.1", online)
    shutil.copytree(folder, tmp_path / "copy", copy_function=shutil.copy)  # with new dates
    shutil.rmtree(folder)
    (tmp_path / "copy").replace(folder)
    python("import onnxruntime", PYTHONPATH=str(folder))
    assert wheels.wheel_folder("1.20.1", offline) == folder

    cut(compiled := next(folder.rglob("*.pyc")))
    with pytest.raises(qj.SetupError, match=f"{compiled.name} is damaged"):
        wheels.wheel_folder("1.20.1", offline)
    repair.mend(online)

    (seal,) = folder.parent.glob("*.seal")
    seal.unlink()
    assert wheels.wheel_folder("1.20.1", offline) == folder
    seal.unlink()
    altered(folder / "onnxruntime/__init__.py")
    with pytest.raises(qj.SetupError, match=r"__init__\.py is damaged"):
        wheels.wheel_folder("1.20.1", offline)
    python("import onnxruntime", PYTHONPATH=str(wheels.wheel_folder("1.20.1", online)))


@pytest.mark.slow
def test_a_cache_on_a_noexec_mount(own, tmp_path, monkeypatch):
    isolated = [tool("unshare"), "--map-root-user", "--mount"]
    if subprocess.run([*isolated, "true"]).returncode:
        pytest.skip("this machine does not let a process have mounts of its own")
    wheels.cached_wheel("1.20.1", Settings(cache_dir=own))
    (mount := tmp_path / "noexec").mkdir()
    monkeypatch.setenv("QAVREN_JVM_CACHE_DIR", str(mount))
    script = """
        mount -t tmpfs -o noexec none "$1" && cp -a "$2"/. "$1"
        "$0" -c "$3" "$4" && "$0" -c "$3" "$4"
        "$0" -m qavren_jvm parity "$4" --wheel-version 1.20.1
        ! JAVA_TOOL_OPTIONS=-Djava.io.tmpdir="$1" "$0" -m qavren_jvm doctor
    """
    arguments = [sys.executable, mount, own, RUN, saved(tmp_path, doubler())]
    finished = subprocess.run(
        [*isolated, "sh", "-ec", script, *arguments], capture_output=True, text=True, timeout=120
    )
    assert finished.returncode == 0, finished.stdout + finished.stderr
    assert finished.stdout.startswith("20.0\n20.0\n")
    assert "is mounted noexec. Set QAVREN_JVM_CACHE_DIR" in finished.stdout
