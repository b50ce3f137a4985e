"""The sides of a comparison, and the processes that run them."""

from qavren_jvm.parity.sides.pool import WorkerPool
from qavren_jvm.parity.sides.side import Pair, Runner, Side, failures_of
