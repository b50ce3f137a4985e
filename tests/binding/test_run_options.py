import asyncio
import copy
import dataclasses
import threading

import numpy as np
import pytest

import qavren_jvm as qj

from support import EVERY_PATH, doubler, endless, python

FOREVER, BRIEF = {"n": np.array(2**60)}, {"n": np.array(3)}


def test_terminate_from_another_thread_lasts(any_backend):
    session, options = qj.OrtSession(endless(), backend=any_backend), qj.RunOptions()
    threading.Timer(0.05, options.terminate).start()
    for feed in (FOREVER, BRIEF):
        with pytest.raises(qj.TerminatedError):
            session.run(feed, options=options)
    assert session.run(BRIEF, options=qj.RunOptions())["y"] == 3


def test_a_timeout_is_for_each_run(any_backend):
    session, options = qj.OrtSession(endless(), backend=any_backend), qj.RunOptions(timeout=0.3)
    with pytest.raises(qj.TerminatedError, match=r"timeout of 0\.3 s"):
        session.run(FOREVER, options=options)
    assert session.run(BRIEF, options=options)["y"] == 3


def test_tag_and_log_level(backend, capfd):
    session = qj.OrtSession(endless(), backend=backend)
    for level, logged in ((qj.LogLevel.ERROR, True), (qj.LogLevel.FATAL, False)):
        with pytest.raises(qj.TerminatedError):
            session.run(FOREVER, options=qj.RunOptions(tag="😀7", log_level=level, timeout=0.05))
        assert ("😀7" in capfd.readouterr().err) == logged


def test_config_entries_reach_the_engine(backend):
    options = qj.RunOptions(config_entries={"memory.enable_memory_arena_shrinkage": "nonsense"})
    with pytest.raises(qj.RunError, match="nonsense"):
        qj.OrtSession(endless(), backend=backend).run(BRIEF, options=options)


def test_cancelling_terminates_only_that_run(backend):
    async def scenario():
        options = qj.RunOptions()
        with qj.OrtSession(endless(), backend=backend) as session:  # would wait for ever
            with pytest.raises(TimeoutError):
                await asyncio.wait_for(session.run_async(FOREVER, options=options), 0.05)
            return await session.run_async(BRIEF, options=options)

    assert asyncio.run(scenario())["y"] == 3


def test_close_waits_for_a_run(backend):
    session, options = qj.OrtSession(endless(), backend=backend), qj.RunOptions()
    errors = []

    def run():
        try:
            session.run(FOREVER, options=options)
        except qj.QavrenError as error:
            errors.append(error.kind)

    (runner := threading.Thread(target=run)).start()
    runner.join(0.2)
    (closer := threading.Thread(target=session.close)).start()
    closer.join(0.1)
    assert closer.is_alive()
    options.terminate()
    closer.join()
    runner.join()
    assert errors == ["terminated"]


@pytest.mark.parametrize("duplicate", [dataclasses.replace, copy.copy, copy.deepcopy])
def test_terminating_a_copy_leaves_the_original_running(duplicate):
    session, feed = qj.OrtSession(endless()), {"n": np.array(1)}
    original = qj.RunOptions(tag="mine", timeout=60, config_entries={"a": "b"})
    (twin := duplicate(original)).terminate()
    assert (twin.tag, twin.timeout, twin.config_entries) == ("mine", 60, {"a": "b"})
    assert session.run(feed, options=original)["y"] == 1
    with pytest.raises(qj.TerminatedError):
        session.run(feed, options=twin)


def test_a_pinned_run_is_terminated_too(backend):
    session, options = qj.OrtSession(doubler(), backend=backend), qj.RunOptions()
    for _ in EVERY_PATH:
        session.run({"x": np.ones((1, 4), np.float32)}, options=options)
    options.terminate()
    with pytest.raises(qj.TerminatedError):
        session.run({"x": np.ones((1, 4), np.float32)}, options=options)


@pytest.mark.parametrize("first", ["", "import qavren_jvm"])
def test_a_timeout_strikes_under_gevent(backend, first):
    code = f"""
        {first}
        from gevent import monkey; monkey.patch_all()
        import gevent, qavren_jvm as qj
        from support import EVERY_PATH, doubler, endless, python

        def run():
            try:
                session.run({{"n": 10**12}}, options=qj.RunOptions(timeout=0.05))
            except qj.TerminatedError as error:
                return error.message

        session = qj.OrtSession(endless(), backend="{backend}")
        print(gevent.spawn(run).get(), gevent.spawn(run).get())
    """
    assert python(code, timeout=30).stdout.count("stopped by its timeout") == 2
