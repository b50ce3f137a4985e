"""How often mistakes in pictures are named, on other photographs than they were tuned on."""

import tempfile
import timeit
from functools import partial
from pathlib import Path

from benchmarks.timing import duration, show
from qavren_jvm.parity.mistakes.likeness import fingerprint
from qavren_jvm.parity.mistakes.tensors import diagnose

from picture_trials import (
    HELD_OUT,
    MISTAKES,
    Recipe,
    grey_formula_rates,
    photograph,
    success_rates,
    unrelated_pairs,
    with_pillow,
)

SEED, TRIALS, UNRELATED = 300, 60, 1000
GREY_SEED, GREY_TRIALS = 400, 400


def rates(folder: Path) -> list[list[str]]:
    found = success_rates(folder, HELD_OUT, SEED, TRIALS)
    cells = {key: f"{rate:.0%}" for key, rate in found.items()}
    return [
        [", ".join(kinds), cells.get((kinds, False), ""), cells[kinds, True]] for kinds in MISTAKES
    ]


def times(width: int, height: int) -> list[str]:
    java, python = (
        with_pillow(photograph("chelsea"), Recipe(width, height, "ImageNet", resampling))
        for resampling in ("nearest", "bilinear")
    )
    calls = partial(diagnose, java[:, ::-1], python), partial(fingerprint, java[0])
    seconds = (min(timeit.repeat(call, number=1, repeat=3)) for call in calls)
    return [f"{width}x{height}", *map(duration, seconds)]


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        headers = ["Mistakes", "Alone", "With another filter"]
        show(f"Named exactly, of {TRIALS} trials each", headers, rates(Path(temporary)))
        greys = grey_formula_rates(Path(temporary), HELD_OUT, GREY_SEED, GREY_TRIALS)
    lines = ([str(side), f"{rate:.0%}"] for side, rate in greys.items())
    show("A grey formula beside another filter", ["Shorter side", "Named"], lines)
    named = sum(bool(diagnose(*pair)) for pair in unrelated_pairs(HELD_OUT, SEED, UNRELATED))
    show("Unrelated pairs", ["Tried", "Named"], [[f"{UNRELATED:,}", str(named)]])
    show("Time", ["Picture", "Diagnosis", "Fingerprint"], [times(224, 224), times(4000, 3000)])
