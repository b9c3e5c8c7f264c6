"""The shape of the content in a View: inferred from its documents, and annotated from a declared schema."""

from vitrine.content.schema.declared import Declared, GetDeclared, parse_declared, read_declared, watch_declared
from vitrine.content.schema.inference import Inference
from vitrine.content.schema.schema import Schema

__all__ = ["Declared", "GetDeclared", "Inference", "Schema", "parse_declared", "read_declared", "watch_declared"]
