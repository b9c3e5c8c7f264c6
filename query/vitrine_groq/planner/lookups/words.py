"""`key match pattern` and `key match text::query(search)`, and their negations."""

from math import inf

from vitrine_groq.indexes.words import WordIndex
from vitrine_groq.planner.keys import FIXED, is_key, search_of
from vitrine_groq.planner.lookups.base import Found, Indexes, Lookup, Search
from vitrine_groq.syntax import Comparison, Node, Not
from vitrine_groq.text.keywords import keywords_of
from vitrine_groq.text.languages import language_named
from vitrine_groq.text.matching import pattern_of

SMALL_TYPE, SMALL_SHARE = 256, 0.02


def lookup(condition: Node) -> Lookup | None:
    if type(condition) is not Comparison or condition.operator != "match":
        return None
    key, keywords = condition.left, search_of(condition)
    right = keywords or condition.right
    if type(right) not in FIXED or not is_key(key):
        return None

    def find(search: Search) -> Found | None:
        budget = search.budget.apart(inf)  # Whether this lookup is tried may depend on hidden documents.
        if _is_small_type(search) or (index := search.of_any_type().index(key, WordIndex)) is None:
            return None
        if keywords:
            wanted = keywords_of(search.value(right), language_named(search.indexes.language), budget)
            ids, exact = index.sorted_ids(index.satisfying(wanted, budget), budget), not wanted.has_phrases
        else:
            ids, exact = index.ids_matching(pattern_of(search.value(right), budget), budget), index.is_flat
        if search.type_name is None:
            return Found.of([ids], exact=exact)
        return Found(len(ids), lambda: [search.indexes.ids_among([*ids], search.type_name)], exact)

    return Lookup("words", key, find, cost=100)


def negation(condition: Node) -> Lookup | None:
    """`!(key match pattern)`. A match is never null, so it holds for the documents that the index does not find."""
    matching = lookup(condition.operand) if type(condition) is Not else None
    if matching is None:
        return None

    def find(search: Search) -> Found | None:
        found = matching.find(search)
        return found and found.others(search)

    return Lookup("words", matching.key, find, cost=matching.cost)


def _is_small_type(search: Search) -> bool:
    """Whether the type is so small that reading its documents is quicker than indexing the words of all types."""
    count = len(search.all_ids())
    return count <= SMALL_TYPE and count < SMALL_SHARE * search.indexes.total()


def word_index(indexes: Indexes, key: Node) -> WordIndex | None:
    """The index spans all types, as BM25's statistics do, so that filters and rankings share it."""
    return indexes.index(key, None, WordIndex)
