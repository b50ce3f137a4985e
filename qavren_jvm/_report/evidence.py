"""What was tried to find a cause, and the fix that follows from what worked."""

from collections.abc import Sequence

from qavren_jvm._report.statement import Statement


class SameOptions(Statement):
    side: str
    differing: str
    text = "With {side}'s options on both sides"
    fix = "Use the same {differing} on both sides: leave out --python-options."


class RepairedBinding(Statement):
    text = "With the binding repaired"
    fix = (
        "Java's API alters or refuses a value on its way, and `qavren-jvm check` says which. "
        "Python code on the 'jvm' backend is not affected."
    )


class CleanText(Statement):
    text = "With emoji and NUL replaced by spaces"
    fix = (
        "Java's API alters emoji and NUL, so replace them before every run and in training: "
        r'`text.replaceAll("[^\\x{{1}}-\\x{{FFFF}}]", " ")` in Java, and '
        r'`re.sub("[^\x01-\uffff]", " ", text)` in Python. '
        "Then compare on such text with --inputs, or with --no-edge-cases."
    )


class OtherJar(Statement):
    version: str
    text = "With the {version} jar"
    fix = "Move Java to ONNX Runtime {version} (--ort-version {version})."


class OtherWheel(Statement):
    version: str
    needs_numpy_1: bool
    text = "With onnxruntime {version} in Python"

    @property
    def hint(self) -> str:
        beside = ' and "numpy<2", in an environment without qavren-jvm' * self.needs_numpy_1
        return (
            f"Run Python on the jar's version (--wheel-version {self.version}). Your own code "
            f"needs onnxruntime=={self.version}{beside}."
        )


class PlainestOptions(Statement):
    text = "At NO_OPT and SEQUENTIAL on both sides"
    fix = (
        "Run both sides with --opt-level NO_OPT --execution-mode SEQUENTIAL. In Java, that is "
        "setOptimizationLevel(OptLevel.NO_OPT) and setExecutionMode(ExecutionMode.SEQUENTIAL)."
    )


class AllOf(Statement):
    changes: Sequence[Statement]
    text = "With those changes together"

    @property
    def hint(self) -> str:
        return " Also: ".join(change.hint for change in self.changes)


class AnyOf(AllOf):
    @property
    def hint(self) -> str:
        return " Or: ".join(change.hint for change in self.changes)


class Scope(Statement):
    """The cases that experiments were run on."""

    tried: int
    failing: int

    def __str__(self) -> str:
        if self.tried < self.failing:
            return f" in the {self.tried} worst of {self.failing:,} failing cases"
        return f" in all {self.tried} failing cases" if self.tried > 1 else ""


class Experiment(Statement):
    change: Statement
    cleared: bool
    scope: Scope

    def __str__(self) -> str:
        result = f"they agree{self.scope}" if self.cleared else "they still disagree"
        return f"{self.change}: {result}."


class FailsAlike(Statement):
    version: str
    text = "With onnxruntime {version} in Python: it fails there too."
    fix = "No jar that was tried gets past this. Keep such inputs from Java until a newer one does."


class Repeats(Statement):
    scope: Scope
    text = "Run again on fresh sessions: it repeats{scope}."


class Steady(Statement):
    text = "Each side agrees with itself here."


class OtherProcessor(Statement):
    fix = "The same release, options and inputs give other numbers here. Replay on that processor."


class Unsteady(Statement):
    side: str
    text = "{side} disagrees with itself."
    fix = "Try --intra-op-threads 1 and --execution-mode SEQUENTIAL, and check custom operators."


class Vanished(Statement):
    text, fix = "Run again on fresh sessions: it did not repeat.", Unsteady.fix


class Untested(Statement):
    what: str
    why: str
    text = "{what} could not be tested. {why}"


class Unconfirmed(Statement):
    versions: tuple[str, str]
    text = "The cause is unconfirmed: nothing else explains it, and the versions differ."
    fix = (
        "The version is the likely cause, but unconfirmed: Java has {versions[0]} and Python "
        "{versions[1]}. Compare again where pip can install onnxruntime=={versions[0]}."
    )


class Unexplained(Statement):
    fix = "No change removed it. Report it to ONNX Runtime, with the model and the failing inputs."


class ChangedIn(Statement):
    before: str
    release: str
    text = "Bisected: it changed in onnxruntime {release}. The release before is {before}."


class KeepOut(Statement):
    fix = (
        "Keep such inputs from the model, since a crash in the engine ends the JVM too. "
        "--no-edge-cases leaves them out here."
    )
