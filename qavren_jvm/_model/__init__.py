"""A model's file, graph and signature, and the values that it takes and gives."""

from qavren_jvm._model.dtypes import STRING, Array, ElementType, element_of, is_float
from qavren_jvm._model.reading import ModelProto, NodeProto, declared_signature, read_model, schema
from qavren_jvm._model.signature import ModelMetadata, Signature, ValueInfo, ValueType, parse_type
from qavren_jvm._model.source import Model, ModelSource, PathLike
from qavren_jvm._model.values import Feed, conform, conform_feed, conform_tensor
