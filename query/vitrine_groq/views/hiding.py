"""Removes hidden fields from documents, copying only the objects and arrays on the way to one."""

import re
from collections.abc import Callable, Mapping, Sequence
from operator import is_
from typing import Any, TypeAlias

import orjson

from vitrine_groq.values import Document

# A field's name leads to None where a path ends, or else to the rest of the paths that pass through it.
Paths: TypeAlias = "dict[str, Paths | None]"


def split_hidden_path(text: str) -> tuple[str, str | None]:
    """The dotted path without any `[]`, and the filter in brackets that ends it, if there is one."""
    filtered = re.fullmatch(r"((?:[^\[]|\[\])*)\[(?!\])(.*)\]", text, re.DOTALL)
    path, condition = filtered.groups() if filtered else (text, None)
    return path.replace("[]", ""), condition


class HiddenFields:
    """Dotted paths to hide, listed by document type or under "*". A bare name under "*" is hidden at any depth.

    A path passes through arrays: `sizes.cost` hides `cost` in each item of `sizes`. A path that ends in a filter hides
    items and not the field, so it is passed over here. `hidden_items.py` applies those.
    """

    def __init__(self, fields: Mapping[str, Sequence[str]]) -> None:
        split = {name: map(split_hidden_path, paths) for name, paths in fields.items()}
        fields = {name: [path for path, condition in paths if condition is None] for name, paths in split.items()}
        if any(path in ("_id", "_type") for paths in fields.values() for path in paths):
            raise ValueError("_id and _type cannot be hidden")
        everywhere = fields.get("*", ())
        dotted = [path for path in everywhere if "." in path]
        self.names = frozenset(path.rpartition(".")[2] for paths in fields.values() for path in paths)
        self._anywhere = frozenset(everywhere).difference(dotted)
        self._for_any_type = path_tree(dotted)
        self._by_type = {name: path_tree([*paths, *dotted]) for name, paths in fields.items() if name != "*"}

    def hidden_prefix(self, type_name: str | None, path: Sequence[str]) -> tuple[str, ...] | None:
        """The shortest start of a field's path that is hidden in documents of a type. None if the field shows."""
        level = self._paths_for(type_name)
        for depth, name in enumerate(path, start=1):
            below = level.get(name, {})
            if below is None or name in self._anywhere:
                return tuple(path[:depth])
            level = below
        return None

    def remove(self, document: Document, tick: Callable[[], None] = lambda: None) -> Document:
        """The document without its hidden fields. If it has none, that is the same object."""
        tick()
        if paths := self._paths_for(document.get("_type")):
            document = _without_paths(document, paths, tick)
        if self._anywhere and self._may_be_nested_in(document):
            document = _without_names(document, self._anywhere, tick)
        return document

    def _paths_for(self, type_name: object) -> Paths:
        return self._by_type.get(type_name, self._for_any_type) if isinstance(type_name, str) else self._for_any_type

    def _may_be_nested_in(self, document: Document) -> bool:
        """Searching a document's JSON is several times faster than walking it, and most hold no hidden name."""
        try:
            text = orjson.dumps(document)
            return any(orjson.dumps(name) in text for name in self._anywhere)
        except orjson.JSONEncodeError:  # A lone surrogate, or a huge integer.
            return True


def path_tree(dotted: Sequence[str]) -> Paths:
    tree: Paths = {}
    for path in dotted:
        *parents, last = path.split(".")
        level: Paths | None = tree
        for name in parents:
            level = None if level is None else level.setdefault(name, {})
        if level is not None:
            level[last] = None
    return tree


def _without_paths(value: Any, paths: Paths, tick: Callable[[], None]) -> Any:
    if isinstance(value, (list, tuple)):
        tick()
        return same_or([_without_paths(item, paths, tick) for item in value], value)
    if not isinstance(value, dict):
        return value
    result = value
    for name, below in paths.items():
        if name not in value:
            continue
        kept = None if below is None else _without_paths(value[name], below, tick)
        if below is None or kept is not value[name]:
            result = dict(value) if result is value else result
            if below is None:
                del result[name]
            else:
                result[name] = kept
    return result


def _without_names(value: Any, names: frozenset[str], tick: Callable[[], None]) -> Any:
    if isinstance(value, (list, tuple)):
        tick()
        return same_or([_without_names(item, names, tick) for item in value], value)
    if not isinstance(value, dict):
        return value
    kept = {name: _without_names(item, names, tick) for name, item in value.items() if name not in names}
    return same_or(kept, value)


def same_or(copy: Any, original: Any) -> Any:
    """The original array or object if its copy lost and changed nothing, so that the two do not both take memory."""
    members = (copy.values(), original.values()) if isinstance(copy, dict) else (copy, original)
    return original if len(copy) == len(original) and all(map(is_, *members)) else copy
