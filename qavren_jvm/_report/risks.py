"""What would trip a Java service or its port, as `check`, `doctor` and `migrate` report it."""

from qavren_jvm._report.statement import Statement


class Risk(Statement):
    subject: object
    detail: object = None


class InputOutOfReach(Risk):
    text = "Input {subject!r}: {detail}."
    fix = "Take a tensor of a type that Java has, and convert it inside the model."


class OutputOutOfReach(Risk):
    text, fix = "Output {subject!r}: {detail}.", "Convert it to a plain tensor inside the model."


class OptionalInput(Risk):
    text = "Input {subject!r} is optional, which makes Java's getInputInfo() throw."
    fix = "Use getInputNames() alone."


class UnsignedOutput(Risk):
    text = "Output {subject!r} is unsigned, and Java's arrays show it as signed."
    fix = "Read each element through {detail}."


class ZipMapOutput(Risk):
    text = "Output {subject!r} is a ZipMap. Java reads it slowly, and not at all if empty."
    fix = "Export the scores as a plain tensor."


class ZipMapOfSklearn(ZipMapOutput):
    fix = "Export with skl2onnx's options={{'zipmap': False}} to get a plain tensor."


class ZipMapOfTensor(ZipMapOutput):
    position: int = 0
    fix = (
        "Output the plain scores instead. With the file loaded by onnx.load as `model`, run "
        "`model.graph.output[{position}].CopyFrom(onnx.helper.make_tensor_value_info({detail!r}, "
        "onnx.TensorProto.FLOAT, [None, None]))`, and save it again."
    )


class TextInputs(Risk):
    text = "Emoji and NUL in {subject} reach the engine altered, so they match nothing there."
    fix = "Replace such characters before inference, in training and in Java alike."


class UnreachableString(Risk):
    text = "The model holds the string {subject!r:.60}, which Java can neither feed nor read."
    fix = "Retrain or relabel without emoji and NUL."


class ExternalWeights(Risk):
    text = "The weights are in other files: {subject}."
    fix = "Ship them beside the model, and load it by path: a byte[] cannot find them."


class UnreachablePath(Risk):
    text, fix = "Java cannot open the model at this path.", "Keep it under a path with no emoji."


class TooLarge(Risk):
    text = "{subject!r} takes {detail:.1f} GiB, and Java's limit is 2 GiB."
    fix = "Split the tensor, or run smaller batches."


class MayGrowTooLarge(TooLarge):
    text = "{subject!r} passes Java's 2 GiB limit once its free sizes multiply to over {detail}."


class VersionsDiffer(Risk):
    text = "The jar and the wheel have different versions, whose outputs may differ."
    fix = "For bit-identical outputs, give `parity` the flag --wheel-version {subject}."


class UntranslatedCall(Risk):
    text, fix = "{subject}: {detail} has no translation.", "Port it by hand if it matters."
