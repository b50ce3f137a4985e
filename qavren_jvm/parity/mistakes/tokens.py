"""Mistakes in token ids and their masks. What follows from one is not named again."""

import difflib
import itertools
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from qavren_jvm._model import Array, Feed
from qavren_jvm._model.masks import is_mask
from qavren_jvm.parity.mistakes.mistake import Mistake

_IS_ABOUT_POSITIONS = re.compile("mask|type|segment|position", re.IGNORECASE).search
_IS_TOKENS = re.compile("token|ids|word|text", re.IGNORECASE).search
# Of BERT, RoBERTa, T5 and Llama, CLIP and GPT-2.
_USUAL_SPECIALS = frozenset({0, 1, 2, 101, 102, 49406, 49407, 50256})
_USUAL_PADS = (0, 1, 49407, 50256)
_ENOUGH_ROWS = 3
_RELATED = 0.6


def token_input(feed: Mapping[str, Array]) -> str | None:
    """The name of the input that holds token ids, if a feed of one row has such an input."""
    rows = [name for name, value in feed.items() if value.dtype.kind in "iu" and _is_row(value)]
    has_mask = any(map(is_mask, feed))
    names = (name for name in rows if not _IS_ABOUT_POSITIONS(name))
    return next((name for name in names if has_mask or _IS_TOKENS(name)), None)


class TokenDiagnosis:
    """Knows each side's special tokens from all its rows, and diagnoses one pair of rows."""

    def __init__(self, name: str, feeds: Sequence[tuple[Feed, Feed]]) -> None:
        self._name = name
        self._specials = set(_USUAL_SPECIALS)
        for side in zip(*feeds, strict=True):
            rows = {tuple(ids) for feed in side if (ids := self._attended(feed))}
            for end in (0, -1) if len(rows) >= _ENOUGH_ROWS else ():
                if len(tokens := {row[end] for row in rows}) == 1:
                    self._specials |= tokens

    def diagnose(self, java: Feed, python: Feed) -> dict[str, list[Mistake]]:
        """By input. One whose difference only follows from the tokens' has an empty list."""
        found = _mask_mistakes(java, python)
        ours, theirs = self._attended(java), self._attended(python)
        if ours == theirs:
            return found
        if mistakes := self._token_mistakes(ours, theirs):
            found[self._name] = mistakes
        return {name: [] for name in java if _IS_ABOUT_POSITIONS(name)} | found

    def _attended(self, feed: Feed) -> list[int]:
        ids = feed[self._name].ravel()
        masks = (value.ravel() for name, value in feed.items() if is_mask(name))
        mask = next((each for each in masks if each.shape == ids.shape and each.any()), None)
        return list((ids if mask is None else ids[mask != 0]).tolist())

    def _token_mistakes(self, java: list[int], python: list[int]) -> list[Mistake]:
        ours, theirs = _Parts.of(java, self._specials), _Parts.of(python, self._specials)
        found = _word_mistakes(ours.words, theirs.words)
        if found is None:
            return []
        # A cut takes the closing token with it.
        is_cut = any(mistake.kind == _TRUNCATION for mistake in found)
        if ours.opening != theirs.opening or (ours.closing != theirs.closing and not is_cut):
            detail = f"Java has {ours} and Python {theirs}"
            hint = (
                "Add the same special tokens on both sides (addSpecialTokens, add_special_tokens)."
            )
            found.insert(0, Mistake("special tokens", detail, hint))
        if ours.padding != theirs.padding and not is_cut:
            counts = f"{len(ours.padding)} in Java and {len(theirs.padding)} in Python"
            detail = f"pad tokens that no mask hides, {counts}"
            hint = "Pad to the same length with the same token, and set the mask to 0 there."
            found.append(Mistake("padding or truncation", detail, hint))
        return found


_TRUNCATION = "truncation"


@dataclass(frozen=True)
class _Parts:
    opening: list[int]
    words: list[int]
    closing: list[int]
    padding: list[int]

    @classmethod
    def of(cls, ids: list[int], specials: set[int]) -> "_Parts":
        end = len(ids)
        if ids and ids[-1] in _USUAL_PADS and (ids[-1] == 0 or ids[-2:] == ids[-1:] * 2):
            end -= len(list(itertools.takewhile(ids[-1].__eq__, reversed(ids))))
        start = len(list(itertools.takewhile(specials.__contains__, ids[:end])))
        closing = len(list(itertools.takewhile(specials.__contains__, reversed(ids[start:end]))))
        return cls(ids[:start], ids[start : end - closing], ids[end - closing : end], ids[end:])

    def __str__(self) -> str:
        if not (self.opening or self.closing):
            return "none"
        return f"[{', '.join(map(str, [*self.opening, '...', *self.closing]))}]"


def _word_mistakes(java: list[int], python: list[int]) -> list[Mistake] | None:
    """None if the two may be of different texts."""
    if java == python:
        return []
    shorter, longer = sorted((java, python), key=len)
    lengths = f"in this row, Java has {len(java)} tokens of text and Python {len(python)}"
    cut = Mistake(_TRUNCATION, lengths, "Give both tokenizers the same maximum length.")
    if len(shorter) >= 2 and shorter in (longer[: len(shorter)], longer[-len(shorter) :]):
        return [cut]
    matcher = difflib.SequenceMatcher(None, java, python, autojunk=False)
    changes = [each for each in matcher.get_opcodes() if each[0] != "equal"]
    shared = sum(block.size for block in matcher.get_matching_blocks())
    if shared < max(2, _RELATED * len(shorter)):
        return None
    _, start, end, their_start, their_end = changes[0]
    detail = f"Java has {java[start:end][:8]} where Python has {python[their_start:their_end][:8]}"
    hint = "Load the same tokenizer.json on both sides, and give it the same text."
    _, start, end, their_start, their_end = changes[-1]
    is_tail = (end, their_end) == (len(java), len(python))
    is_cut = is_tail and len(changes) > 1 and abs(end - start - (their_end - their_start)) > 4
    return [Mistake("another tokenizer split", detail, hint), *[cut] * is_cut]


def _mask_mistakes(java: Feed, python: Feed) -> dict[str, list[Mistake]]:
    for side, wrong, right in (("Java", java, python), ("Python", python, java)):
        for mask in filter(is_mask, wrong):
            if wrong[mask].any() or not right[mask].any():
                continue
            for other in filter(_IS_ABOUT_POSITIONS, wrong.keys() - {mask}):
                if wrong[other].any() and not right[other].any():
                    return {mask: [exchanged(side, mask, other)], other: []}
            hint = "Set the mask to 1 at every token: a new Java array holds 0."
            return {mask: [Mistake("a mask of zeros", f"{side}'s mask is all zero", hint)]}
    return {}


def exchanged(side: str, first: str, second: str) -> Mistake:
    detail = f"{side} has {first!r} and {second!r} exchanged"
    return Mistake("exchanged inputs", detail, "Feed each tensor under its own name.")


def _is_row(value: Array) -> bool:
    return value.ndim in (1, 2) and value.size == value.shape[-1] > 0
