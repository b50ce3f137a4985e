"""What went wrong inside a recorded application, and what its recording lacks."""

from collections.abc import Sequence

from qavren_jvm._report.problems import Cases, Failure
from qavren_jvm._report.statement import Statement
from qavren_jvm._text import counted, listed

_LIMITS = {
    "runs": "the limit on runs, so later runs of {} were not recorded. Raise --max-runs.",
    "sessions": "the limit on sessions after {}, so later ones were not recorded. "
    "Raise --max-sessions.",
    "tensor_bytes": "the limit on bytes, so later runs of {} were not recorded. Raise --max-mib.",
    "heap": "its limit on Java's heap, so some values of {} were not recorded. Raise -Xmx.",
    "disk": "the limit of the disk, or could not write to it, so later runs of {} are missing.",
}


def _sentence(text: object) -> str:
    return f"{str(text).strip():.600}".rstrip(".") + "."


class Threw(Statement):
    """Runs that threw alike. The error is that of the first."""

    runs: Cases
    session: str
    error: str

    def __str__(self) -> str:
        return f"In {self.session}, {self.runs} threw {_sentence(self.error)}"


class FeedRefused(Statement):
    threw: Threw
    refusal: Failure
    fix = "Mend the application's code that builds these inputs."

    def __str__(self) -> str:
        again = "Java and Python both refuse the same feed here"
        return f"{self.threw} {again}: {_sentence(self.refusal.detail)}"


class FeedAccepted(Statement):
    threw: Threw
    text = "{threw} The same feed runs here in Java and in Python, so the inputs are not at fault."
    fix = (
        "Look at what else the call depends on: the outputs that it asks for, a session that was "
        "closed, a run that was terminated, or the machine's memory."
    )


class ThrewUntested(Statement):
    threw: Threw
    why: str
    text = "{threw} That could not be tried again, because {why}."
    fix = "Go by the application's own error."


class LoadThrew(Statement):
    session: str
    error: str
    control: Statement

    def __str__(self) -> str:
        return f"Loading {self.session} threw {_sentence(self.error)} {self.control}"

    @property
    def hint(self) -> str:
        return self.control.hint


class NoSuchModel(Statement):
    text = "The recorder could not read that file either."
    fix = "Check the path, the application's working directory, and the file's permissions."


class LoadUntested(Statement):
    text = "The recording has only the model's hash, so the load was not tried again."
    fix = "Give the model with --model-file."


class LoadsHere(Statement):
    caveat: str
    text = "The same model loads here in Java and in Python."
    fix = "Look at what differs from the application's own machine and options. {caveat}"


class FailsHereToo(Statement):
    problem: Statement
    remedy: str
    text = "It fails here too. {problem}"

    @property
    def hint(self) -> str:
        return self.remedy or "Mend the model or the options, as the error says."


class InputChanged(Statement):
    inputs: Sequence[str]
    runs: Cases
    session: str
    fix = (
        "A tensor shares the memory of the direct buffer or array that it was made from, and "
        "something wrote there. Give each thread a buffer of its own, or hold a lock from filling "
        "the buffer until the run returns."
    )

    def __str__(self) -> str:
        names = listed([repr(name) for name in self.inputs])
        return (
            f"Input {names} changed during the run, as a buffer that is shared between threads "
            f"does: in {self.runs} of {self.session}."
        )


class ValuesLeftOpen(Statement):
    tensors: int
    results: int
    is_exact: bool
    session: str
    fix = (
        "Java's garbage collector does not free their memory. Create each OnnxTensor and each "
        "OrtSession.Result in a try-with-resources statement."
    )

    def __str__(self) -> str:
        counts = (self.tensors, "input tensor"), (self.results, "result")
        what = listed([counted(count, noun) for count, noun in counts if count])
        said = f"The runs of {self.session} left open {what}."
        return said if self.is_exact else f"{said} That was the last count; the JVM did not exit."


class LimitReached(Statement):
    limit: str
    session: str

    def __str__(self) -> str:
        return f"The recorder reached {_LIMITS[self.limit].format(self.session)}"


class NeverRan(Statement):
    sessions: Sequence[str]

    def __str__(self) -> str:
        return f"No run was recorded of {listed(self.sessions)}, so nothing was replayed there."


class OutputsNotRecorded(Statement):
    outputs: Cases
    session: str
    text = "The recorder could not keep the output {outputs} in some runs of {session}."


class OtherRelease(Statement):
    recorded: str
    replayed: str
    text = (
        "ONNX Runtime {recorded} cannot be run here, so the replay is on {replayed}, which may "
        "give other outputs."
    )
