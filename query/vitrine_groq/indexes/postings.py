"""Indexes that hold, for each term, the ids of the documents that have it, in ascending order."""

from bisect import bisect_left, insort
from collections.abc import Collection, Hashable, Iterable, Iterator, Sequence
from copy import copy
from itertools import chain, islice, repeat
from sys import getsizeof
from typing import Any, Self

from vitrine_groq.budget import Budget
from vitrine_groq.indexes.interface import Steps
from vitrine_groq.references import every_ref, referenced_ids
from vitrine_groq.sorting import paced_sort
from vitrine_groq.values import RANKS, Value, equality_key

NULL = equality_key(None)
_NO_ARRAY = ()
_BYTES_PER_TERM = 80  # an empty list of ids, and a place among the sorted terms
_BYTES_PER_ID = 9
_IDS_PER_STEP = 128
_TERMS_PER_STEP = 512

Terms = Collection[Hashable]


class Postings:
    def __init__(self) -> None:
        self._postings: dict[Hashable, Any] = {}
        self._owned: set[Hashable] = set()  # the terms whose ids are in a list that no copy of the index shares
        self._bytes = 0

    @property
    def size(self) -> int:
        return self._bytes + getsizeof(self._postings) + getsizeof(self._owned)

    def get(self, term: Hashable) -> Sequence[str]:
        return self._postings.get(term, ())  # type: ignore[no-any-return]

    def get_each(self, terms: Iterable[Hashable]) -> Iterator[Sequence[str]]:
        return map(self._postings.get, terms, repeat(()))

    def items(self) -> Collection[tuple[Hashable, Sequence[str]]]:
        return self._postings.items()

    def analyze(self, values: list[Value], budget: Budget) -> list[Terms]:
        raise NotImplementedError

    def load(self, ids: Sequence[str], analyzed: list[Terms]) -> Steps:
        postings = self._postings
        total = sum(map(len, analyzed))
        pairs: Iterator[tuple[Hashable, str]]
        if total == len(ids) and all(analyzed):  # One term each, as in a ValueIndex.
            pairs = zip(chain.from_iterable(analyzed), ids, strict=True)
        else:
            pairs = ((term, name) for name, terms in zip(ids, analyzed, strict=True) for term in terms)
        self._bytes += _BYTES_PER_ID * total
        for _ in range(0, total, _IDS_PER_STEP):
            new_terms = []
            for term, document_id in islice(pairs, _IDS_PER_STEP):
                if term in postings:
                    postings[term].append(document_id)
                else:
                    postings[term] = [document_id]
                    new_terms.append(term)
            self._bytes += _size_of_terms(new_terms)
            yield

    def finish(self) -> Steps:
        """Turns the lists into tuples, which are smaller and which the garbage collector learns to skip."""
        for count, (term, ids) in enumerate(self._postings.items(), start=1):
            self._postings[term] = tuple(ids)
            if not count % _TERMS_PER_STEP:
                yield

    def add(self, document_id: str, terms: Terms) -> Steps:
        for term in terms:
            if term in self._postings:
                insort(self._editable(term), document_id)
            else:
                self._add_term(term, document_id)
            self._bytes += _BYTES_PER_ID
            yield

    def remove(self, document_id: str, terms: Terms) -> Steps:
        for term in terms:
            if len(self._postings[term]) > 1:
                ids = self._editable(term)
                del ids[bisect_left(ids, document_id)]
            else:
                self._remove_term(term)
            self._bytes -= _BYTES_PER_ID
            yield

    def copy(self) -> Self:
        """The two share each term's ids until one of them changes those."""
        duplicate = copy(self)
        duplicate._postings = self._postings.copy()
        self._owned, duplicate._owned = set(), set()
        return duplicate

    def _editable(self, term: Hashable) -> list[str]:
        if term not in self._owned:
            self._postings[term] = list(self._postings[term])
            self._owned.add(term)
        ids: list[str] = self._postings[term]
        return ids

    def _add_term(self, term: Hashable, document_id: str) -> None:
        self._postings[term] = (document_id,)
        self._bytes += _size_of_terms([term])

    def _remove_term(self, term: Hashable) -> None:
        del self._postings[term]
        self._owned.discard(term)
        self._bytes -= _size_of_terms([term])


def _size_of_terms(terms: list[Hashable]) -> int:
    """A string counts in full even if a document shares it, since a key such as `a + b` makes new ones."""
    return _BYTES_PER_TERM * len(terms) + sum([term.__sizeof__() for term in terms])


class ValueIndex(Postings):
    """For `==`, ranges and order(). Arrays and objects, which equal nothing, are all under the term None."""

    def __init__(self) -> None:
        super().__init__()
        self._sorted: dict[int, list[Any]] | None = None  # by the rank of their type; made on first use

    def analyze(self, values: list[Value], budget: Budget) -> list[Terms]:
        return [(value if type(value) is str else equality_key(value),) for value in values]

    def copy(self) -> Self:
        duplicate = super().copy()
        duplicate._sorted = self._sorted and {rank: terms.copy() for rank, terms in self._sorted.items()}
        return duplicate

    def _add_term(self, term: Any, document_id: str) -> None:
        super()._add_term(term, document_id)
        if self._sorted is not None and (rank := _rank(term)):
            insort(self._sorted[rank], term)

    def _remove_term(self, term: Any) -> None:
        super()._remove_term(term)
        if self._sorted is not None and (rank := _rank(term)):
            del self._sorted[rank][bisect_left(self._sorted[rank], term)]

    def sorted_terms(self, rank: int, budget: Budget) -> Sequence[Any]:
        """The terms whose type has this rank in `values.RANKS`, ascending."""
        if self._sorted is None:
            by_rank: dict[int, list[Any]] = {rank: [] for rank in RANKS.values()}
            for term in budget.paced(self._postings):
                if term_rank := _rank(term):
                    by_rank[term_rank].append(term)
            self._sorted = {rank: paced_sort(terms, budget) for rank, terms in by_rank.items()}
        return self._sorted[rank]

    def in_order(self, descending: bool, budget: Budget) -> Iterator[Sequence[str]]:
        """The ids of each group of documents that order() would tie."""
        if descending:
            yield self._unordered(budget)
        for rank in sorted(set(RANKS.values()), reverse=descending):
            terms = self.sorted_terms(rank, budget)
            yield from self.get_each(reversed(terms) if descending else terms)
        if not descending:
            yield self._unordered(budget)

    def _unordered(self, budget: Budget) -> Sequence[str]:
        return union([self.get(NULL), self.get(None)], budget, disjoint=True)


def _rank(term: Hashable) -> int | None:
    """None for the terms that have no order. A boolean's term is a tuple."""
    return None if term is None or term == NULL else RANKS.get(type(term), RANKS[bool])


class ElementIndex(Postings):
    """For `value in key`. Arrays and objects among the elements are under None. What is no array has its own term."""

    def analyze(self, values: list[Value], budget: Budget) -> list[Terms]:
        def terms(array: list[Value]) -> Terms:
            items = budget.paced(array) if len(array) > _TERMS_PER_STEP else array
            return {item if type(item) is str else equality_key(item) for item in items}

        return [terms(value) if type(value) is list else (_NO_ARRAY,) for value in budget.paced(values)]


class ReferenceIndex(Postings):
    """For references(). Its key is `@`."""

    def __init__(self) -> None:
        super().__init__()
        self.fields_searched: set[str] = set()
        """The name of every field that has ever held an object or array. Hiding any other drops no reference."""

    @property
    def size(self) -> int:
        return super().size + getsizeof(self.fields_searched)

    def analyze(self, values: list[Value], budget: Budget) -> list[Terms]:
        return [set(referenced_ids(value, budget.tick, self.fields_searched)) for value in values]


class EveryReferenceIndex(Postings):
    """For finding the documents from which `->` could reach another. Its key is `@`."""

    def analyze(self, values: list[Value], budget: Budget) -> list[Terms]:
        return [set(every_ref([value], budget)) for value in budget.paced(values, 16)]


def equality_keys(values: list[Value], budget: Budget) -> set[Hashable]:
    """The terms of those values that can equal anything."""
    keys = set(map(equality_key, budget.paced(values)))
    keys.discard(None)
    return keys


def union(
    postings: Iterable[Sequence[str]], budget: Budget, *, ordered: bool = True, disjoint: bool = False
) -> Sequence[str]:
    """The distinct ids of several ascending lists: ascending too, if `ordered`. `disjoint` lists share no id."""
    filled = list(filter(None, budget.paced(postings)))
    if len(filled) <= 1:
        return filled[0] if filled else ()
    every_id = budget.paced(chain.from_iterable(filled), 4096)
    ids = list(every_id if disjoint else dict.fromkeys(every_id))  # Unlike a set, a dict keeps the runs in order.
    return paced_sort(ids, budget) if ordered else ids
