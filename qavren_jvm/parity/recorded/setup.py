"""Sets a recorded session up again: its options, and its release or the nearest that we can run."""

from dataclasses import dataclass, replace

from qavren_jvm._artifacts.ort_jar import OLDEST_SUPPORTED, version_key, wheel_version
from qavren_jvm._artifacts.wheels import wheel_folder
from qavren_jvm._model import ModelSource
from qavren_jvm._options import CPU, current_settings
from qavren_jvm._report.recorded import OtherRelease
from qavren_jvm._session.initializers import UNCHECKED
from qavren_jvm.errors import SetupError, UnsupportedError
from qavren_jvm.parity.sides import Pair, Runner, Side
from qavren_jvm.parity.spec import Spec
from qavren_jvm.recording import RecordedSession
from qavren_jvm.recording.translation import translate

_OLDEST_RELEASE = "{}.{}.0".format(*OLDEST_SUPPORTED)


@dataclass(frozen=True)
class Setup:
    model: ModelSource
    spec: Spec
    is_as_recorded: bool
    """False if the user has chosen another release or other options."""
    caveat: str | None
    """Why the replay may not give the recorded outputs even on the same machine."""
    notes: list[str]

    def pair(self, runner: Runner) -> Pair:
        """The sides of the first cell."""
        spec, model = self.spec, self.model.location
        java = Side("Java", model, spec.backends[0], spec.options, spec.jars([])[0])
        python = Side("Python", model, spec.backends[1], spec.python_options or spec.options)
        if java.backend == "native":
            java = runner.at_version(java, spec.wheel_version)
        if python.backend == "native":
            return Pair(java, runner.at_version(python, spec.wheel_version))
        return Pair(java, replace(python, runtime=java.runtime))


def set_up(session: RecordedSession, spec: Spec) -> Setup:
    """The user's options are laid over the recorded ones."""
    model = session.model(spec.model_file)
    recorded, left_out = translate(session, model).for_replay()
    options = spec.options.laid_over(recorded)
    is_as_recorded = replace(options, custom_op_libraries=()) == recorded and not spec.sweep
    if recorded.initializers:  # the engine must treat them just as it did for the application
        options = replace(options, config_entries={**options.config_entries, UNCHECKED: "1"})
    if recorded.providers and {each.name for each in recorded.providers} != {CPU}:
        left_out.append("its execution providers, where this machine lacks them")
    caveats = [f"The replay is without {', '.join(left_out)}."] if left_out else []
    spec, release = replace(spec, options=options), session.ort_version
    if session.language == "java":
        runtime = f"Java {session.java_version}"
        if spec.ort_version or spec.jar:
            is_as_recorded = False
        else:
            release = max(release, _OLDEST_RELEASE, key=version_key)
            spec = replace(spec, ort_version=(release,))
    else:
        runtime = f"Python {session.python_version}"
        is_as_recorded &= not spec.python_options and spec.wheel_version in (None, release)
        if not spec.wheel_version:
            release = nearest_wheel(release)
            spec = replace(spec, wheel_version=release)
    if release != session.ort_version:
        caveats.append(str(OtherRelease(session.ort_version, release)))
    notes = [f"Recorded with ONNX Runtime {session.ort_version} and {runtime} on {session.cpu}."]
    if not is_as_recorded:
        other = "jar" if session.language == "java" else "wheel"
        notes.append(
            f"With another {other} or other options, the recorded outputs are not compared."
        )
    return Setup(model, spec, is_as_recorded, " ".join(caveats) or None, notes + caveats)


def nearest_wheel(release: str) -> str:
    """Or else the installed one."""
    release = max(release, _OLDEST_RELEASE, key=version_key)
    try:
        wheel_folder(release, current_settings())
    except (SetupError, UnsupportedError):
        return wheel_version()
    return release
