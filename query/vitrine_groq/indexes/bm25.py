"""BM25 over the documents that one dataset shows.

The word index may be shared with other datasets, and hold documents that this one hides. Every statistic is counted
here from the visible rows alone, in integers, and scores are summed row by row in the order of the query's terms.
So a score is the same to the last bit whatever else is in the index.
"""

import math
from collections.abc import Callable, Iterable, Sequence
from copy import copy
from functools import partial

import numpy as np
from cachetools import LRUCache
from numpy.typing import NDArray

from vitrine_groq.budget import Budget
from vitrine_groq.indexes.words import WordIndex
from vitrine_groq.text.keywords import Keywords, Term
from vitrine_groq.text.languages import Language
from vitrine_groq.values import Document

# The customary values, and those of bm25s.
K1 = 1.5
B = 0.75

_ABSENT = np.float32("inf")  # the length of a hidden or empty row, which makes its every weight zero
_SETS = 512
_TALLY_BYTES, _BYTES_PER_ROW = 400, 12

Rows = NDArray[np.intp]
Scores = NDArray[np.float32]
Fetch = Callable[[list[str]], Sequence[object | None]]


class Statistics:
    """Which rows of a word index a dataset shows, and how long they are. It is a summary, so it hears of each edit."""

    def __init__(self) -> None:
        self._lineage: object = None
        self._edited: set[str] = set()
        self._lengths: Scores = np.zeros(0, np.float32)
        self._count = 0
        self._words = 0

    @property
    def size(self) -> int:
        return self._lengths.nbytes + 100 * len(self._edited)

    def add(self, document: Document) -> None:
        if self._lineage is not None:
            self._edited.add(document["_id"])

    remove = add

    def copy(self) -> "Statistics":
        twin = copy(self)
        twin._edited, twin._lengths = self._edited.copy(), self._lengths.copy()
        return twin

    def catch_up(self, index: WordIndex, fetch: Fetch, budget: Budget) -> None:
        """Reads the edited rows again, or all rows of an index that is new to it."""
        if self._lineage is not index.lineage:
            lengths = np.array(index.lengths, np.int64) * np.array(_shown(index.ids, fetch, budget), np.bool_)
            self._count, self._words = int(np.count_nonzero(lengths)), int(lengths.sum())
            self._lengths = np.where(lengths, lengths, _ABSENT).astype(np.float32)
            self._lineage = index.lineage
        edited = [document_id for document_id in self._edited if document_id in index.rows]
        shown = _shown(edited, fetch, budget)
        if added := len(index.ids) - len(self._lengths):
            self._lengths = np.append(self._lengths, np.full(added, _ABSENT))
        for document_id, is_shown in zip(edited, shown, strict=True):
            row = index.rows[document_id]
            old = 0 if self._lengths[row] == _ABSENT else int(self._lengths[row])
            new = index.lengths[row] if is_shown else 0
            self._count += bool(new) - bool(old)
            self._words += new - old
            self._lengths[row] = new or _ABSENT
        self._edited.clear()

    def scores(self, index: WordIndex, keywords: Keywords, budget: Budget) -> Scores:
        """Each row's score. Phrases are checked only for having their words: the index holds no positions."""
        scores = np.zeros(len(self._lengths), np.float32)
        if not self._count:
            return scores

        tally = partial(_tally, index, keywords.language, budget)
        for rows, repeats in map(tally, keywords.terms):
            np.add.at(scores, rows, self._weights(rows, repeats))
        for rows, _ in map(tally, keywords.excluded_terms):
            scores[rows] = 0
        for rows, _ in map(tally, keywords.phrase_stems):
            scores, all_scores = np.zeros_like(scores), scores
            scores[rows] = all_scores[rows]
        return scores

    def _weights(self, rows: Rows, repeats: Scores) -> Scores:
        """What one term earns in each of its rows."""
        weights = self._lengths.take(rows)
        holders = int(np.count_nonzero(weights != _ABSENT))
        rarity = math.log(1 + (self._count - holders + 0.5) / (holders + 0.5))
        # In place, this is rarity * (K1 + 1) * repeats / (repeats + K1 * (1 - B + B * length / average length)).
        weights *= K1 * B * self._count / self._words
        weights += K1 * (1 - B)
        weights += repeats
        np.divide(repeats, weights, out=weights)
        weights *= rarity * (K1 + 1)
        return weights


def scores_of(scores: Scores, index: WordIndex, ids: Iterable[str], budget: Budget) -> list[float]:
    return [0 if row is None else scores.item(row) for row in map(index.rows.get, budget.paced(ids))]


def best(scores: Scores, count: int) -> tuple[list[int], float]:
    """At least the best `count` rows of those that scored, and a score that no other row exceeds."""
    floor = np.float32(0)
    if len(scores) > count:
        # Of any count + 1 disjoint sets of rows, the worst maximum is at most the score in place count + 1.
        # So partitioning the maxima, a small array, finds a floor with few rows above it.
        sets = min(len(scores), max(_SETS, 4 * count))
        maxima = scores[: len(scores) // sets * sets].reshape(-1, sets).max(axis=0)
        maxima.partition(sets - count - 1)
        floor = maxima[sets - count - 1]
    if not floor:
        return (scores > 0).nonzero()[0].tolist(), 0.0
    return (scores >= floor).nonzero()[0].tolist(), float(np.nextafter(floor, np.float32(0)))


def _shown(ids: list[str], fetch: Fetch, budget: Budget) -> list[bool]:
    return [found is not None for batch in budget.batches(ids) for found in fetch(batch)]


def _tally(index: WordIndex, language: Language, budget: Budget, term: Term) -> tuple[Rows, Scores]:
    """The distinct rows that have a term, and how often each has it."""
    budget.tick()
    if index.tallies is None:
        index.tallies = LRUCache(index.room_for_tallies, lambda tally: _TALLY_BYTES + _BYTES_PER_ROW * len(tally[0]))
    tallies = index.tallies
    tally: tuple[Rows, Scores] | None = tallies.get(term)
    if tally is None:
        forms = index.forms(term, language, budget)
        # A copy, because an array that numpy holds a view of cannot grow.
        found = np.frombuffer(bytearray().join([index.postings[form] for form in forms]), np.uint32)
        if len(forms) > 1:
            found.sort()
        is_edge = np.ones(len(found) + 1, np.bool_)
        np.not_equal(found[1:], found[:-1], out=is_edge[1:-1])
        edges = is_edge.nonzero()[0]
        tally = found.take(edges[:-1]).astype(np.intp), (edges[1:] - edges[:-1]).astype(np.float32)
        if forms and tallies.getsizeof(tally) <= tallies.maxsize:
            tallies[term] = tally
    return tally
