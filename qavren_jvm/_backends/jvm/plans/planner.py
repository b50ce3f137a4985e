"""Finds or builds the plan for each call, and keeps a bounded number of them."""

from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from operator import attrgetter
from typing import Any

import jpype
import numpy as np
from numpy import ndarray

from qavren_jvm._backends.jvm.controls import JavaControl
from qavren_jvm._backends.jvm.plans.calls import PinnedCall, Target
from qavren_jvm._backends.jvm.plans.plan import Plan
from qavren_jvm._backends.jvm.plans.value_map import ValueMap
from qavren_jvm._backends.jvm.startup import process
from qavren_jvm._model import Array, Feed, ModelSource, ValueInfo, conform, conform_feed
from qavren_jvm._model.operators import can_pin
from qavren_jvm._model.source import SMALL_MODEL_BYTES
from qavren_jvm.errors import UnsupportedError

PLAN_AFTER_SIGHTINGS = 4
PIN_AFTER_CALLS = 12
MAX_PLANS = 256
MAX_PLAN_BYTES = 16 << 20

_layout = attrgetter("__class__", "shape", "dtype")
_this_thread = process.this_thread


def _layout_of(feed: Feed, outputs: tuple[str, ...] | None) -> Hashable:
    return (outputs, *feed, *map(_layout, feed.values()))


@dataclass(slots=True)
class _Pool:
    """The idle plans for one kind of call."""

    outputs: tuple[str, ...] | None
    inputs: list[tuple[str, tuple[int, ...], np.dtype[Any]]]
    idle: list[Plan] = field(default_factory=list)


_NO_POOL = _Pool((), [])


class Planner:
    """A feed's layout is its names, shapes and dtypes. One that has a plan was checked before.

    Idle plans wait in pools, not in thread-local storage, which Java's callbacks would lose.
    """

    def __init__(self, target: Target, source: ModelSource | None) -> None:
        self._target, self._signature = target, target.signature
        # Pinning saves microseconds, which is not worth reading a large model for.
        self._source = source if source and source.size <= SMALL_MODEL_BYTES else None
        self._by_layout: dict[Hashable, _Pool] = {}
        self._by_names: dict[Hashable, _Pool] = {}
        self._sightings: dict[Hashable, int] = {}
        self._recent = _NO_POOL
        self._plan_count = self._plan_bytes = 0

    def run(
        self, feed: Feed, outputs: tuple[str, ...] | None, control: JavaControl | None
    ) -> dict[str, Any]:
        _this_thread.seen  # noqa: B018 - process.notice_thread, without the cost of a call
        try:
            pool = self._recent
            matches = outputs == pool.outputs and len(feed) == len(pool.inputs)
            for name, shape, dtype in pool.inputs if matches else ():  # cheaper than a lookup
                value = feed[name]
                if value.shape != shape or value.dtype is not dtype or type(value) is not ndarray:
                    matches = False
                    break
            if not matches:
                pool = self._recent = self._by_layout.get(_layout_of(feed, outputs), _NO_POOL)
            idle = pool.idle
            plan, checked = idle.pop() if idle else None, False
        except (LookupError, AttributeError, TypeError):  # lists, sequences and maps have no layout
            plan, self._recent = None, _NO_POOL
        if plan is None:
            feed, checked = conform_feed(self._signature, feed), True
            idle, plan = self._find_plan(feed, outputs)
        try:
            plan.fill_stages(feed)
            if plan.shared:
                _kept_alive = self._share(plan, feed, checked)
            if plan.run_pinned is None or control is not None:
                return self._run_unpinned(plan, control)
            try:
                return plan.run_pinned() or self._run_unpinned(plan, None)
            except jpype.JException:
                results = self._run_unpinned(plan, None)
                plan.run_pinned = None  # the inputs were fine, so shapes depend on their values
                return results
        finally:
            idle.append(plan)

    def pin(
        self, inputs: Mapping[str, Array], outputs: Mapping[str, Array], trusted: bool
    ) -> Callable[[], bool] | None:
        self._select(inputs, tuple(outputs))
        given = ValueMap(self._target.ort)
        for name, array in inputs.items():
            given.keep(self._signature.inputs[name], array)
        call = PinnedCall(self._target, given, outputs, watch=not trusted)

        def run_pinned() -> bool:
            _this_thread.seen  # noqa: B018
            try:
                call.run()
            except jpype.JException:
                return False
            return True

        return run_pinned

    def forget(self) -> None:
        """Drop every plan. One that is running is freed when it ends."""
        self._by_layout, self._by_names, self._sightings = {}, {}, {}
        self._recent = _NO_POOL
        self._plan_count = self._plan_bytes = 0

    def _find_plan(self, feed: Feed, outputs: tuple[str, ...] | None) -> tuple[list[Plan], Plan]:
        """A layout gets plans of its own when it repeats. Until then, no input is staged."""
        try:
            layout = _layout_of(feed, outputs)
            if len(self._sightings) >= 4 * MAX_PLANS:
                self._sightings = {}
            self._sightings[layout] = sightings = self._sightings.get(layout, 0) + 1
        except AttributeError:
            sightings = 0
        repeats = sightings >= PLAN_AFTER_SIGHTINGS
        key = layout if repeats else (outputs, *feed)
        try:
            return (idle := self._pools(repeats)[key].idle), idle.pop()
        except (KeyError, IndexError):
            plan = Plan(self._target, self._select(feed, outputs), feed, fixed_layout=repeats)
        self._account(1, plan.staged_bytes)
        inputs = [(name, value.shape, value.dtype) for name, value in feed.items() if repeats]
        return self._pools(repeats).setdefault(key, _Pool(outputs, inputs)).idle, plan

    def _pools(self, fixed_layout: bool) -> dict[Hashable, _Pool]:
        return self._by_layout if fixed_layout else self._by_names

    @staticmethod
    def _share(plan: Plan, feed: Feed, checked: bool) -> list[object]:
        """A known layout says nothing of strides or of strings, so these are checked again."""
        return [
            plan.inputs.share(info, feed[info.name] if checked else conform(info, feed[info.name]))
            for info in plan.shared
        ]

    def _select(self, feed: Feed, outputs: tuple[str, ...] | None) -> list[ValueInfo]:
        selected = self._signature.select(outputs)
        if optional := [info.name for info in selected if info.optional]:
            raise UnsupportedError(
                f"The outputs {optional} are optional, and an empty one crashes ONNX Runtime Java.",
                hint="Leave them out of `outputs=`, or unwrap them with OptionalGetElement.",
            )
        if self._signature.inputs and not feed:
            raise UnsupportedError(
                "ONNX Runtime Java refuses a run in which every input is left out.",
                hint="Feed one of the optional inputs, or use backend='native'.",
            )
        return selected

    def _account(self, plans: int, size: int) -> None:
        if self._plan_count + plans > MAX_PLANS or self._plan_bytes + size > MAX_PLAN_BYTES:
            self.forget()
        self._plan_count += plans
        self._plan_bytes += size

    def _run_unpinned(self, plan: Plan, control: JavaControl | None) -> dict[str, Any]:
        results = plan.run_unpinned(self._target.ordinary if control is None else control.java)
        plan.unpinned_calls += 1
        if plan.unpinned_calls == PIN_AFTER_CALLS:
            plan.prepare_call()
            if plan.has_pinnable_outputs(results) and self._can_pin:
                self._account(0, plan.pin(results))
        return results

    @cached_property
    def _can_pin(self) -> bool:
        return bool(can_pin(self._source))
