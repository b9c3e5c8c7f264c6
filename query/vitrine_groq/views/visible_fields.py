"""The layer behind `Dataset.only_fields`: in the listed types, every field that is not listed is removed."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from vitrine_groq import syntax
from vitrine_groq.budget import Budget
from vitrine_groq.indexes.interface import IndexSpec
from vitrine_groq.planner.keys import field_paths, needs_this
from vitrine_groq.values import Document
from vitrine_groq.views.hiding import Paths, path_tree, same_or
from vitrine_groq.views.interface import AnyField, Derive, Effect, Layer, ReadableView

KEPT_IN_DOCUMENTS = ("_id", "_type")
KEPT_IN_OBJECTS = ("_key", "_type")  # of an object that a listed path passes through

_CONTAINERS = (dict, list, tuple)


class VisibleFields:
    """The only dotted paths to show, by document type. A type that is not listed keeps all its fields.

    A path shows all that is below it, and passes through arrays: `sizes.name` shows `name` in each item of `sizes`.
    """

    def __init__(self, fields: Mapping[str, Sequence[str]]) -> None:
        if "*" in fields:
            raise ValueError('visible fields are listed for each type by its name, and not under "*"')
        self._by_type = {name: path_tree([*KEPT_IN_DOCUMENTS, *paths]) for name, paths in fields.items()}
        levels = [below for tree in self._by_type.values() for below in tree.values() if below]
        for level in levels:
            level.update(dict.fromkeys(KEPT_IN_OBJECTS))
            levels += filter(None, level.values())

    def hidden_prefix(self, type_name: str, path: Sequence[str]) -> tuple[str, ...] | None:
        """The shortest start of a field's path that is removed from a type. None if the field shows, even in part."""
        level = self._by_type.get(type_name)
        for depth, name in enumerate(path, start=1):
            if level is None:
                break
            if name not in level:
                return tuple(path[:depth])
            level = level[name]
        return None

    def shows_whole(self, type_name: str | None, path: Sequence[str]) -> bool:
        """Whether a field shows with all that is below it, in one type or, for None, in every type."""
        if type_name is None:
            return all(self.shows_whole(name, path) for name in self._by_type)
        level = self._by_type.get(type_name)
        for name in path:
            if level is None or name not in level:
                break
            level = level[name]
        return level is None

    def keep(self, document: Document, tick: Callable[[], None]) -> Document:
        """The document with only its visible fields. If it has no others, that is the same object."""
        tick()
        type_name = document.get("_type")
        paths = self._by_type.get(type_name) if isinstance(type_name, str) else None
        return document if paths is None else _only_paths(document, paths, tick)


def _only_paths(value: Any, paths: Paths, tick: Callable[[], None]) -> Any:
    """A string or a number where a path expects an object is not what was listed, so it is removed."""
    if not isinstance(value, dict):
        tick()
        return same_or([_only_paths(item, paths, tick) for item in value if isinstance(item, _CONTAINERS)], value)
    kept = {
        name: item if (below := paths[name]) is None else _only_paths(item, below, tick)
        for name, item in value.items()
        if name in paths and (paths[name] is None or isinstance(item, _CONTAINERS))
    }
    return same_or(kept, value)


class OnlyFields(Layer):
    fields = AnyField()

    def __init__(self, fields: Mapping[str, Sequence[str]]) -> None:
        self._visible = VisibleFields(fields)
        self._identity = repr((type(self).__name__, sorted((name, sorted(paths)) for name, paths in fields.items())))

    @property
    def identity(self) -> str:
        return self._identity

    def leaves_unchanged(self, spec: IndexSpec) -> bool:
        reads_document = any(type(node) is syntax.Call and needs_this(node) for node in syntax.walk(spec.key))
        paths = [()] if reads_document else field_paths(spec.key)
        return all(self._visible.shows_whole(spec.type_name, path) for path in paths)

    def effect_on(self, type_name: str | None, path: Sequence[str]) -> Effect:
        if type_name is None or self._visible.shows_whole(type_name, path):
            return "kept"
        return "removed" if self._visible.hidden_prefix(type_name, path) else "changed"

    def open(self, parent: ReadableView, budget: Budget) -> Derive:
        return lambda documents: [self._visible.keep(document, budget.tick) for document in documents]
