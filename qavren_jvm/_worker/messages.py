"""Reads what a worker and its parent send each other. It is never given a user's file."""

import pickle
import re
from typing import Any

import numpy as np

_NUMPY_CORE = "numpy.core" if np.__version__.startswith("1.") else "numpy._core"


class Unpickler(pickle.Unpickler):
    """A worker on an old wheel has NumPy 1, whose private modules have other names."""

    def find_class(self, module: str, name: str) -> Any:
        return super().find_class(re.sub(r"^numpy\._?core", _NUMPY_CORE, module), name)
