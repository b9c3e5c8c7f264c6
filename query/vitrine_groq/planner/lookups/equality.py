"""`key == value`, `key in values`, `value in key`, `defined(key)`, their negations, and conditions that are keys."""

from collections.abc import Callable
from dataclasses import replace

from vitrine_groq.indexes.postings import ElementIndex, Postings, ValueIndex, equality_keys
from vitrine_groq.planner.keys import FIXED, is_key
from vitrine_groq.planner.lookups import ranges
from vitrine_groq.planner.lookups.base import ID, Found, Lookup, Search
from vitrine_groq.syntax import Call, Comparison, Node, Not
from vitrine_groq.values import Path, Value

# Merging one more list of ids takes as long as testing this many ids against a set.
IDS_TESTED_PER_MERGED_LIST = 16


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
        case Call("defined", (key,)):
            return _negated(_one_of(key, lambda search: [None]), lambda search: True)
        case Not(Call("defined", (key,))):
            return _one_of(key, lambda search: [None])
        case Comparison("!=", left, right) | Not(Comparison("==", left, right)):
            return _negated(lookup(Comparison("==", left, right)), lambda search: True)
        case Not(Comparison("in", key, fixed) as test) if type(fixed) in FIXED:
            return _negated(lookup(test), lambda search: _is_never_null(key, search.value(fixed), search))
    return None


def flag(condition: Node) -> Lookup | None:
    """A condition that is itself a key, such as `featured`, `!flags.hidden` or `price < cost`."""
    key = condition.operand if type(condition) is Not else condition
    return _one_of(key, lambda search: [key is condition])


def _negated(positive: Lookup | None, is_never_null: Callable[[Search], bool]) -> Lookup | None:
    if positive is None:
        return None

    def find(search: Search) -> Found | None:
        found = positive.find(search) if is_never_null(search) else None
        return found and found.others(search)

    return Lookup("negation", positive.key, find)


def _is_never_null(key: Node, collection: Value, search: Search) -> bool:
    """Whether `key in collection` is true or false for every document. With a path, that takes a string."""
    return type(collection) is list or (type(collection) is Path and key == ID and search.indexes.has_unique_ids)


def _one_of(key: Node, wanted: Callable[[Search], Value]) -> Lookup | None:
    if not is_key(key):
        return None
    is_id = key == ID

    def find(search: Search) -> Found | None:
        values = wanted(search)
        if type(values) is Path:
            found = ranges.within(search, key, [("prefix", values.start)])
            return found and replace(found, exact=values.is_prefix)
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
    budget = search.budget
    terms = set(values) if len(values) == 1 and type(values[0]) is str else equality_keys(values, budget)
    found = Found.of(list(index.get_each(budget.paced(terms))), disjoint=type(index) is ValueIndex)
    if found.disjoint and len(index.items()) * IDS_TESTED_PER_MERGED_LIST < len(search.all_ids()):
        found.rest = lambda: Found.of(
            [ids for term, ids in budget.paced(index.items()) if term not in terms], disjoint=True
        )
    return found
