"""Objects go from Python to real Jep and PemJa hosts. programs/HandOver.java makes the checks."""

import pytest

from support import doubler, saved

pytestmark = pytest.mark.slow

X, DOUBLED = "[[1.0, 2.0, 3.0, 4.0]]", "[[2.0, 4.0, 6.0, 8.0]]"
TRIPLED, DOUBLED_TWICE = "[[3.0, 6.0, 9.0, 12.0]]", "[[4.0, 8.0, 12.0, 16.0]]"
THROWN = "java.lang.RuntimeException: "
NOT_A_NUMBER = 'java.lang.NumberFormatException: For input string: "one"'
EXPECTED = {
    "get": X,
    "invoke": DOUBLED,
    "argument": X,
    "map": X,
    "dict": X,
    "run": DOUBLED,
    "result": X,
    "options": "{a=b}",
    "session": "[x]",
    "python thread": DOUBLED,
    "to_numpy": "[1.0, 2.0, 6.0]",
    "with": "true",
    "jpype": DOUBLED_TWICE,
    "wrong type": "Expected a Java ai.onnxruntime.OrtSession, got HandOver.Receiver.",
    "hint": "true",
    "tensor in a run": "true",
    "map of tensors": X,
    "this thread": DOUBLED,
    "another thread": DOUBLED,
    "composed": DOUBLED_TWICE,
    "in a set": "1",
    "bridge in a callback": TRIPLED,
    "java's values": X,
    "many threads": "0",
    "fail": f"{THROWN}ValueError: no such customer | fail | null",
    "hold": f"{THROWN}ValueError: with an open session | hold | null",
    "leave": f"{THROWN}SystemExit: enough | leave | null",
    "throw": f"{THROWN}{NOT_A_NUMBER} | throw | {NOT_A_NUMBER}",
    "forget_the_dict": f"{THROWN}TypeError: expected a dict of arrays, got ndarray | _apply | null",
    "null": f"{THROWN}TypeError: expected a map of tensors, got NoneType | _apply | null",
    "after failures": DOUBLED,
    "kept objects": "0",
    "kept function": "false",
    "properties": "true",
    "interpreter elsewhere": DOUBLED + DOUBLED_TWICE,
    "tensor after close": X,
    "function after close": TRIPLED * 2,
    "interpreter after close": DOUBLED + DOUBLED_TWICE,
}


@pytest.mark.parametrize(
    ("bridge", "loaded"),
    [
        ("jep", "class path"),
        ("jep", "plug-in"),
        ("jep", "module path"),
        ("pemja", "class path"),
        ("pemja", "plug-in"),
    ],
)
def test_a_host_gets_its_own_objects(start_host, tmp_path, bridge, loaded):
    with start_host(bridge, "HandOver", saved(tmp_path, doubler()), loaded=loaded) as host:
        try:
            output = host.communicate(timeout=120)[0]
        finally:
            host.kill()
    assert host.returncode == 0, output
    outcomes = dict(line.partition(": ")[::2] for line in output.splitlines())
    assert int(outcomes.pop("grown")) < 40  # of the 600 MB that were handed over
    beside = {"interpreter beside": DOUBLED + DOUBLED_TWICE} if bridge == "pemja" else {}
    assert outcomes == EXPECTED | beside
