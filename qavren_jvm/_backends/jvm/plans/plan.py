"""All that can be prepared for runs with one layout: the same names, shapes and dtypes."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import jpype
import numpy as np
from numpy import ndarray

from qavren_jvm._backends.jvm.capi import Value, writing
from qavren_jvm._backends.jvm.controls import JavaControl
from qavren_jvm._backends.jvm.plans.calls import cells
from qavren_jvm._backends.jvm.plans.outputs import Outputs, can_be_pinned
from qavren_jvm._backends.jvm.plans.route import Route
from qavren_jvm._backends.jvm.plans.scratch import Scratch
from qavren_jvm._backends.jvm.plans.sharing import Share, sharing
from qavren_jvm._backends.jvm.plans.stages import STAGE_UP_TO_BYTES, Stages
from qavren_jvm._backends.refusals import run_error
from qavren_jvm._model import Feed


@dataclass(frozen=True)
class Workspace:
    """What the plans of a lane share."""

    graph_can_pin: Callable[[], bool]
    stages: Scratch = field(default_factory=Scratch)
    pins: Scratch = field(default_factory=Scratch)


class Plan:
    def __init__(self, route: Route, unpinned: Outputs, workspace: Workspace, feed: Feed) -> None:
        """`feed` is a conformed example, in the route's order."""
        self._route, self._unpinned, self._workspace = route, unpinned, workspace
        self._asked, self._cells, self._count = route.asked, route.input_cells, len(feed)
        self._pinned: Outputs | None = None
        self._has_run = self._has_tried_pins = False
        self._arrays: list[tuple[str, tuple[int, ...], np.dtype[Any]]] = []
        self._containers: list[tuple[str, type]] = []
        ort, infos, small = route.target.ort, route.target.signature.inputs, {}
        for name, value in feed.items():
            if type(value) is not ndarray:
                self._containers.append((name, type(value)))
                continue
            self._arrays.append((name, value.shape, infos[name].dtype))
            if infos[name].value_type.is_flat and value.nbytes <= STAGE_UP_TO_BYTES:
                small[name] = value
        stages = Stages(small, workspace.stages)
        self._fill_stages, self._handles = stages.fill, cells(len(feed))
        self._tensors: list[Value] = []
        self._shared: list[tuple[str, int, Share]] = []
        for cell, (name, value) in enumerate(feed.items()):
            if name in small:
                element = infos[name].value_type.element
                self._tensors.append(writing.wrap_tensor(ort.api, element, stages.arrays[name]))
                self._handles[cell] = self._tensors[-1].handle
            else:
                self._shared.append((name, cell, sharing(ort, infos[name], value)))

    def fits(self, feed: Feed, outputs: tuple[str, ...] | None) -> bool:
        """Cheaper than looking the layout up. Other mappings may make up what they lack."""
        if type(feed) is not dict or outputs != self._asked or len(feed) != self._count:
            return False
        try:
            for name, shape, dtype in self._arrays:
                value = feed[name]
                if type(value) is not ndarray or value.shape != shape or value.dtype is not dtype:
                    return False
            for name, kind in self._containers:
                if type(feed[name]) is not kind:
                    return False
        except KeyError:
            return False
        return True

    def enter(self) -> None:
        """Call before `run`, whenever another plan has used the route."""
        self._cells[:] = self._handles
        if self._pinned:
            self._pinned.enter()

    def run(self, feed: Feed, control: JavaControl) -> dict[str, Any]:
        self._fill_stages(feed)
        if self._shared:
            kept_alive = []
            for name, cell, share in self._shared:
                kept_alive.append(shared := share(feed[name]))
                self._cells[cell] = shared[0].handle
        if self._pinned is None or control.quiet is None:
            return self._run_unpinned(control)
        try:
            return self._pinned.fetch(control.quiet)
        except jpype.JException:
            pass  # a run without pins raises any fault that was not theirs
        results = self._run_unpinned(control)
        self._unpin()
        return results

    def _unpin(self) -> None:
        """The inputs were sound and the pins were not, so shapes depend on the inputs' values."""
        self._pinned, self._route.shapes_follow_layout = None, False

    def _run_unpinned(self, control: JavaControl) -> dict[str, Any]:
        try:
            results = self._unpinned.fetch(control.java)
        except jpype.JException as problem:
            raise self._route.target.ort.translate(problem, run_error) from problem
        self._route.unpinned_runs += 1
        # Not on a plan's first run, so that shapes which never return are spared the cost.
        if self._has_run and not self._has_tried_pins and self._route.is_ready_for_pins:
            self._try_pins(results)
        self._has_run = True
        return results

    def _try_pins(self, results: dict[str, Any]) -> None:
        self._has_tried_pins, route = True, self._route
        examples = {
            name: result
            for name, result in results.items()
            if can_be_pinned(route.target, name, result)
        }
        if examples and self._workspace.graph_can_pin():
            pinned = Outputs(route, examples, self._workspace.pins)
            pinned.enter()
            self._pinned = pinned
