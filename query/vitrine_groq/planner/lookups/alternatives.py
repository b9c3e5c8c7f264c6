"""`a || b` where each side has a lookup, and conditions that are the same for every document."""

from collections.abc import Callable, Sequence
from itertools import chain

from vitrine_groq.planner.keys import FIXED
from vitrine_groq.planner.lookups.base import Found, Lookup, Search
from vitrine_groq.planner.rules.merge_filters import conjuncts
from vitrine_groq.syntax import Node, Or

# The most keys that one `||` may look up, since each may need an index to be built.
MOST_KEYS = 8


def fixed(condition: Node) -> Lookup | None:
    if type(condition) not in FIXED:
        return None
    return Lookup("fixed", condition, lambda search: Found.of([search.all_ids()] * (search.value(condition) is True)))


def lookup(condition: Or, lookups_for: Callable[[Sequence[Node]], list[tuple[Lookup, list[int]]]]) -> Lookup | None:
    chosen: list[Lookup] = []
    exact = True
    for operand in condition.operands:
        parts = conjuncts(operand)
        options = lookups_for(parts)
        if not options:
            return None
        best, covered = options[0]
        chosen.append(best)
        exact &= len(covered) == len(parts)
    if len({(each.kind, each.key) for each in chosen}) > MOST_KEYS:
        return None

    def find(search: Search) -> Found | None:
        finds = []
        for each in search.budget.paced(chosen):
            found = each.find(search)
            if found is None:
                return None
            finds.append(found)
        return Found(
            sum(found.count for found in finds),
            lambda: chain.from_iterable(found.postings() for found in finds),
            exact and all(found.exact for found in finds),
        )

    return Lookup("union", condition, find, cost=sum(each.cost for each in chosen))
