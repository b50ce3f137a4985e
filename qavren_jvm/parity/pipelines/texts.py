"""Finds a step that one side takes on the text, by giving the other side the changed text."""

import unicodedata
from collections.abc import Iterator, Sequence
from functools import cache

from qavren_jvm._report import ERROR, Cause, Finding
from qavren_jvm._report.pipelines import ChangedText, TextChange, TextIsChanged
from qavren_jvm.parity.pipelines.controls import Controls
from qavren_jvm.parity.pipelines.results import Results, named
from qavren_jvm.parity.pipelines.runs import same_feeds
from qavren_jvm.parity.pipelines.spec import PipelineSpec
from qavren_jvm.parity.pipelines.workers import Trial

_MOST_TRIED = 20
_TURKISH = str.maketrans({"I": "\N{LATIN SMALL LETTER DOTLESS I}", "İ": "i"})
_Steps = tuple[TextChange, ...]
_FORMS = [each for each in TextChange if each not in (TextChange.TURKISH, TextChange.LOWER)]
_CANDIDATES: list[_Steps] = [
    *((each,) for each in TextChange),
    *((case, form) for case in (TextChange.TURKISH, TextChange.LOWER) for form in _FORMS),
    (TextChange.TURKISH, TextChange.LOWER),
]


def changed(text: str, steps: _Steps) -> str:
    for step in steps:
        if step is TextChange.TURKISH:
            text = text.translate(_TURKISH)
        elif step is TextChange.LOWER:
            text = text.lower()
        else:
            text = unicodedata.normalize(step.name, text)  # type: ignore[arg-type]
    return text


class TextSteps:
    def __init__(self, spec: PipelineSpec, controls: Controls) -> None:
        self._spec, self._control = spec, cache(controls.on_text)
        self.mended: dict[Trial, Trial] = {}
        """The samples that are explained, as they go with the changed text."""

    def findings(self, trials: Sequence[Trial]) -> Iterator[Finding]:
        texts = [each for each in trials if isinstance(each.sample.value, str)]
        differing = [each for each in texts if not self._feeds_agree(each)]
        for side, other in (("Java", "Python"), ("Python", "Java")):
            by_change: dict[TextChange, list[Trial]] = {}
            while steps := self._best_steps(other, differing):
                for trial in differing:
                    if mended := self._mend(other, trial, steps):
                        self.mended[trial] = mended
                        for step in steps:
                            by_change.setdefault(step, []).append(trial)
                differing = [each for each in differing if each not in self.mended]
            for change, explained in by_change.items():
                effect = Results(explained, self._spec.tolerance).effect()
                problem = TextIsChanged(side, other, change, named(explained), effect)
                yield Finding(ERROR, Cause.INPUTS, problem, experiments=(ChangedText(side, other),))

    def _best_steps(self, side: str, trials: Sequence[Trial]) -> _Steps | None:
        """Those that explain the most samples, and of these the mildest."""

        def explained(steps: _Steps) -> int:
            touched = [t for t in trials if changed(t.sample.value, steps) != t.sample.value]
            return sum(bool(self._mend(side, each, steps)) for each in touched[:_MOST_TRIED])

        singles = max((each for each in _CANDIDATES if len(each) == 1), key=explained)
        best = singles if explained(singles) else max(_CANDIDATES, key=explained)
        return best if explained(best) else None

    def _mend(self, side: str, trial: Trial, steps: _Steps) -> Trial | None:
        if (text := changed(trial.sample.value, steps)) == trial.sample.value:
            return None
        control = self._control(side, trial, text)
        failed = control.java.failure or control.python.failure
        return control if not failed and self._feeds_agree(control) else None

    def _feeds_agree(self, trial: Trial) -> bool:
        return same_feeds(trial.java.runs, trial.python.runs, self._spec.input_tolerance)
