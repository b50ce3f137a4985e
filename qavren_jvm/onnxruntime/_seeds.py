"""`set_seed`. The engine offers its own only to Python's wheel, so we seed each node instead."""

import operator
import warnings

from qavren_jvm._model.graph import all_graphs
from qavren_jvm._model.operators import is_random
from qavren_jvm._model.reading import ModelProto, NodeProto

_EXACT_IN_A_FLOAT = 1 << 24
_seed: int | None = None


def set_seed(seed: int) -> None:
    """Makes the random operators of later sessions repeatable."""
    global _seed
    _seed = operator.index(seed)


def current_seed() -> int | None:
    return _seed


def seed_nodes(model: ModelProto | None, seed: int) -> bool:
    """Returns whether the model has changed."""
    if model is None:
        warnings.warn("set_seed does not reach a model that is not ONNX protobuf.", stacklevel=1)
        return False
    changed = False
    for graph in all_graphs(model):
        is_function = not hasattr(graph, "initializer")  # each call of it would draw the same
        # The engine adds a node's number to its seed, and does not count constants as nodes.
        for number, node in enumerate(each for each in graph.node if each.op_type != "Constant"):
            if not is_random(node) or any(each.name == "seed" for each in node.attribute):
                continue
            if is_function or node.op_type == "Sampling":
                warnings.warn(f"set_seed does not reach a {node.op_type} node.", stacklevel=1)
            else:
                _add_seed(node, (seed + number) % _EXACT_IN_A_FLOAT)
                changed = True
    return changed


def _add_seed(node: NodeProto, seed: int) -> None:
    attribute = node.attribute.add(name="seed")
    if node.op_type.endswith("Dropout"):
        attribute.type, attribute.i = attribute.INT, seed
    else:
        attribute.type, attribute.f = attribute.FLOAT, seed
