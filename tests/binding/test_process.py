"""Signals, exit, fork and memory, each in a process of its own."""

import signal
import subprocess
import sys
import textwrap

import pytest

from support import doubler, endless, python

START = """
import gc, os, signal, sys, threading, time
import numpy as np, qavren_jvm as qj
from support import resident_mb
def opened(): return qj.OrtSession(sys.argv[1])
x = np.ones((1, 4), "f")
"""


@pytest.fixture
def script(tmp_path):
    (tmp_path / "doubler.onnx").write_bytes(doubler())
    (tmp_path / "endless.onnx").write_bytes(endless())

    def run(code, **options):
        models = (tmp_path / "doubler.onnx", tmp_path / "endless.onnx")
        return python(START + textwrap.dedent(code), *models, **options)

    return run


@pytest.mark.parametrize("options", ["None", "qj.RunOptions(timeout=60)"])
def test_ctrl_c_always_raises_keyboard_interrupt(script, options):
    finished = script(f"""
        session, options = opened(), {options}
        signal.signal(signal.SIGALRM, signal.getsignal(signal.SIGINT))  # its timer hits any line
        for attempt in range(1000):
            try:
                signal.setitimer(signal.ITIMER_REAL, 0.001)
                if attempt == 0:
                    signal.setitimer(signal.ITIMER_REAL, 0)
                    os.kill(os.getpid(), signal.SIGINT)
                for _ in range(100_000):
                    session.run({{"x": x}}, options=options)
                sys.exit("an interrupt was swallowed")
            except KeyboardInterrupt:
                assert session.run({{"x": x}}, options=options)["y"].sum() == 8
        session.close()
        print("survived")
    """)
    assert finished.stdout == "survived\n"


def test_ctrl_c_while_jpype_meets_a_class_does_no_lasting_harm(script):
    finished = script("""
        def strike(frame, event, _):
            if event == "call" and frame.f_code.co_name == "_jclassPost":
                raise KeyboardInterrupt  # which also turns this function off

        qj.ort_version()
        session, runs, interrupts = None, 0, 0
        while runs < 20:
            sys.setprofile(strike)
            try:
                session = session or opened()
                assert session(x).sum() == 8
                runs += 1
            except KeyboardInterrupt:
                interrupts += 1
        sys.setprofile(None)
        print(interrupts)
    """)
    assert int(finished.stdout) > 10


def test_sigterm_ends_the_process_and_leaves_no_files(script, tmp_path):
    (temporary := tmp_path / "tmp").mkdir()
    finished = script(
        "opened()(x); os.kill(os.getpid(), signal.SIGTERM); time.sleep(30)",
        check=False,
        JAVA_TOOL_OPTIONS=f"-Djava.io.tmpdir={temporary}",
    )
    assert finished.returncode == -signal.SIGTERM
    assert not list(temporary.iterdir())


def test_a_sigterm_handler_may_close_the_running_session(script):
    script("""
        signal.signal(signal.SIGTERM, lambda *_: session.close())
        session = qj.OrtSession(sys.argv[2])
        threading.Timer(0.05, os.kill, (os.getpid(), signal.SIGTERM)).start()
        try:
            while True:
                assert session(np.array(5000)) == 5000
        except qj.ClosedError:
            pass
    """)


def test_exit_while_daemon_threads_run_and_load(script):
    script("""
        session, view = qj.OrtSession(sys.argv[2]), opened()(np.ones((10**6, 4), "f"))
        def load():
            while True:
                opened()(x)
        threading.Thread(target=session, args=(np.array(2**60),), daemon=True).start()
        threading.Thread(target=load, daemon=True).start()
        time.sleep(0.3)
    """)


def test_first_use_from_a_worker_thread(script):
    script("""
        thread = threading.Thread(target=lambda: opened()(x))
        thread.start()
        thread.join()
        assert opened()(x).sum() == 8
    """)


def test_finished_threads_leave_the_jvm(script):
    script("""
        import jpype
        session = opened()
        for _ in range(200):
            thread = threading.Thread(target=session, args=(x,))
            thread.start()
            thread.join()
        assert jpype.JClass("java.lang.Thread").activeCount() < 10
    """)


def test_a_forked_child_gets_a_clear_error_and_exits(script):
    finished = script("""
        session = opened()
        if os.fork() == 0:
            for use in (lambda: session(x), opened):
                try:
                    use()
                except qj.SetupError as error:
                    print(error.hint)
            session.close()
            for _ in range(3):
                garbage = [[bytearray(1000)] for _ in range(100_000)]
                gc.collect()
            sys.exit(0)
        assert os.wait()[1] == 0 and session(x).sum() == 8
    """)
    assert finished.stdout.count("'spawn'") == 2


def test_no_earlier_fork_hook_can_reach_javas_collector(script):
    finished = script("""
        os.register_at_fork(after_in_child=lambda: print(len(gc.callbacks), flush=True))
        opened()
        before = list(gc.callbacks)
        if os.fork() == 0:
            os._exit(0)
        os.wait()
        assert before and gc.callbacks == before
    """)
    assert finished.stdout.split() == ["0"]


def test_the_jvm_starts_under_an_address_space_limit(script):
    script("""
        import resource
        resource.setrlimit(resource.RLIMIT_AS, (2 << 30, 2 << 30))
        assert opened()(x).sum() == 8
    """)


def test_fresh_large_inputs_and_dropped_sessions_do_not_leak(script):
    script("""
        def work(session):
            for index in range(15):
                session(np.full((10**6, 4), index, "f"))
            for _ in range(50):
                opened()(np.ones((10**5, 4), "f"))
        sessions = [opened(), qj.OrtSession(sys.argv[1], backend="jvm-plain")]
        [work(session) for session in sessions]
        before = resident_mb()
        [work(session) for session in sessions]
        assert resident_mb() - before < 60, resident_mb() - before
    """)


def test_a_small_result_does_not_keep_the_arena(script):
    script("""
        session = opened()
        session(np.ones((10**7, 4), "f"))
        small, before = session(x), resident_mb()
        session.close()
        assert before - resident_mb() > 120 and small.sum() == 8
    """)


@pytest.mark.parametrize("conftest", ["", "import qavren_jvm; qavren_jvm.ort_version()"])
@pytest.mark.parametrize("flags", [[], ["-X", "faulthandler"]])
def test_a_users_pytest_run_exits_cleanly(tmp_path, conftest, flags):
    (tmp_path / "m.onnx").write_bytes(doubler())
    (tmp_path / "conftest.py").write_text(conftest)
    (tmp_path / "test_mine.py").write_text(
        "import qavren_jvm as qj\n"
        "def test_model(ort_backend):\n"
        "    session = qj.OrtSession('m.onnx', backend=ort_backend)\n"
        "    assert all(session([[1, 2, 3, 4]]).sum() == 20 for _ in range(2000))\n"
    )
    command = [sys.executable, *flags, "-m", "pytest", "-v"]
    finished = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=120)
    assert finished.returncode == 0, finished.stdout + finished.stderr
    assert "test_model[jvm-plain] PASSED" in finished.stdout
    assert "test_model[native] PASSED" in finished.stdout
    assert "Fatal" not in finished.stderr
