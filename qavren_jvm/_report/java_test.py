"""What a generated Java test leaves out, or cannot see."""

from qavren_jvm._report.statement import Statement


class FixturesAreFull(Statement):
    cases: int
    mebibytes: int
    text = (
        "The test holds only the first of the inputs: it takes no more once it has {cases} cases "
        "or {mebibytes} MiB."
    )
    fix = "Give a sample of the inputs that matter most."


class TestAllowsLargeNoise(Statement):
    output: str
    noise: float
    text = (
        "The noise of {output!r} is {noise:.2g} of its size, so a fault of that size could pass "
        "the test."
    )
    fix = "State what your task needs, with --min-cosine, --max-flip-rate or --atol."


class NoiseSwampsTest(TestAllowsLargeNoise):
    text = (
        "The noise of {output!r} is {noise:.2g} of its size and would excuse anything, so the test "
        "allows for none. It may fail on another processor."
    )
