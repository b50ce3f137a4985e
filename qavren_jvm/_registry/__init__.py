"""Many models within a memory budget."""

from qavren_jvm._registry.policy import ModelPolicy
from qavren_jvm._registry.registry import ModelRegistry, ModelStatus

__all__ = ["ModelPolicy", "ModelRegistry", "ModelStatus"]
