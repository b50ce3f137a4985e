"""Finds or builds the plan for each run, and keeps a bounded number of them."""

from collections import OrderedDict
from collections.abc import Callable, Hashable, Mapping
from typing import Any

from numpy import ndarray

from qavren_jvm._backends.jvm.controls import JavaControl
from qavren_jvm._backends.jvm.plans.outputs import Outputs
from qavren_jvm._backends.jvm.plans.plan import Plan, Workspace
from qavren_jvm._backends.jvm.plans.route import Route
from qavren_jvm._backends.jvm.startup import interrupts, process
from qavren_jvm._backends.jvm.target import Target
from qavren_jvm._model import Feed, conform_feed

MAX_ROUTES = 64
MAX_PLANNED_VALUES = 2048
"""The inputs and outputs of all the plans of a lane. Each takes about a kilobyte."""
_MIN_PLANS = 8

_this_thread = process.this_thread


class Planner:
    """Each run has a lane to itself, so that nothing below needs a lock.

    Idle lanes wait in a list, not in thread-local storage, which Java's callbacks would lose.
    """

    def __init__(self, target: Target, graph_can_pin: Callable[[], bool]) -> None:
        self._target, self._graph_can_pin = target, graph_can_pin
        self._control = target.control
        self._idle: list[Lane] = []

    def run(
        self, feed: Feed, outputs: tuple[str, ...] | None, control: JavaControl | None
    ) -> dict[str, Any]:
        _this_thread.seen  # noqa: B018 - process.notice_thread, without the cost of a call
        try:
            lane = self._idle.pop()
        except IndexError:
            lane = Lane(self._target, Workspace(self._graph_can_pin))
        try:
            plan = lane.recent
            if plan is None or not plan.fits(feed, outputs):
                plan, feed = lane.plan_for(feed, outputs)
            return plan.run(feed, control or self._control)
        except BaseException as problem:
            interrupts.recover_from(problem)
            raise
        finally:
            self._idle.append(lane)

    def close(self) -> None:
        self._idle.clear()


class Lane:
    def __init__(self, target: Target, workspace: Workspace) -> None:
        self.recent: Plan | None = None
        self._target, self._workspace = target, workspace
        self._routes: dict[Hashable, tuple[Route, Outputs]] = {}
        self._plans: OrderedDict[Hashable, Plan] = OrderedDict()
        values = len(target.signature.inputs) + len(target.signature.outputs)
        self._max_plans = max(_MIN_PLANS, MAX_PLANNED_VALUES // values)

    def plan_for(self, feed: Feed, outputs: tuple[str, ...] | None) -> tuple[Plan, Feed]:
        """The plan, and the feed to give it. A layout that has a plan was checked before."""
        is_mapping = type(feed) is dict or isinstance(feed, Mapping)
        plan = self._plans.get(_layout_of(feed, outputs)) if is_mapping else None
        if plan is None:
            feed = conform_feed(self._target.signature, feed)
            layout = _layout_of(feed, outputs)
            plan = self._plans.get(layout) or self._add_plan(layout, feed, outputs)
        self.recent = None  # in case Ctrl-C strikes while the cells change hands
        plan.enter()
        self.recent = plan
        return plan, feed

    def _add_plan(self, layout: Hashable, feed: Feed, outputs: tuple[str, ...] | None) -> Plan:
        names = (outputs, *feed)
        if names not in self._routes:
            if len(self._routes) >= MAX_ROUTES:
                self._routes.clear()
                self._plans.clear()
            route = Route(self._target, list(feed), outputs)
            self._routes[names] = route, Outputs(route, {}, self._workspace.pins)
        if len(self._plans) >= self._max_plans:
            self._plans.popitem(last=False)
        self._plans[layout] = plan = Plan(*self._routes[names], self._workspace, feed)
        return plan


def _layout_of(feed: Feed, outputs: tuple[str, ...] | None) -> Hashable:
    layout: list[object] = [outputs]
    for name, value in feed.items():
        layout.append(
            (name, value.shape, value.dtype) if type(value) is ndarray else (name, type(value))
        )
    return tuple(layout)
