"""Whole pipelines: the code before the model, the model, and the code after it."""
