"""`author->name == value` and `value in tags[]->name`: finds the targets first, then what refers to them."""

from collections.abc import Callable
from dataclasses import replace

from vitrine_groq.indexes.postings import ElementIndex, Postings, ValueIndex
from vitrine_groq.planner.keys import FIXED, is_key
from vitrine_groq.planner.lookups.base import Found, Lookup, Search
from vitrine_groq.syntax import Attribute, Comparison, Dereference, Map, Node, This

# The cost of following one reference, or an array of them, in one document. See `Lookup.cost`.
FOLLOW_COST, FOLLOW_ALL_COST = 3, 12

Hop = tuple[Node, type[Postings]]


def lookup(condition: Node, lookup_for: Callable[[Node], Lookup | None]) -> Lookup | None:
    match condition:
        case Comparison("in", fixed, Map(array, each)) if type(fixed) in FIXED:
            *references, key = _segments(each)
            if not references:
                return None
            first: Hop = Map(array, references[0]), ElementIndex
            on_target, cost = Comparison("==", key, fixed), FOLLOW_ALL_COST
        case Comparison(operator, path, fixed) if type(fixed) in FIXED and operator != "!=":
            *references, key = _segments(path)
            if not references:
                return None
            first, on_target, cost = (references[0], ValueIndex), replace(condition, left=key), FOLLOW_COST
        case _:
            return None
    inner = lookup_for(on_target)
    if inner is None or not is_key(first[0]):
        return None
    hops: list[Hop] = [first, *((reference, ValueIndex) for reference in references[1:])]
    return Lookup("join", condition, lambda search: _find(search, inner, fixed, hops, cost), cost)


def _segments(path: Node) -> list[Node]:
    """`a->b.c->d` as `a._ref`, `b.c._ref` and `d`."""
    if type(path) is Dereference:
        *earlier, last = _segments(path.base)
        return [*earlier, Attribute(last, "_ref"), This()]
    if type(path) is Attribute:
        *earlier, last = _segments(path.base)
        return [*earlier, Attribute(last, path.name)]
    return [path]


def _find(search: Search, inner: Lookup, fixed: Node, hops: list[Hop], cost: int) -> Found | None:
    value = search.value(fixed)
    if value is None or (type(value) is list and None in value) or not search.indexes.has_unique_ids:
        return None  # A broken or hidden reference also gives null, and no index lists those.
    budget, anywhere = search.budget, search.of_any_type()
    found = inner.find(anywhere)
    for place in reversed(range(len(hops))):
        if found is None or found.count > cost * len(search.all_ids()) // 4:
            return None
        targets = search.indexes.visible(found.ids(budget, ordered=False))
        index = (anywhere if place else search).index(*hops[place])
        if index is None:
            return None
        referrers = list(filter(None, index.get_each(budget.paced(targets))))
        found = Found.of(referrers, exact=found.exact, disjoint=hops[place][1] is ValueIndex)
    return found
