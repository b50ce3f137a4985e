"""What will differ in production, as `check` reports it."""

from collections.abc import Sequence

from qavren_jvm._report.statement import Statement
from qavren_jvm._text import counted, listed

_QUANTISE_AGAIN = "with reduce_range=True, or with weight_type=QuantType.QUInt8."


class Moved(Statement):
    """How far an output moved in an experiment. `by` is None for text."""

    output: str
    by: float | None

    def __str__(self) -> str:
        return f"{self.output!r} " + ("changed" if self.by is None else f"moved by {self.by:.3g}")


class NotTried(Statement):
    what: str
    why: object
    text = "{what} was not tried: {why}"


class ProcessorHidesIt(Statement):
    text = "This processor does not saturate, so that is judged from the weights."


class NoSaturationSeen(Statement):
    text = "This processor is of that kind, though the generated inputs did not show it."


class SaturationSeen(Statement):
    moved: Moved
    text = "This processor is of that kind: with exact products, {moved}."


class Saturates(Statement):
    weights: Sequence[str]
    evidence: Statement
    fix = f"Quantise the model again {_QUANTISE_AGAIN}"

    def __str__(self) -> str:
        others = len(self.weights) - 1
        named = repr(self.weights[0]) + (f" and {counted(others, 'other')}" if others else "")
        return (
            f"Products with the int8 weights {named} can saturate on x86 processors with AVX2 and "
            f"without VNNI, which then give other outputs. {self.evidence}"
        )


class SaturatesWithoutOption(Saturates):
    fix = (
        'In Java, call `addConfigEntry("session.x64quantprecision", "1")` on the session\'s '
        "options, which is --config-entry session.x64quantprecision=1 here. "
        f"Or quantise the model again {_QUANTISE_AGAIN}"
    )


class SaturatesAndOptionFails(Saturates):
    fix = f"{Saturates.fix} Do not set session.x64quantprecision: Java then fails to load it."


class DependsOnBatch(Statement):
    moved: Sequence[Moved]
    fix = "If the rows are separate requests, run one at a time, or reduce within each row only."

    def __str__(self) -> str:
        return (
            "A row's outputs depend on the other rows of its batch. When only those were "
            f"replaced, {listed([str(each) for each in self.moved[:3]])}."
        )


class QuantisedByBatch(DependsOnBatch):
    fix = (
        "Dynamic quantisation takes one scale from the whole batch. Run one row at a time, or "
        "quantise with quantize_static, whose scales are fixed."
    )


class MayDependOnBatch(Statement):
    text = "The graph quantises dynamically, so a row's outputs can depend on the other rows."
    fix = QuantisedByBatch.fix


class NeedsLocale(Statement):
    locale: str
    text = "StringNormalizer needs the locale {locale!r}, and fails in slim images, which lack it."
    fix = (
        "Set the `locale` attribute of each StringNormalizer to C.UTF-8, as skl2onnx's option "
        "{{'locale': 'C.UTF-8'}} does. Or create that locale in the image with `localedef`, which "
        "needs Debian's package `locales`."
    )


class GetValueThrows(Statement):
    outputs: str
    jars: str
    text = "On Java {jars}, getValue() throws for the 16-bit floats of {outputs}."
    fix = "Read them with getFloatBuffer(), which works on every jar."


class NoLibrary(Statement):
    version: str
    platforms: str
    text = "Jar {version} has no native library for {platforms}."
    fix = (
        "To run there, use a jar that has one, or name a folder with your own build in the "
        "system property onnxruntime.native.path."
    )


class NoLibraryForIntelMacs(NoLibrary):
    fix = "The last jar that has one is 1.23.2."


class DeclaredFloor(Statement):
    version: str
    text = (
        "The lowest supported jar that the IR version and opsets may allow is {version}. "
        "Try it with --ort-version {version}."
    )


class LowestJar(Statement):
    version: str
    text = "The lowest supported jar that loads the model is {version}."
    fix = "Move the service to jar {version} or later, or export the model for an older opset."


class SparseValue(Statement):
    name: str
    text = (
        "{name!r} is sparse. Java holds it as an OnnxSparseTensor, but qavren-jvm carries only "
        "dense tensors, so `parity` cannot test it."
    )
