"""Describes what could not be compared, so that a thousand files make a short list."""

from qavren_jvm.errors import InputError
from qavren_jvm.parity.inputs.case import LeftOut
from qavren_jvm.parity.inputs.notes import some_of

_LISTED = 20


def grouped(left_out: list[LeftOut]) -> list[LeftOut]:
    """One for each reason, with the data first."""
    names: dict[tuple[str, str, bool], list[str]] = {}
    for each in left_out:
        names.setdefault((each.why, each.remedy, each.is_data), []).append(each.what)
    groups = [LeftOut(some_of(alike), *reason) for reason, alike in names.items()]
    data = [each for each in groups if each.is_data]
    others = [each for each in groups if not each.is_data]
    return _bounded(data) + _bounded(others)


def left_out_for(what: str, error: InputError) -> LeftOut:
    why = error.message[0].lower() + error.message[1:].removesuffix(".")
    return LeftOut(what, why, error.hint or "Mend it, or take it out of the inputs.")


def as_error(left_out: LeftOut) -> InputError:
    return InputError(f"Cannot use {left_out.what}, because {left_out.why}.", hint=left_out.remedy)


def _bounded(groups: list[LeftOut]) -> list[LeftOut]:
    listed, rest = groups[:_LISTED], groups[_LISTED:]
    if rest:
        what = some_of([each.what for each in rest])
        why = "there are more reasons than can be listed"
        listed.append(LeftOut(what, why, "Mend the others, and run again.", rest[0].is_data))
    return listed
