"""Locales that a model needs. They are read from the graph, as this host may well have them."""

from collections.abc import Iterator

from qavren_jvm._model import ModelProto, NodeProto
from qavren_jvm._model.graph import all_nodes
from qavren_jvm._report import WARNING, Cause, Finding
from qavren_jvm._report.production import NeedsLocale

_ENGINE_DEFAULT = "en_US.UTF-8"
_IN_EVERY_IMAGE = {"", "C", "POSIX", "C.UTF-8", "C.utf8", "C.utf-8", "C.UTF8"}


def locale_findings(model: ModelProto) -> Iterator[Finding]:
    needed = {_locale(node) for node in all_nodes(model) if node.op_type == "StringNormalizer"}
    for locale in sorted(needed - _IN_EVERY_IMAGE):
        yield Finding(WARNING, Cause.HOST, NeedsLocale(locale))


def _locale(node: NodeProto) -> str:
    named = (each.s.decode(errors="replace") for each in node.attribute if each.name == "locale")
    return next(named, _ENGINE_DEFAULT)
