"""Results as plain data, for JSON. A result's `as_data` overrides its fields."""

import dataclasses
import math
from collections.abc import Mapping
from dataclasses import fields
from typing import Any


def as_data(value: Any) -> Any:
    if hasattr(value, "as_data"):
        return as_data(value.as_data())
    if dataclasses.is_dataclass(value):
        keys = {each.name: each.metadata.get("json", each.name) for each in fields(value)}
        return {key: as_data(getattr(value, name)) for name, key in keys.items()}
    if isinstance(value, Mapping):
        return {str(key): as_data(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [as_data(item) for item in value]
    if isinstance(value, int | None) or (isinstance(value, float) and math.isfinite(value)):
        return value
    return str(value)  # JSON has no NaN or infinity, and a row's key may be a date
