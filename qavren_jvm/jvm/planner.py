"""Chooses, reuses and bounds the plans of one session."""

from collections.abc import Callable, Hashable, Mapping
from contextlib import suppress
from functools import cached_property
from operator import attrgetter
from typing import Any

import jpype
import numpy as np

from qavren_jvm import graph
from qavren_jvm.backend import Feed
from qavren_jvm.dtypes import Array
from qavren_jvm.errors import UnsupportedError
from qavren_jvm.jvm import process
from qavren_jvm.jvm.crossing import VIEW_FROM_BYTES
from qavren_jvm.jvm.options import JavaControl
from qavren_jvm.jvm.plans import Plan, Target, ValueMap, pinned_call
from qavren_jvm.model import SMALL_MODEL_BYTES, ModelSource
from qavren_jvm.signature import Signature, ValueInfo
from qavren_jvm.values import conform, conform_feed

PIN_AFTER_CALLS = 16
MAX_PLANS = 256
MAX_PLAN_BYTES = 8 << 20

_layout = attrgetter("__class__", "shape", "dtype")
_this_thread = process.this_thread


class Planner:
    """A feed whose names, shapes and dtypes have a plan has thereby passed the input checks.

    Idle plans wait in pools, not in thread-local storage, which Java's callbacks would lose.
    """

    def __init__(
        self,
        target: Target,
        signature: Signature,
        source: ModelSource | None,
        ordinary: JavaControl,
        quiet: JavaControl,
    ) -> None:
        self._target, self._signature = target, signature
        self._source = source if source and source.size <= SMALL_MODEL_BYTES else None
        self._ordinary, self._quiet = ordinary.java, quiet.java
        self._by_layout: dict[Hashable, list[Plan]] = {}
        self._by_names: dict[Hashable, list[Plan]] = {}
        self._seen: set[Hashable] = set()
        self._plan_count = self._plan_bytes = 0

    def run(
        self, feed: Feed, outputs: tuple[str, ...] | None, control: JavaControl | None
    ) -> dict[str, Any]:
        _this_thread.seen  # noqa: B018 - process.notice_thread, without the cost of a call
        try:
            idle = self._by_layout[(outputs, *feed, *map(_layout, feed.values()))]
            plan = idle.pop()
        except (KeyError, IndexError, AttributeError, TypeError):
            feed = conform_feed(self._signature, feed)
            idle, plan = self._find_plan(feed, outputs)
            to_lend = feed
        else:
            to_lend = None
        try:
            for name, stage in plan.stages:
                stage[...] = feed[name]
            for flags in plan.bools:
                np.minimum(flags, 1, out=flags)
            if plan.lent:
                to_lend = to_lend or {info.name: conform(info, feed[info.name]) for info in plan.lent}
                _held = plan.lend(to_lend)
            if plan.pinned is None or control is not None:
                return self._run_unpinned(plan, control)
            try:
                plan.pinned()
            except jpype.JException:
                return self._retry_unpinned(plan)
            results = {}
            for name, pin in plan.pins:  # before Python 3.12, a comprehension costs a call
                results[name] = pin.copy()
            return results
        finally:
            idle.append(plan)

    def pin(
        self, inputs: Mapping[str, Array], outputs: Mapping[str, Array]
    ) -> Callable[[], bool] | None:
        self._select(inputs, tuple(outputs))
        given, filled = ValueMap(self._target.ort), ValueMap(self._target.ort)
        for name, array in inputs.items():
            given.hold(self._signature.inputs[name], array)
        for name, array in outputs.items():
            filled.hold(self._signature.outputs[name], array)
        call = pinned_call(self._target, given, filled, self._quiet)

        def run_pinned(_keep_alive: object = (given, filled)) -> bool:
            _this_thread.seen  # noqa: B018
            try:
                call()
            except jpype.JException:
                return False
            return True

        return run_pinned

    def forget(self) -> None:
        """Drop every plan. One that is running is freed when it ends."""
        self._by_layout, self._by_names = {}, {}
        self._plan_count = self._plan_bytes = 0

    def _find_plan(self, feed: Feed, outputs: tuple[str, ...] | None) -> tuple[list[Plan], Plan]:
        """A layout gets plans of its own when it repeats. Until then, all its inputs are lent."""
        layout = None
        with suppress(AttributeError):  # sequences and maps have none
            layout = (outputs, *feed, *map(_layout, feed.values()))
        stage = layout in self._seen
        if stage:
            idle = self._by_layout.get(layout)
        else:
            idle = self._by_names.get(key := (outputs, *feed))
            if len(self._seen) >= 4 * MAX_PLANS:
                self._seen.clear()
            if layout:
                self._seen.add(layout)
        if idle:
            with suppress(IndexError):  # another thread was quicker
                return idle, idle.pop()
        plan = Plan(self._target, self._select(feed, outputs), feed, stage=stage)
        if not stage:
            plan.calls = PIN_AFTER_CALLS  # past the point of pinning, as its shapes change
        self._account(1, plan.stages)
        pools, key = (self._by_layout, layout) if stage else (self._by_names, key)
        return pools.setdefault(key, []), plan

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

    def _account(self, plans: int, arrays: list[tuple[str, Array]]) -> None:
        size = sum(array.nbytes for _, array in arrays)
        if self._plan_count + plans > MAX_PLANS or self._plan_bytes + size > MAX_PLAN_BYTES:
            self.forget()
        self._plan_count += plans
        self._plan_bytes += size

    def _run_unpinned(self, plan: Plan, control: JavaControl | None) -> dict[str, Any]:
        results = plan.run_unpinned(self._ordinary if control is None else control.java)
        plan.calls += 1
        if plan.calls == PIN_AFTER_CALLS and self._worth_pinning(plan, results) and self._can_pin:
            plan.pin(results, self._quiet)
            self._account(0, plan.pins)
        return results

    def _retry_unpinned(self, plan: Plan) -> dict[str, Any]:
        results = plan.run_unpinned(self._ordinary)
        plan.pinned = None  # no fault of the inputs, then: the shapes depend on their values
        return results

    def _worth_pinning(self, plan: Plan, results: Mapping[str, Any]) -> bool:
        inputs = self._signature.inputs
        return (
            all(info.value_type.is_flat and info.name not in inputs for info in plan.outputs)
            and sum(array.nbytes for array in results.values()) < VIEW_FROM_BYTES
        )

    @cached_property
    def _can_pin(self) -> bool:
        return bool(graph.can_pin(self._source))
