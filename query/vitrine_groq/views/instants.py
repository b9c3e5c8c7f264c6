"""Tells whether a filter such as `publishAt <= now()` keeps the same documents at two instants."""

from bisect import bisect_left, bisect_right
from typing import Any

from vitrine_groq import syntax as s
from vitrine_groq.budget import Budget
from vitrine_groq.functions import FUNCTIONS
from vitrine_groq.indexes.postings import ValueIndex
from vitrine_groq.planner.keys import is_key
from vitrine_groq.planner.plan import MIRRORED, Once, Scan
from vitrine_groq.values import RANKS, Value, equality_key


def thresholds(predicate: s.Node) -> list[tuple[s.Node, s.Node]] | None:
    """Each key that is compared with a value made from now(), with that value. None if now() has any other use."""
    if not any(map(_is_now, s.walk(predicate))):
        return []
    match predicate:
        case s.And() | s.Or() | s.Not() | s.Select() | s.Pair():
            found = [thresholds(child) for child in s.children(predicate)]
            return None if None in found else [pair for pairs in found for pair in pairs or ()]
        case s.Comparison(operator, key, Once(value)) | s.Comparison(operator, Once(value), key):
            reads_documents = any(type(part) in (Scan, s.Dereference) for part in s.walk(value))
            return [(key, value)] if operator in MIRRORED and is_key(key) and not reads_documents else None
    return None


def is_crossed(index: ValueIndex, before: Value, after: Value, budget: Budget) -> bool:
    """Whether some document's key lies between the two values, so that comparing it with each could differ."""
    rank = RANKS.get(type(before))
    if rank is None or rank != RANKS.get(type(after)):
        return True
    ends: list[Any] = [equality_key(before), equality_key(after)]
    terms = index.sorted_terms(rank, budget)
    return before != after and bisect_left(terms, min(ends)) < bisect_right(terms, max(ends))


def _is_now(node: s.Node) -> bool:
    return type(node) is s.Call and node.name in FUNCTIONS and "now" in FUNCTIONS[node.name].needs
