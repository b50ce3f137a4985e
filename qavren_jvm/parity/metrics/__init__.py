"""How far apart two outputs are."""

from qavren_jvm.parity.metrics.distance import Deviation
from qavren_jvm.parity.metrics.metric import Metric
from qavren_jvm.parity.metrics.outputs import Metrics, compare_outputs, measure_outputs
from qavren_jvm.parity.metrics.rows import RowMarks
from qavren_jvm.parity.metrics.spread import Spread
from qavren_jvm.parity.metrics.tolerance import Gate, Tolerance, Tolerances, tolerance_for
