"""BM25 over the documents that one view shows.

The word index may be shared with other views, and hold documents that this one hides. Every statistic is counted
here from the visible rows alone, in integers, and scores are summed row by row in the order of the query's terms.
So a score is the same to the last bit whatever else the index holds.
"""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from sys import getsizeof
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from vitrine_groq.budget import Budget
from vitrine_groq.indexes.packed_postings import Counts
from vitrine_groq.indexes.words import RowNumbering
from vitrine_groq.text.keywords import Keywords, Term
from vitrine_groq.text.languages import Language

# The customary values.
K1 = 1.5
B = 0.75

_ABSENT = np.float32("inf")  # the length of a hidden or empty row, which makes its every weight zero
_MIN_SETS = 512

Rows = NDArray[np.intp]
Scores = NDArray[np.float32]
Visible = Callable[[Sequence[str]], Sequence[str]]
"""Gives those of the ids that the view shows."""


class RankedIndex(Protocol):
    """All that ranking reads from an index. `WordIndex` is one, and describes these."""

    @property
    def numbering(self) -> RowNumbering: ...
    @property
    def ids(self) -> Sequence[str]: ...
    @property
    def rows(self) -> Mapping[str, int]: ...
    @property
    def lengths(self) -> Sequence[int]: ...
    def words(self) -> Iterable[str]: ...
    def rows_of(self, ids: Iterable[str], budget: Budget) -> Iterable[int | None]: ...
    def counts(self, term: Term, language: Language, budget: Budget) -> Counts: ...
    def counts_of_words(self, words: Iterable[str], budget: Budget) -> Counts: ...


class Statistics:
    """Keeps a view's Corpus up to date, by reading again only the documents that were written."""

    def __init__(self) -> None:
        # One tuple, so that a reader in another thread never sees one part without the other.
        self._state: tuple[Corpus | None, set[str]] = None, set()

    @property
    def size(self) -> int:
        corpus, written = self._state
        return (corpus.lengths.nbytes if corpus else 0) + getsizeof(written)

    def forget(self, document_id: str) -> None:
        self._state[1].add(document_id)

    def copy(self) -> "Statistics":
        duplicate = Statistics()
        corpus, written = self._state
        duplicate._state = corpus, written.copy()
        return duplicate

    def corpus(self, index: RankedIndex, visible: Visible, budget: Budget) -> "Corpus":
        corpus, written = self._state
        if corpus is None or corpus.numbering is not index.numbering or len(corpus.lengths) > len(index.ids):
            corpus = Corpus.of(index, visible, budget)
        elif written or len(corpus.lengths) < len(index.ids):
            corpus = corpus.updated(index, [name for name in budget.paced(written) if name in index.rows], visible)
        self._state = corpus, set()
        return corpus


@dataclass(frozen=True, slots=True)
class Corpus:
    """The rows of a word index that a view shows."""

    numbering: RowNumbering
    lengths: Scores
    count: int
    words: int

    @classmethod
    def of(cls, index: RankedIndex, visible: Visible, budget: Budget) -> "Corpus":
        shown = np.zeros(len(index.ids), np.bool_)
        for ids in budget.batches(visible(index.ids), 4096):
            shown[list(map(index.rows.__getitem__, ids))] = True
        return cls.of_lengths(index.numbering, np.array(index.lengths, np.int64) * shown)

    @classmethod
    def of_lengths(cls, numbering: RowNumbering, lengths: NDArray[np.int64]) -> "Corpus":
        """A hidden row has the length 0."""
        floats = np.where(lengths, lengths, _ABSENT).astype(np.float32)
        return cls(numbering, floats, int(np.count_nonzero(lengths)), int(lengths.sum()))

    def updated(self, index: RankedIndex, ids: list[str], visible: Visible) -> "Corpus":
        shown = set(visible(ids))
        lengths = np.append(self.lengths, np.full(len(index.ids) - len(self.lengths), _ABSENT))
        count, words = self.count, self.words
        for document_id in ids:
            row = index.rows[document_id]
            old = 0 if lengths[row] == _ABSENT else int(lengths[row])
            new = index.lengths[row] if document_id in shown else 0
            count += bool(new) - bool(old)
            words += new - old
            lengths[row] = new or _ABSENT
        return Corpus(self.numbering, lengths, count, words)

    def scores(self, index: RankedIndex, keywords: Keywords, budget: Budget) -> Scores:
        """Each row's score. Phrases are checked only for having their words: the index holds no positions."""
        scores = np.zeros(len(self.lengths), np.float32)
        if not self.count:
            return scores

        counts = partial(index.counts, language=keywords.language, budget=budget)
        for rows, repeats in map(counts, keywords.terms):
            np.add.at(scores, rows, self._weights(rows, repeats))
        for rows, _ in map(counts, keywords.excluded_terms):
            scores[rows] = 0
        for rows, _ in map(counts, keywords.phrase_stems):
            scores, all_scores = np.zeros_like(scores), scores
            scores[rows] = all_scores[rows]
        return scores

    def holders(self, counts: Counts) -> int:
        """How many of these rows the view shows."""
        return int(np.count_nonzero(self.lengths.take(counts[0]) != _ABSENT))

    def rarity(self, holders: int) -> float:
        """The inverse document frequency of a term that so many documents have."""
        return math.log(1 + (self.count - holders + 0.5) / (holders + 0.5))

    def _weights(self, rows: Rows, repeats: Scores) -> Scores:
        """What one term earns in each of its rows."""
        weights = self.lengths.take(rows)
        rarity = self.rarity(int(np.count_nonzero(weights != _ABSENT)))
        # In place, this is rarity * (K1 + 1) * repeats / (repeats + K1 * (1 - B + B * length / average length)).
        weights *= K1 * B * self.count / self.words
        weights += K1 * (1 - B)
        weights += repeats
        np.divide(repeats, weights, out=weights)
        weights *= rarity * (K1 + 1)
        return weights


def scores_of(scores: Scores, index: RankedIndex, ids: Iterable[str], budget: Budget) -> list[float]:
    return [0 if row is None else scores.item(row) for row in index.rows_of(ids, budget)]


def best(scores: Scores, count: int) -> tuple[list[int], float]:
    """At least the best `count` rows of those that scored, and a score that no other row exceeds."""
    floor = np.float32(0)
    if len(scores) > count:
        # Of any count + 1 disjoint sets of rows, the worst maximum is at most the score in place count + 1.
        # So partitioning the maxima, a small array, finds a floor with few rows above it.
        sets = min(len(scores), max(_MIN_SETS, 4 * count))
        maxima = scores[: len(scores) // sets * sets].reshape(-1, sets).max(axis=0)
        maxima.partition(sets - count - 1)
        floor = maxima[sets - count - 1]
    if not floor:
        return (scores > 0).nonzero()[0].tolist(), 0.0
    return (scores >= floor).nonzero()[0].tolist(), float(np.nextafter(floor, np.float32(0)))
