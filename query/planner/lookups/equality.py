"""`key == value`, `key in values`, `value in key`, `defined(key)`, a bare `key`, and the negations of the last two."""

from collections.abc import Callable, Sequence

from query.planner.indexes import NULL, ElementIndex, ValueIndex
from query.planner.keys import FIXED, is_key
from query.planner.lookups.base import ID, Found, Lookup, Search
from query.syntax import Attribute, Call, Comparison, Literal, Node, Not
from query.values import Value, equality_key


def lookup(condition: Node) -> Lookup | None:
    match condition:
        case Comparison("==", left, right):
            key, fixed = (right, left) if type(left) in FIXED else (left, right)
            return _one_of(key, lambda search: [search.value(fixed)]) if type(fixed) in FIXED else None
        case Comparison("in", key, fixed) if type(fixed) in FIXED:
            return _one_of(key, lambda search: search.value(fixed))
        case Comparison("in", fixed, key) if type(fixed) in FIXED and is_key(key):
            return Lookup("elements", key, lambda search: _holding(search, key, search.value(fixed)), cost=8)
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
        if type(values) is not list:
            return None
        if is_id and search.run.dataset.has_unique_ids:
            return Found.of([search.run.dataset.ids_among(values, search.type_name, search.budget)])
        index = search.index(key, ValueIndex)
        terms = set(map(equality_key, search.budget.paced(values))) - {None}
        return Found.of(list(map(index.get, search.budget.paced(terms))))

    return Lookup("id" if is_id else "values", key, find)


def _holding(search: Search, key: Node, value: Value) -> Found:
    return Found.of([search.index(key, ElementIndex).get(equality_key(value))])


def _defined(search: Search, key: Node) -> Found:
    index = search.index(key, ValueIndex)

    def postings() -> list[Sequence[str]]:
        return [ids for term, ids in search.budget.paced(index.postings.items()) if term != NULL]

    return Found(max(0, len(search.all_ids()) - len(index.get(NULL))), postings)
