"""The source of cases when the caller gives no inputs."""

from functools import cached_property

from qavren_jvm._model import ModelSource, read_model
from qavren_jvm.parity.inputs.case import Origin
from qavren_jvm.parity.inputs.generated.clues import Clues
from qavren_jvm.parity.inputs.generated.generation import Choice, Generator, Recipe
from qavren_jvm.parity.inputs.generated.search import Search
from qavren_jvm.parity.measuring import Advance, Meter
from qavren_jvm.parity.tally import Tally


class GeneratedCases:
    def __init__(self, model: ModelSource, recipe: Recipe) -> None:
        self._model, self._recipe = model, recipe
        self._choices: dict[int, Choice] | None = None
        """None until a search has been made. It holds for all later cells."""
        self.notes: list[str] = []

    def measure(self, meter: Meter, advance: Advance) -> Tally:
        """Searches only after a refusal, so a model that takes the usual sizes pays nothing."""
        generator = Generator(meter.signature, self._clues, self._recipe)
        tally = meter.measure(generator.cases(self._choices or {}), advance)
        if self._choices is not None or not _both_sides_refused(tally):
            return tally
        self._choices = Search(generator, meter.runs).choices()
        if not self._choices:
            return tally
        self.notes.append(_note(generator, self._choices))
        return meter.measure(generator.cases(self._choices), advance)

    @cached_property
    def _clues(self) -> Clues:
        return Clues(read_model(self._model))


def _both_sides_refused(tally: Tally) -> bool:
    """False if an ordinary case failed in any other way, since other sizes would hide that."""
    ordinary = [each for each in tally.symptoms.values() if each.case.origin is Origin.GENERATED]
    failed = [each for each in ordinary if each.failures]
    return bool(failed) and all(len(each.failures) == 2 and each.only_refused for each in failed)


def _note(generator: Generator, choices: dict[int, Choice]) -> str:
    names = ", ".join(generator.case(index, choice).name for index, choice in choices.items())
    first = next(iter(choices.values()))
    rank = f", with rank {first.rank} where an input declares none" if first.rank else ""
    rate = f", at a sample rate of {first.sample_rate}" if generator.has_sample_rate else ""
    return (
        f"The model refused the usual generated inputs, so a search chose {names}{rank}{rate}. "
        "Choose others with --dim and --range."
    )
