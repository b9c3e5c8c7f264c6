"""`key < value` and the like, `key in a..b`, and string::startsWith(key, value). Bounds on one key make one lookup."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from operator import itemgetter
from typing import Any

from vitrine_groq.indexes.postings import ValueIndex
from vitrine_groq.planner.keys import FIXED, is_key
from vitrine_groq.planner.lookups.base import ID, Found, Lookup, Search
from vitrine_groq.planner.plan import MIRRORED
from vitrine_groq.syntax import Call, Comparison, InRange, Node
from vitrine_groq.values import RANKS, Value, equality_key

Bound = tuple[str, Node]
_SAMPLED_TERMS = 16


def bounds(condition: Node) -> tuple[Node, list[Bound]] | None:
    """The key that the condition bounds, and each bound as an operator and a fixed value."""
    found: list[Bound]
    match condition:
        case Comparison("<" | "<=" | ">" | ">=" as operator, left, right):
            key, fixed = (right, left) if type(left) in FIXED else (left, right)
            found = [(operator if key is left else MIRRORED[operator], fixed)]
        case InRange(key, start, end, inclusive):
            found = [(">=", start), ("<=" if inclusive else "<", end)]
        case Call("string::startsWith", (key, prefix)):
            found = [("prefix", prefix)]
        case _:
            return None
    return (key, found) if all(type(fixed) in FIXED for _, fixed in found) and is_key(key) else None


def lookup(key: Node, limits: list[Bound]) -> Lookup:
    return Lookup("range", key, lambda search: within(search, key, [(op, search.value(fixed)) for op, fixed in limits]))


def within(search: Search, key: Node, values: list[tuple[str, Value]]) -> Found | None:
    ranks = {RANKS.get(type(value)) for _, value in values}
    ranks.update([RANKS[str] for operator, _ in values if operator == "prefix"])
    rank = ranks.pop()
    if ranks or rank is None:  # No value compares with them all.
        return Found.of([])
    if key == ID and search.indexes.has_unique_ids:
        ids = search.all_ids() if rank == RANKS[str] else ()
        span = _span(ids, values)
        return Found(len(span), lambda: [ids[span.start : span.stop]], merged=True)
    index = search.index(key, ValueIndex)
    return _among_terms(index, index.sorted_terms(rank, search.budget), values) if index else None


def _among_terms(index: ValueIndex, terms: Sequence[Any], values: list[tuple[str, Value]]) -> Found:
    span = _span(terms, values)
    sample = span[:: len(span) // _SAMPLED_TERMS + 1]
    count = sum(map(len, index.get_each(map(terms.__getitem__, sample)))) * len(span) // max(len(sample), 1)

    def in_order(descending: bool = False) -> Iterator[Sequence[str]]:
        return index.get_each(map(terms.__getitem__, reversed(span) if descending else span))

    return Found(count, in_order, merged=len(span) <= 1, in_order=in_order, disjoint=True)


def _span(terms: Sequence[Any], values: list[tuple[str, Value]]) -> range:
    start, stop = 0, len(terms)
    for operator, value in values:
        term: Any = equality_key(value)
        if operator == "prefix":
            start = max(start, bisect_left(terms, term))
            stop = min(stop, bisect_right(terms, term, key=itemgetter(slice(len(term)))))
        elif operator in (">", ">="):
            start = max(start, (bisect_right if operator == ">" else bisect_left)(terms, term))
        else:
            stop = min(stop, (bisect_left if operator == "<" else bisect_right)(terms, term))
    return range(start, max(start, stop))
