"""`references(ids)`."""

from vitrine_groq.functions.general import reference_targets
from vitrine_groq.indexes.postings import ReferenceIndex
from vitrine_groq.planner.keys import FIXED
from vitrine_groq.planner.lookups.base import Found, Lookup, Search
from vitrine_groq.syntax import Call, Node, This

_DOCUMENT = This()


def lookup(condition: Node) -> Lookup | None:
    if type(condition) is not Call or condition.name != "references":
        return None
    arguments = condition.arguments
    if not FIXED.issuperset(map(type, arguments)):
        return None

    def find(search: Search) -> Found | None:
        index = search.index(_DOCUMENT, ReferenceIndex)
        if index is None:
            return None
        ids = reference_targets(*map(search.value, arguments))
        return Found.of(list(index.get_each(search.budget.paced(ids))), exact=search.indexes.is_exact(index))

    return Lookup("references", _DOCUMENT, find, cost=200)
