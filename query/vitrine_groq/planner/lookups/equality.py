"""`key == value`, `key in values`, `value in key`, `defined(key)`, a bare `key`, and the negations of the last two."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from vitrine_groq.indexes.postings import NULL, ElementIndex, Postings, ValueIndex, equality_keys, literal_start
from vitrine_groq.planner.keys import FIXED, is_key
from vitrine_groq.planner.lookups import ranges
from vitrine_groq.planner.lookups.base import ID, Found, Lookup, Search
from vitrine_groq.syntax import Attribute, Call, Comparison, Literal, Node, Not
from vitrine_groq.values import Path, Value


def lookup(condition: Node) -> Lookup | None:
    match condition:
        case Comparison("==", left, right):
            key, fixed = (right, left) if type(left) in FIXED else (left, right)
            return _one_of(key, lambda search: [search.value(fixed)]) if type(fixed) in FIXED else None
        case Comparison("in", key, fixed) if type(fixed) in FIXED:
            return _one_of(key, lambda search: search.value(fixed))
        case Comparison("in", fixed, key) if type(fixed) in FIXED and is_key(key):
            return _holding(key, lambda search: [search.value(fixed)])
        case Call("array::intersects", (left, right)):
            key, fixed = (right, left) if type(left) in FIXED else (left, right)
            return _holding(key, lambda search: search.value(fixed)) if type(fixed) in FIXED and is_key(key) else None
        case Call("defined", (key,)) | Comparison("!=", key, Literal(None)) if is_key(key):
            return Lookup("values", key, lambda search: _defined(search, key))
        case Not(Call("defined", (key,))):
            return _one_of(key, lambda search: [None])
    return None


def flag(condition: Node) -> Lookup | None:
    """A condition that is a field, such as `featured` or `!flags.hidden`."""
    key = condition.operand if type(condition) is Not else condition
    return _one_of(key, lambda search: [key is condition]) if type(key) is Attribute else None


def _one_of(key: Node, wanted: Callable[[Search], Value]) -> Lookup | None:
    if not is_key(key):
        return None
    is_id = key == ID

    def find(search: Search) -> Found | None:
        values = wanted(search)
        if type(values) is Path:
            found = ranges.within(search, key, [("prefix", literal_start(values))])
            return found and replace(found, exact=False)
        if type(values) is not list:
            return Found.of([])
        if is_id and search.indexes.has_unique_ids:
            return Found.of([search.indexes.ids_among(values, search.type_name)])
        return _any_of(search.index(key, ValueIndex), values, search)

    return Lookup("id" if is_id else "values", key, find)


def _holding(key: Node, wanted: Callable[[Search], Value]) -> Lookup:
    def find(search: Search) -> Found | None:
        values = wanted(search)
        return _any_of(search.index(key, ElementIndex), values, search) if type(values) is list else Found.of([])

    return Lookup("elements", key, find, cost=8)


def _any_of(index: Postings | None, values: list[Value], search: Search) -> Found | None:
    if index is None:
        return None
    if len(values) == 1 and type(values[0]) is str:
        return Found.of([index.get(values[0])])
    return Found.of(list(map(index.get, search.budget.paced(equality_keys(values, search.budget)))))


def _defined(search: Search, key: Node) -> Found | None:
    index = search.index(key, ValueIndex)
    if index is None:
        return None

    def postings() -> list[Sequence[str]]:
        return [ids for term, ids in search.budget.paced(index.items()) if term != NULL]

    return Found(max(0, len(search.all_ids()) - len(index.get(NULL))), postings)
