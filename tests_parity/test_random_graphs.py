"""The `jvm` backend against `native`, on random graphs and changing sequences of calls."""

import random
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import qavren_jvm as qj

from random_graphs import RandomGraph
from support import functions_called

OPTIONS = qj.SessionOptions(intra_op_threads=1, log_level="FATAL")
RUN_OPTIONS = [None, None, None, qj.RunOptions(timeout=60), qj.RunOptions(log_level="FATAL")]
PATHS = [
    "Call._run_step_by_step",
    "Call._joined",
    "Stages._add_group",
    "_share_array",
    "_share_text",
    "_share_other",
    "packed_numbers",
    "Outputs.enter",
    "tensors_by_address",
    "Plan._unpin",
    "Reader.view",
    "Reader.zipmap",
    "ZipMap.maps",
]


def outcome(session, *arguments):
    try:
        return session.run(*arguments)
    except qj.RunError as error:
        return error.code


def exactly(value):
    """Equal only for the same types, shapes, order and bits."""
    if isinstance(value, np.ndarray):
        content = value.tolist() if value.dtype == object else value.tobytes()
        return value.dtype, value.shape, content
    if isinstance(value, dict):
        return dict, [(key, exactly(item)) for key, item in value.items()]
    return list(map(exactly, value)) if isinstance(value, list) else (type(value), value)


def check(seed, threads=1):
    graph, chance = RandomGraph(seed), random.Random(seed)
    native = qj.OrtSession(graph.content, OPTIONS, backend="native")
    calls = [(*call, chance.choice(RUN_OPTIONS)) for call in graph.calls()]
    expected = [exactly(outcome(native, *call)) for call in calls]
    with qj.OrtSession(graph.content, OPTIONS) as owner:
        session = qj.OrtSession.from_java(owner.java) if seed % 5 == 4 else owner
        assert (session.inputs, session.outputs) == (native.inputs, native.outputs)
        with ThreadPoolExecutor(threads) as pool:
            each = pool.map if threads > 1 else map
            results = list(each(lambda call: outcome(session, *call), calls))
    # Only now, so that a result which a later run or the close has changed is caught too.
    for index, result in enumerate(results):
        assert exactly(result) == expected[index], f"call {index} of {graph.text}"


def test_a_few_graphs_agree_on_every_path():
    entered = Counter()
    for seed in range(20):
        entered += functions_called(check, seed)
    assert [path for path in PATHS if not entered[path]] == []


@pytest.mark.slow
@pytest.mark.parametrize("first", range(100, 400, 50))
def test_many_graphs_agree(first):
    for seed in range(first, first + 50):
        check(seed, threads=1 if seed % 3 else 3)
