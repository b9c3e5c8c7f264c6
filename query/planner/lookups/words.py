"""`key match pattern`."""

from query.planner.keys import FIXED, is_key
from query.planner.lookups.base import Found, Lookup, Search
from query.sorting import paced_sort
from query.syntax import Comparison, Node
from query.text.index import WordIndex
from query.text.matching import pattern_of


def lookup(condition: Node) -> Lookup | None:
    if type(condition) is not Comparison or condition.operator != "match":
        return None
    key, pattern = condition.left, condition.right
    if type(pattern) not in FIXED or not is_key(key):
        return None

    def find(search: Search) -> Found:
        index = search.index(key, WordIndex)
        rows = index.matching(pattern_of(search.value(pattern)), search.budget)
        ids = map(index.ids.__getitem__, search.budget.paced(rows))
        return Found(len(rows), lambda: [paced_sort(list(ids), search.budget)], exact=index.is_flat)

    return Lookup("words", key, find, cost=100)
