"""Many models within a memory budget."""

from qavren_jvm.registry.policy import ModelPolicy
from qavren_jvm.registry.registry import ModelRegistry, ModelStatus

__all__ = ["ModelPolicy", "ModelRegistry", "ModelStatus"]
