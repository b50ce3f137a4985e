"""Services that are given as Maven or Gradle projects."""

import os
from dataclasses import replace

import pytest

from qavren_jvm._artifacts.ort_jar import version_of
from qavren_jvm._artifacts.services.service import resolve
from qavren_jvm._options import Settings
from qavren_jvm.errors import SetupError
from qavren_jvm.parity.java_side import CheckSpec

from support import NEWEST, OLDEST, tool

ORT = "com.microsoft.onnxruntime:onnxruntime"
DJL = "ai.djl.onnxruntime:onnxruntime-engine:0.31.1"  # asks for 1.19.0


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    return path


def pom(folder, name, *dependencies, modules=()):
    """A dependency is `group:artifact:version[:scope]`."""

    def element(dependency):
        values = zip(
            ("groupId", "artifactId", "version", "scope"), dependency.split(":"), strict=False
        )
        return (
            f"<dependency>{''.join(f'<{tag}>{text}</{tag}>' for tag, text in values)}</dependency>"
        )

    return write(
        folder / "pom.xml",
        f"""<project><modelVersion>4.0.0</modelVersion>
        <groupId>shop</groupId><artifactId>{name}</artifactId><version>1-SNAPSHOT</version>
        <packaging>{"pom" if modules else "jar"}</packaging>
        <modules>{"".join(f"<module>{each}</module>" for each in modules)}</modules>
        <dependencies>{"".join(map(element, dependencies))}</dependencies></project>""",
    )


@pytest.mark.skipif(os.name == "nt", reason="the wrapper is a shell script")
@pytest.mark.parametrize(("build", "wrapper"), [("pom.xml", "mvnw"), ("build.gradle", "gradlew")])
def test_the_wrapper_is_asked_once_and_its_failure_is_quoted(tmp_path, build, wrapper):
    write(tmp_path / build, "")
    write(tmp_path / wrapper, "echo >> asked; echo 'No https://me:secret@repo.invalid'; exit 1")
    for service in (tmp_path, tmp_path / build):
        with pytest.raises(SetupError, match=r"could not resolve.*\nNo https://repo\.invalid"):
            CheckSpec(service=service)
    assert (tmp_path / "asked").read_text() == "\n"


def test_a_folder_with_two_builds_is_refused(tmp_path):
    write(pom(tmp_path, "app").with_name("build.gradle.kts"), "")
    with pytest.raises(SetupError, match=r"both pom\.xml and build\.gradle\.kts"):
        resolve(tmp_path, Settings())


@pytest.mark.slow
def test_maven_gives_the_version_of_the_module_that_is_run(tmp_path):
    tool("mvn")
    pom(tmp_path, "all", modules=["core", "apps/web"])
    pom(tmp_path / "core", "core", DJL)
    pom(tmp_path / "apps/web", "web", "shop:core:1-SNAPSHOT", f"{ORT}:{OLDEST}")
    pom(tmp_path / "stray", "stray", f"{ORT}:{NEWEST}:test")
    before = set(tmp_path.rglob("*"))
    for service in (tmp_path, tmp_path / "apps/web/pom.xml"):
        (jar,) = replace(CheckSpec(service=service), strict=True).jars(notes := [])
        assert version_of(jar) == OLDEST
        assert f"(shop:web:1-SNAPSHOT > {ORT}:{OLDEST})" in notes[0]
    with pytest.raises(SetupError, match=f"no ONNX Runtime at run time.*{NEWEST}.*scope test"):
        resolve(tmp_path / "stray", Settings())
    assert set(tmp_path.rglob("*")) == before


@pytest.mark.slow
def test_two_maven_applications_with_a_version_each(tmp_path):
    tool("mvn")
    pom(tmp_path / "a", "a", DJL)
    pom(tmp_path / "b", "b", f"{ORT}_gpu:{OLDEST}:runtime")
    both = rf"2 versions.*shop:a:1-SNAPSHOT > {DJL} > {ORT}:1.19.0.*{ORT}_gpu:{OLDEST}"
    with pytest.raises(SetupError, match=both):
        resolve(pom(tmp_path, "all", modules="ab"), Settings())


@pytest.mark.slow
def test_a_tree_with_a_gap_is_refused(tmp_path):
    tool("mvn")
    service = pom(tmp_path, "app", f"{ORT}:{OLDEST}", f"{ORT}_gpu:0.0.1")
    with pytest.raises(SetupError, match=f"cannot find the POM of {ORT}_gpu:0.0.1"):
        resolve(service, Settings())


@pytest.mark.slow
def test_gradle_gives_the_version_of_the_project_that_is_run(tmp_path):
    tool("gradle")
    header = "plugins { id 'java' }; repositories { mavenCentral() }\n"
    write(tmp_path / "settings.gradle", "include 'core', 'web'")
    write(tmp_path / "gradle.properties", "org.gradle.configuration-cache=true")
    write(tmp_path / "buildSrc/build.gradle", header)
    core = f"dependencies {{ implementation '{ORT}:{OLDEST}' }}"
    web = f"""dependencies {{
        implementation project(':core')
        constraints {{ runtimeOnly '{ORT}:{NEWEST}' }}
    }}"""
    write(tmp_path / "core/build.gradle", header + core)
    write(tmp_path / "web/build.gradle", header + web)
    before = set(tmp_path.rglob("*"))
    service = resolve(tmp_path, Settings())
    assert version_of(service.jar) == NEWEST
    assert f"(project :web > project :core > {ORT}:{NEWEST})" in service.notes[0].replace("'", "")
    assert set(tmp_path.rglob("*")) == before
