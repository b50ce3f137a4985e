"""The backend over Python's onnxruntime, and its only importer."""
