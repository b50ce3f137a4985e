"""The path on which code written for onnxruntime finds its errors."""

from qavren_jvm.onnxruntime.capi import onnxruntime_pybind11_state
