"""What a metric is."""

from typing import Self

from qavren_jvm._report import Mismatch
from qavren_jvm.parity.metrics.tensors import Tensors, Unequal


class Metric:
    """Sees any number of values in a fixed amount of memory. Its fields are its figures."""

    def see_unequal(self, part: Unequal) -> None: ...

    def see_tensors(self, tensors: Tensors) -> None:
        """Called after each chunk of their unequal elements has been seen."""

    def see_mismatch(self, mismatch: Mismatch) -> None: ...

    def merge(self, later: Self) -> None:
        """Counts and counters add up. A metric with other figures overrides this."""
        for name, figure in vars(later).items():
            setattr(self, name, getattr(self, name) + figure)
