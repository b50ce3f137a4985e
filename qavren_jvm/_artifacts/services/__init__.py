"""Finds the ONNX Runtime that a Java service runs, from its build or from what it ships."""
