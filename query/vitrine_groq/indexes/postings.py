"""Indexes: for each value of a key, the ids of the documents that have it, in order."""

from bisect import bisect_left, insort
from collections.abc import Hashable, Iterable, Iterator, Sequence
from copy import copy
from itertools import chain
from typing import Any, Protocol, Self

from vitrine_groq.budget import Budget
from vitrine_groq.references import referenced_ids
from vitrine_groq.sorting import paced_sort
from vitrine_groq.values import RANKS, Path, Value, equality_key

NULL = equality_key(None)
_NO_ARRAY = ()
_BYTES_PER_TERM, _BYTES_PER_ID = 120, 8


class Index(Protocol):
    """What a dataset needs of an index to build it and keep it up. It is first given the ids in ascending order."""

    @property
    def size(self) -> int: ...
    def add(self, document_id: str, value: Value, /) -> None: ...
    def remove(self, document_id: str, value: Value, /) -> None: ...
    def copy(self) -> Self: ...


class Postings:
    def __init__(self) -> None:
        self.postings: dict[Hashable, Sequence[str]] = {}
        self._ids = 0

    def terms(self, value: Value) -> Iterable[Hashable]:
        raise NotImplementedError

    @property
    def size(self) -> int:
        return _BYTES_PER_TERM * len(self.postings) + _BYTES_PER_ID * self._ids

    def get(self, term: Hashable) -> Sequence[str]:
        return self.postings.get(term, ())

    def add(self, document_id: str, value: Value) -> None:
        postings = self.postings
        for term in self.terms(value):
            self._ids += 1
            ids = postings.get(term)
            if ids is None:
                postings[term] = (document_id,)
                continue
            if type(ids) is not list:
                ids = postings[term] = list(ids)
            insort(ids, document_id)

    def remove(self, document_id: str, value: Value) -> None:
        for term in self.terms(value):
            self._ids -= 1
            ids = self.postings[term]
            if len(ids) == 1:
                del self.postings[term]
                continue
            if type(ids) is not list:
                ids = self.postings[term] = list(ids)
            del ids[bisect_left(ids, document_id)]

    def load(self, entries: Iterable[tuple[Any, ...]]) -> None:
        """Fills an empty index faster than `add`. Call `settle` after the last."""
        postings: Any = self.postings
        terms = self.terms
        for document_id, value in entries:
            for term in terms(value):
                if term in postings:
                    postings[term].append(document_id)
                else:
                    postings[term] = [document_id]

    def settle(self, budget: Budget) -> None:
        """Until they change, ids are kept in tuples, which the garbage collector learns to pass over."""
        total = 0
        for term, ids in budget.paced(self.postings.items()):
            self.postings[term] = tuple(ids)
            total += len(ids)
        self._ids = total

    def copy(self) -> Self:
        twin = copy(self)
        twin.postings = dict(zip(self.postings, map(tuple, self.postings.values()), strict=True))
        return twin


class ValueIndex(Postings):
    """For `==`, ranges and order(). Arrays and objects, which equal nothing, are all under the term None."""

    def __init__(self) -> None:
        super().__init__()
        self._sorted: dict[int, list[Any]] | None = None

    def terms(self, value: Value) -> Iterable[Hashable]:
        return (value if type(value) is str else equality_key(value),)

    def add(self, document_id: str, value: Value) -> None:
        if self._sorted is not None and type(value) in RANKS and equality_key(value) not in self.postings:
            insort(self._sorted[RANKS[type(value)]], equality_key(value))
        super().add(document_id, value)

    def remove(self, document_id: str, value: Value) -> None:
        super().remove(document_id, value)
        if self._sorted is not None and type(value) in RANKS and equality_key(value) not in self.postings:
            terms = self._sorted[RANKS[type(value)]]
            term: Any = equality_key(value)
            del terms[bisect_left(terms, term)]

    def copy(self) -> Self:
        twin = super().copy()
        twin._sorted = self._sorted and {rank: terms.copy() for rank, terms in self._sorted.items()}
        return twin

    def sorted_terms(self, rank: int, budget: Budget) -> Sequence[Any]:
        """The terms of one rank of type, ascending."""
        if self._sorted is None:
            by_rank: dict[int, list[Any]] = {rank: [] for rank in RANKS.values()}
            for term in budget.paced(self.postings):
                if term is not None and term != NULL:
                    by_rank[RANKS.get(type(term), RANKS[bool])].append(term)
            self._sorted = {rank: paced_sort(terms, budget) for rank, terms in by_rank.items()}
        return self._sorted[rank]

    def in_order(self, descending: bool, budget: Budget) -> Iterator[Sequence[str]]:
        """The ids of each group of documents that order() would tie."""
        if descending:
            yield self._unordered(budget)
        for rank in sorted(set(RANKS.values()), reverse=descending):
            terms = self.sorted_terms(rank, budget)
            yield from map(self.get, reversed(terms) if descending else terms)
        if not descending:
            yield self._unordered(budget)

    def _unordered(self, budget: Budget) -> Sequence[str]:
        return union([self.get(NULL), self.get(None)], budget)


class ElementIndex(Postings):
    """For `value in key`. What is no array is under a term of its own, and arrays and objects in one under None."""

    def terms(self, value: Value) -> Iterable[Hashable]:
        if type(value) is not list:
            return (_NO_ARRAY,)
        return {item if type(item) is str else equality_key(item) for item in value}


class ReferenceIndex(Postings):
    """For references(). Its key is `@`."""

    def __init__(self) -> None:
        super().__init__()
        self.holders: set[str] = set()
        """The name of every field that has ever held an object or array. Hiding any other drops no reference."""

    def terms(self, value: Value) -> Iterable[Hashable]:
        return set(referenced_ids(value, parents=self.holders))


def equality_keys(values: list[Value], budget: Budget) -> set[Hashable]:
    """The terms of those values that can equal anything."""
    keys = set(map(equality_key, budget.paced(values)))
    keys.discard(None)
    return keys


def literal_start(path: Path) -> str:
    """What every id that matches starts with."""
    return path.pattern.partition("*")[0]


def union(postings: Iterable[Sequence[str]], budget: Budget, *, ordered: bool = True) -> Sequence[str]:
    filled = list(filter(None, budget.paced(postings)))
    if len(filled) <= 1:
        return filled[0] if filled else ()
    ids: dict[str, None] = {}  # Unlike a set, it keeps the runs that are already in order.
    for batch in budget.batches(chain.from_iterable(filled), 4096):
        ids.update(dict.fromkeys(batch))
    return paced_sort(list(ids), budget) if ordered else list(ids)
