"""What a session tells about its model."""

from collections.abc import Iterable
from dataclasses import dataclass

import qavren_jvm as qj


@dataclass(frozen=True)
class NodeArg:
    name: str
    type: str
    shape: list[int | str | None]

    def __hash__(self) -> int:
        return hash(self.name)


@dataclass(frozen=True)
class ModelMetadata:
    producer_name: str
    graph_name: str
    graph_description: str
    domain: str
    description: str
    version: int
    custom_metadata_map: dict[str, str]


def node_args(infos: Iterable[qj.ValueInfo]) -> list[NodeArg]:
    return [NodeArg(info.name, info.type, list(info.shape)) for info in infos]


def model_metadata(meta: qj.ModelMetadata) -> ModelMetadata:
    texts = (meta.producer, meta.graph_name, meta.graph_description, meta.domain, meta.description)
    return ModelMetadata(*texts, meta.version, dict(meta.custom))
