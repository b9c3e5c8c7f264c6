"""The entries that one document gets in an index."""

from typing import Any

import orjson

from vitrine.sources.postgresql import keys
from vitrine.sources.postgresql.catalog import Kind, Path
from vitrine_groq import Budget, Document
from vitrine_groq.functions import portable_text
from vitrine_groq.text.passages import passages
from vitrine_groq.values import parse_datetime

MAX_DEPTH, MAX_DEPTH_IN_ITEM = 6, 2
_SCALARS = frozenset({str, int, float, bool})
_SHORTEST_TIME = len("2000-01-01T00:00:00Z")


def is_indexed(path: Path) -> bool:
    """Whether the values at a path have entries. Those that queries seldom compare are left out, to save space.

    Nothing below a path that has no entries has any.
    """
    if None not in path:
        return len(path) <= MAX_DEPTH and path[0] != "_id" and "_type" not in path and "_key" not in path
    array, in_item = path[: path.index(None)], path[path.index(None) + 1 :]
    is_shallow = len(in_item) <= MAX_DEPTH_IN_ITEM and None not in in_item
    return is_shallow and "_key" not in in_item and is_indexed(array)


def _may_hold_references(value: Any) -> bool:
    """Most of a document is spans that have no entries. Searching their JSON is much faster than walking them."""
    return bool(value) and type(value) in (list, dict) and b'"_ref"' in orjson.dumps(value)


class Place:
    """A path, and the places below it. Documents that are alike share them, so each path is judged once."""

    __slots__ = ("below", "has_text", "is_indexed", "is_item", "path")

    def __init__(self, path: Path = ()) -> None:
        self.path = path
        self.below: dict[str | None, Place] = {}
        self.is_indexed = bool(path) and is_indexed(path)
        self.is_item = None in path
        self.has_text = not any(name and name.startswith("_") for name in path)  # as in `passages`

    def add(self, name: str | None) -> "Place":
        place = self.below[name] = Place((*self.path, name))
        return place


class Entries:
    def __init__(self, document: Document, root: Place) -> None:
        self.values: set[tuple[Kind, Place, bytes]] = set()
        self.texts: list[tuple[Kind, Place, str]] = []
        self.other_items: set[Place] = set()
        self._read_object(document, root, has_text=True, is_covered=False)

    def _read(self, value: Any, place: Place, has_text: bool, is_covered: bool) -> None:
        kind = type(value)
        if kind is str:
            if has_text and place.has_text:
                self.texts.append(("string", place, value))
            if place.is_indexed:
                self.values.add(("value", place, keys.encoded(value)))
                if len(value) >= _SHORTEST_TIME and not place.is_item and (time := parse_datetime(value)):
                    self.values.add(("time", place, keys.encoded(time)))
        elif kind is list or kind is dict:
            if place.is_indexed and not place.is_item:
                self.values.add(("value", place, keys.ARRAY if kind is list else keys.OBJECT))
            if kind is dict:
                self._read_object(value, place, has_text, is_covered)
            elif value:
                items = place.below.get(None) or place.add(None)
                if items.is_indexed and not _SCALARS.issuperset(map(type, value)):
                    self.other_items.add(items)
                for item in value:
                    self._read(item, items, has_text, is_covered)
        elif value is not None and place.is_indexed:
            self.values.add(("value", place, keys.encoded(value)))

    def _read_object(self, value: dict[str, Any], place: Place, has_text: bool, is_covered: bool) -> None:
        if "_ref" in value:
            if type(target := value["_ref"]) is str:
                self.values.add(
                    ("covered reference" if is_covered else "reference", place, keys.encoded_reference(target))
                )
            is_covered = True
        if has_text and place.has_text and type(value.get("children")) is list and type(value.get("_type")) is str:
            self._read_block(value, place)
            has_text = value["_type"] != "block"
        below = place.below
        for name, item in value.items():
            inner = below.get(name) or place.add(name)
            if inner.is_indexed or (has_text and inner.has_text) or _may_hold_references(item):
                self._read(item, inner, has_text, is_covered)

    def _read_block(self, block: dict[str, Any], place: Place) -> None:
        spans = block["children"]
        if block["_type"] == "block" and all(map(portable_text.is_span, spans)):
            self.texts.append(("block", place, "".join([span["text"] for span in spans])))
            return
        self.texts.append(("paragraph", place, portable_text.text(Budget(memory=float("inf")), block) or ""))
        if block["_type"] == "block":
            self.texts += [("passage", place, text) for text in passages(block)]
