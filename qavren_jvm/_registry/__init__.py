"""Many models within a memory budget."""

from qavren_jvm._registry.entry import ModelStatus
from qavren_jvm._registry.policy import ModelPolicy
from qavren_jvm._registry.registry import ModelRegistry

__all__ = ["ModelPolicy", "ModelRegistry", "ModelStatus"]
