"""Walks a model's graph, its subgraphs and its functions."""

from collections.abc import Iterable, Iterator
from graphlib import TopologicalSorter
from itertools import chain
from typing import Any

from qavren_jvm._model.reading import GraphProto, ModelProto, NodeProto, TensorProto


def subgraphs(node: NodeProto) -> Iterator[GraphProto]:
    for attribute in node.attribute:
        if attribute.HasField("g"):
            yield attribute.g
        yield from attribute.graphs


def with_nested(node: NodeProto, model: ModelProto | None = None) -> Iterator[NodeProto]:
    """The node, those in its subgraphs and, given the model, those in a function it calls."""
    yield node
    functions = model.functions if model else []
    called = [each for each in functions if (each.domain, each.name) == (node.domain, node.op_type)]
    bodies: list[Any] = [*subgraphs(node), *called]
    for body in bodies:
        for inner in body.node:
            yield from with_nested(inner, model)


def consumed(node: NodeProto) -> set[str]:
    """The values that a node reads, those that its subgraphs take from outside included."""
    names = set(node.input)
    for graph in subgraphs(node):
        own = {value.name for value in graph.input} | {tensor.name for tensor in graph.initializer}
        own.update(name for inner in graph.node for name in inner.output)
        names |= {name for inner in graph.node for name in consumed(inner)} - own
    return names - {""}


def ancestors(model: ModelProto, values: Iterable[str]) -> list[NodeProto]:
    """The nodes on which these values depend, each after those that feed it."""
    nodes = model.graph.node
    producers = {name: index for index, node in enumerate(nodes) for name in node.output}
    feeders: dict[int, list[int]] = {}
    pending = [producers[name] for name in values if name in producers]
    while pending:
        if (index := pending.pop()) not in feeders:
            read = consumed(nodes[index]) & producers.keys()
            feeders[index] = [producers[name] for name in read]
            pending += feeders[index]
    in_order = all(feeder < index for index, each in feeders.items() for feeder in each)
    order = sorted(feeders) if in_order else TopologicalSorter(feeders).static_order()
    return [nodes[index] for index in order]


def all_graphs(model: ModelProto) -> Iterator[Any]:
    """The main graph, the bodies of functions, and every subgraph of these."""
    pending: list[Any] = [*model.functions, model.graph]
    while pending:
        yield (graph := pending.pop())
        pending += [inner for node in graph.node for inner in subgraphs(node)]


def all_nodes(model: ModelProto) -> Iterator[NodeProto]:
    for graph in all_graphs(model):
        yield from graph.node


def all_tensors(model: ModelProto) -> Iterator[TensorProto]:
    for graph in all_graphs(model):
        yield from getattr(graph, "initializer", ())  # a function has none
        yield from (each.t for node in graph.node for each in node.attribute if each.HasField("t"))


def all_strings(model: ModelProto) -> Iterator[str]:
    attributes = (each.strings for node in all_nodes(model) for each in node.attribute)
    for group in chain(attributes, (tensor.string_data for tensor in all_tensors(model))):
        yield from (text.decode(errors="replace") for text in group)
