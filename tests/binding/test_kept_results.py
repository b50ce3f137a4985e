"""A result that outlives its session holds little more memory than its own."""

import numpy as np
import pytest

import qavren_jvm as qj

from support import at_least, doubler, python

KEEPING = """
    import sys
    import numpy as np
    import qavren_jvm as qj
    from support import model, resident_mb

    backend, width, rows, runs = sys.argv[1], *map(int, sys.argv[2:])
    content = model(
        "g(float[1, n] x, int64[2] shape) => (float[n] y) {"
        "wide = Expand(x, shape)  y = ReduceMax<axes = [0], keepdims = 0>(wide) }"
    )
    x, kept, sizes = np.ones((1, width), np.float32), [], []
    for _ in range(4):
        with qj.OrtSession(content, backend=backend) as session:
            session.run({"x": x, "shape": [rows, width]})
            for _ in range(runs):
                result = session.run({"x": x, "shape": [2, width]})
        kept.append(result)
        sizes.append(resident_mb())
    assert all((each["y"] == 1).all() for each in kept)
    print((sizes[-1] - sizes[0]) / 3 - x.nbytes / 1e6)
"""


@pytest.mark.parametrize("how", ["jvm", "native"])
@pytest.mark.parametrize(("width", "runs"), [(16, 1), (1 << 16, 1), (1 << 20, 20)])
def test_a_kept_result_does_not_hold_the_arena(how, width, runs):
    extra_mb = float(python(KEEPING, how, width, (25 << 20) // width, runs).stdout)
    assert extra_mb < 15  # of an arena of 105


@pytest.mark.slow
def test_nor_does_a_huge_one_that_is_a_small_part_of_it():
    holds_the_arena = float(python(KEEPING, "jvm", 8 << 20, 12, 1).stdout) > 50
    assert holds_the_arena == (not at_least((1, 23)))  # which first tells the arena's size


def test_a_huge_result_that_fills_the_arena_is_not_copied():
    with qj.OrtSession(doubler()) as session:
        y = session(np.ones((2 << 20, 4), np.float32))
    assert not y.flags.owndata
    assert (y == 2).all()


def test_interrupted_runs_leave_no_outputs_behind():
    code = """
        import signal
        import qavren_jvm as qj
        from support import model, resident_mb

        graph = "g(int64[1] n) => (float[?] y) { e = ConstantOfShape(n) c = Cos(e) y = Sin(c) }"
        signal.signal(signal.SIGALRM, signal.default_int_handler)
        with qj.OrtSession(model(graph), qj.SessionOptions(intra_op_threads=1)) as session:
            session.run({"n": [1]})
            before = resident_mb()
            for _ in range(16):  # both before and after the steps are joined
                try:
                    signal.setitimer(signal.ITIMER_REAL, 0.01)
                    session.run({"n": [10_000_000]}, options=qj.RunOptions(tag="unpinned"))
                    signal.pause()
                except KeyboardInterrupt:
                    pass
        print(resident_mb() - before)
    """
    assert float(python(code).stdout) < 40  # the size of one output
