"""What `doctor` finds wrong with an installation that may still run."""

from pathlib import Path

from qavren_jvm._report.statement import Statement


class DamagedCache(Statement):
    file: Path
    text = "{file} has changed since it entered the cache."
    fix = "Run `qavren-jvm fetch` while online."


class WheelOverwritten(Statement):
    name: str
    commands: tuple[str, ...]
    text = (
        "pip lists {name}, but its files were overwritten or removed, so Python cannot use its "
        "providers. Every distribution of onnxruntime installs the same folder."
    )

    @property
    def hint(self) -> str:
        return "Run " + ", then ".join(f"`{command}`" for command in self.commands) + "."
