"""Downloads come from a repository that the test serves on this machine."""

import hashlib
import http.server
import io
import shutil
import threading
import zipfile
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import pytest

import qavren_jvm as qj
from qavren_jvm._artifacts import cache, clients, ort_jar, repair
from qavren_jvm._artifacts.coordinate import Coordinate
from qavren_jvm._options import Settings

from damage import DAMAGES, cut
from support import NEWEST, cli, functions_called, tool

SAMPLE = Coordinate("org.example", "sample", "1.0")


def publish(root, coordinate):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        archive.writestr("name.txt", str(coordinate) * 100)
    (jar := root / coordinate.path).parent.mkdir(parents=True)
    jar.write_bytes(content.getvalue())
    jar.with_suffix(".jar.sha1").write_text(hashlib.sha1(content.getvalue()).hexdigest())
    return jar


def list_versions(repository, *versions):
    listed = "".join(f"<version>{each}</version>" for each in versions)
    index = repository.root / ort(versions[0]).project_folder / "maven-metadata.xml"
    index.write_text(f"<metadata><versioning><versions>{listed}</versions></versioning></metadata>")
    return index


def ort(version):
    return Coordinate(ort_jar.GROUP, "onnxruntime", version)


@pytest.fixture
def repository(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    (root := tmp_path / "served").mkdir()

    class Handler(http.server.SimpleHTTPRequestHandler):
        def log_message(self, *_):
            server.requests.append(self.path)

    server = http.server.ThreadingHTTPServer(("127.0.0.1", 0), partial(Handler, directory=root))
    server.root, server.requests = root, []
    url = f"http://user:secret@127.0.0.1:{server.server_port}"
    server.settings = partial(Settings, repository=url, cache_dir=tmp_path / "cache")
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    yield server
    server.shutdown()
    server.server_close()


def test_concurrent_first_runs_download_once(repository):
    published = publish(repository.root, SAMPLE)
    with ThreadPoolExecutor(4) as pool:
        (jar,) = set(pool.map(lambda _: cache.fetch(SAMPLE, repository.settings()), range(4)))
    assert jar.read_bytes() == published.read_bytes()
    assert sum(path.endswith(".jar") for path in repository.requests) == 1
    assert cache.fetch(SAMPLE, repository.settings(offline=True)) == jar


def test_a_cut_download_never_reaches_the_cache(repository):
    published = publish(repository.root, SAMPLE)
    whole = published.read_bytes()
    published.write_bytes(whole[:50])
    with pytest.raises(qj.SetupError, match="checksum"):
        cache.fetch(SAMPLE, repository.settings())
    published.write_bytes(whole)
    assert cache.fetch(SAMPLE, repository.settings()).read_bytes() == whole


def test_the_local_maven_repository_is_used_if_sound_and_never_changed(repository):
    local = publish(cache.local_repository(), SAMPLE)
    cache.fetch(SAMPLE, repository.settings(offline=True)).unlink()
    local.write_bytes(b"cut")
    with pytest.raises(qj.SetupError, match="offline"):
        cache.fetch(SAMPLE, repository.settings(offline=True))
    assert local.read_bytes() == b"cut"


def test_a_jar_with_no_checksum_to_compare_never_enters_the_cache(repository):
    local = publish(cache.local_repository(), SAMPLE)
    local.with_suffix(".jar.sha1").unlink()
    with pytest.raises(qj.SetupError, match="has no published checksum") as caught:
        cache.fetch(SAMPLE, repository.settings(offline=True))
    assert str(local) in caught.value.message
    publish(repository.root, SAMPLE).with_suffix(".jar.sha1").unlink()
    with pytest.raises(qj.SetupError, match="Cannot download"):
        cache.fetch(SAMPLE, repository.settings())
    assert not cache.cached_path(SAMPLE, repository.settings()).exists()


@pytest.mark.parametrize("sealed", [True, False])
@pytest.mark.parametrize("damage", DAMAGES)
def test_a_damaged_jar_is_named_offline_and_replaced_online(repository, damage, sealed):
    published = publish(repository.root, SAMPLE)
    jar = cache.fetch(SAMPLE, repository.settings())
    if not sealed:
        jar.with_suffix(".jar.seal").write_text("[")
    damage(jar)
    with pytest.raises(qj.SetupError, match="is damaged") as caught:
        cache.fetch(SAMPLE, repository.settings(offline=True))
    assert str(jar) in caught.value.message
    assert "qavren-jvm fetch" in caught.value.hint
    assert cache.fetch(SAMPLE, repository.settings()).read_bytes() == published.read_bytes()


@pytest.mark.parametrize("copy", [shutil.copy, shutil.copy2])
@pytest.mark.parametrize("left_out", ["nothing", "*.seal"])
def test_a_copied_cache_works_offline_and_is_read_at_most_once(
    repository, tmp_path, copy, left_out
):
    publish(repository.root, SAMPLE)
    cache.fetch(SAMPLE, repository.settings())
    moved, ignore = tmp_path / "moved", shutil.ignore_patterns(left_out)
    shutil.copytree(tmp_path / "cache", moved, copy_function=copy, ignore=ignore)
    settings = repository.settings(cache_dir=moved, offline=True)
    assert cache.fetch(SAMPLE, settings).is_relative_to(moved)
    assert not functions_called(cache.fetch, SAMPLE, settings)["checksum"]
    assert functions_called(partial(cache.fetch, thorough=True), SAMPLE, settings)["checksum"]


def test_fetch_repairs_jars_that_it_was_not_asked_for(repository):
    other = Coordinate(ort_jar.GROUP, "onnxruntime_gpu", "1.18.0")
    settings = repository.settings()
    whole = {
        publish(repository.root, each).read_bytes(): cache.fetch(each, settings)
        for each in (other, SAMPLE)
    }
    for jar in whole.values():
        cut(jar)
    assert set(repair.damage(settings)) == set(whole.values())
    repair.mend(settings, SAMPLE)
    assert all(jar.read_bytes() == content for content, jar in whole.items())


def test_mavens_damaged_plugins_are_removed(tmp_path):
    sound, damaged = (publish(tmp_path, SAMPLE._replace(version=each)) for each in "12")
    cut(damaged)
    clients._Maven("mvn", tmp_path)
    assert sound.exists()
    assert not damaged.exists()


@pytest.mark.parametrize("content", [b"", b"1.1", b"\xff\0\0", b"../1.18.0", b"9.18.0"])
def test_a_damaged_choice_of_version_is_made_again(repository, content):
    publish(repository.root, ort("1.18.0"))
    list_versions(repository, "1.18.0")
    ort_jar.default_version(repository.settings())
    (choice,) = repository.settings().cache.glob("default-*")
    choice.write_bytes(content)
    with pytest.raises(qj.SetupError, match=f"{choice.name} is damaged"):
        ort_jar.default_version(repository.settings(offline=True))
    assert ort_jar.default_version(repository.settings()) == "1.18.0"


def test_the_default_is_the_nearest_earlier_version_and_no_other(repository):
    publish(repository.root, ort("1.18.0"))
    list_versions(repository, "1.9.0", "1.18.0", "1.20.0", "9.0.0")
    with pytest.raises(qj.SetupError, match=r"Cannot download .*1\.20\.0") as caught:
        ort_jar.resolve(repository.settings())
    assert "secret" not in str(caught.value)
    assert ort_jar.default_version(repository.settings(offline=True)) == "1.20.0"


def test_fetch_keeps_a_healthy_cache_while_the_repository_fails(repository, monkeypatch):
    settings = repository.settings()
    monkeypatch.setenv("QAVREN_JVM_REPOSITORY", settings.repository)
    monkeypatch.setenv("QAVREN_JVM_CACHE_DIR", str(settings.cache))
    for name in ("ORT_VERSION", "OFFLINE"):
        monkeypatch.delenv(f"QAVREN_JVM_{name}", raising=False)
    publish(repository.root, ort("1.18.0"))
    index = list_versions(repository, "1.18.0")
    jar = ort_jar.resolve(settings)
    for fail in (index.unlink, lambda: list_versions(repository, "1.18.0", "1.19.0")):
        fail()
        finished = cli("fetch", check=0)
        assert finished.stdout == f"{jar}\n"
        assert "Keeping the cached version 1.18.0. Cannot download" in finished.stderr
        assert ort_jar.resolve(repository.settings(offline=True)) == jar
    publish(repository.root, ort("1.19.0"))
    assert ort_jar.default_version(settings, refresh=True) == "1.19.0"
    assert ort_jar.default_version(settings) == "1.19.0"


def test_offline_with_no_choice_the_nearest_cached_version_is_used(repository, caplog):
    def store(*coordinates):
        for each in coordinates:
            publish(repository.root, each)
            cache.fetch(each, repository.settings())

    offline = repository.settings(offline=True)
    store(ort("9.0.0"), ort("1.21.0-rc1"), ort("1.22.0")._replace(artifact="onnxruntime_gpu"))
    with pytest.raises(qj.SetupError, match=r"in the cache: 1\.21\.0-rc1, 9\.0\.0\."):
        ort_jar.default_version(offline)
    store(ort("1.18.0"), ort("1.20.0"))
    assert ort_jar.default_version(offline) == "1.20.0"
    assert "Using the cached 1.20.0" in caplog.text
    (choice := offline.cache / f"default-onnxruntime-{ort_jar.wheel_version()}.txt").touch()
    assert ort_jar.default_version(offline) == "1.20.0"
    assert not choice.read_text()


def test_old_and_false_jars_are_refused(tmp_path):
    with pytest.raises(qj.UnsupportedError, match=r"oldest supported is 1\.17"):
        ort_jar.resolve(Settings(ort_version="1.16.3"))
    with pytest.raises(qj.SetupError, match="not ONNX Runtime's jar"):
        ort_jar.resolve(Settings(jar=publish(tmp_path, SAMPLE)))


@pytest.mark.slow
@pytest.mark.parametrize("client", ["maven", "jgo"])
def test_a_real_download(client, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    if client == "maven":
        tool("mvn")
    else:
        monkeypatch.setenv("PATH", "")
        assert not shutil.which("mvn")
    jar = ort_jar.resolve(Settings(cache_dir=tmp_path / "cache"))
    assert ort_jar.version_of(jar) == NEWEST
