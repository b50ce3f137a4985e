"""What a graph's operators allow."""

import re

from qavren_jvm._model.graph import all_nodes, ancestors, subgraphs, with_nested
from qavren_jvm._model.reading import ModelProto, NodeProto, read_model
from qavren_jvm._model.source import ModelSource

_IS_RANDOM = re.compile("Bernoulli|(Bias|Bitmask)+Dropout|Multinomial|Random.+|Sampling").fullmatch
STANDARD_DOMAINS = ("", "ai.onnx")
_ENGINE_DOMAINS = {*STANDARD_DOMAINS, "ai.onnx.ml", "com.microsoft", "com.microsoft.nchwc"}


def is_random(node: NodeProto) -> bool:
    may_train = node.op_type == "Dropout" and len(node.input) > 2 and node.input[2] != ""
    return may_train or bool(_IS_RANDOM(node.op_type))


def random_operators(model: ModelProto, output: str) -> list[str]:
    """The kinds of random operator on which an output depends."""
    nodes = (inner for node in ancestors(model, [output]) for inner in with_nested(node, model))
    return sorted({node.op_type for node in nodes if is_random(node)})


def can_pin(source: ModelSource | None) -> bool | None:
    """None if the graph cannot be read."""
    model = read_model(source) if source else None
    return None if model is None else graph_can_pin(model)


def graph_can_pin(model: ModelProto) -> bool:
    """Whether outputs may be written into memory chosen before the run.

    Control flow can leave such memory unwritten. A wrong guess of its shape costs a second run,
    which changes what random operators give, and perhaps what custom ones do.
    """
    domains = _ENGINE_DOMAINS | {function.domain for function in model.functions}
    return not any(
        is_random(node) or node.domain not in domains or next(subgraphs(node), None) is not None
        for node in all_nodes(model)
    )
