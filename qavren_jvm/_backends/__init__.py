"""The copies of ONNX Runtime that can run a model, behind one protocol."""

from qavren_jvm._backends.choice import attach, available_providers, checked_name, ort_version
from qavren_jvm._backends.protocol import Backend, BackendName
