"""The backends over ONNX Runtime's Java API, and the only importer of jpype."""
