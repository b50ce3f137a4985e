"""What the readers tell the user, at a length that does not grow with the inputs."""

from collections import Counter
from collections.abc import Sequence

_NAMES_SHOWN = 10
_NOTES_OF_A_TOPIC = 5


class Notes:
    def __init__(self) -> None:
        self.lines: list[str] = []
        self._counts: Counter[str] = Counter()

    def add(self, topic: str, note: str) -> None:
        """`topic` completes "Further notes on", for a folder whose every file has this one."""
        if note in self.lines:
            return
        self._counts[topic] += 1
        if self._counts[topic] <= _NOTES_OF_A_TOPIC:
            self.lines.append(note)
        elif self._counts[topic] == _NOTES_OF_A_TOPIC + 1:
            self.lines.append(f"Further notes on {topic} are not shown.")

    def add_missing(self, names: str) -> None:
        self.add("missing values", f"Missing values are fed as NaN, to both sides: {names}.")


def some_of(names: Sequence[str]) -> str:
    shown, more = ", ".join(names[:_NAMES_SHOWN]), len(names) - _NAMES_SHOWN
    return f"{shown} and {more:,} more" if more > 0 else shown


def quoted(text: str) -> str:
    return repr(text if len(text) <= 40 else f"{text[:40]}...")


def line_range(first: int, last: int) -> str:
    return f"line {first}" if first == last else f"lines {first} to {last}"
