"""The kinds of mistake that several files know, each worded once."""

from qavren_jvm._model import Array
from qavren_jvm.parity.mistakes.mistake import Mistake

FACTOR, MEAN_AND_SCALE = "factor", "mean and scale"
RESAMPLING, DECODER = "resampling", "decoder or rounding"
SWAPPED_CHANNELS, TRANSPOSED_AXES, SIGN_WRAP = "swapped channels", "transposed axes", "sign wrap"
CENTRE_CROP, LETTERBOX, PICTURE_SIZE = "centre crop", "letterbox", "picture size"

SLIGHT = (RESAMPLING, DECODER)
"""What a correct port may well differ in."""
GROSS = (SWAPPED_CHANNELS, TRANSPOSED_AXES, SIGN_WRAP, FACTOR, MEAN_AND_SCALE)
FRAMING = (CENTRE_CROP, LETTERBOX, PICTURE_SIZE)
"""What the code after the run has to know of, to place a box in the original picture."""


def swapped_channels(detail: str) -> Mistake:
    return Mistake(SWAPPED_CHANNELS, detail, "One side has BGR where the other has RGB.")


def transposed_axes(detail: str) -> Mistake:
    hint = "Fill the tensor in the model's layout, such as NCHW and not NHWC."
    return Mistake(TRANSPOSED_AXES, detail, hint)


def sign_wrap(side: str) -> Mistake:
    detail = f"{side} reads the upper half of an unsigned range as negative"
    return Mistake(SIGN_WRAP, detail, "Java's byte is signed: read it as `b & 0xFF`.")


def other_factor(factor: float) -> Mistake:
    change = f"times {factor:.6g}" if abs(factor) > 1 else f"divided by {1 / factor:.6g}"
    return Mistake(FACTOR, f"Java's values are Python's {change}", "Scale alike on both sides.")


def mean_and_scale(slope: Array, offset: Array, remark: str = "") -> Mistake:
    """Where Java's values are Python's times `slope`, plus `offset`."""
    mean, std = (
        [float(f"{number:.4g}") for number in each.ravel()[:16].round(6)]
        for each in (-offset / slope, 1 / slope)
    )
    detail = f"Java's values are (Python's - {mean}) / {std}{remark}"
    return Mistake(MEAN_AND_SCALE, detail, "Normalise alike on both sides.")
