"""The word index of one expression, which serves both plain `match` and BM25."""

from array import array
from bisect import bisect_left, bisect_right, insort
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from copy import copy
from functools import partial
from itertools import chain
from typing import Any

from cachetools import LRUCache

from vitrine_groq.budget import BATCH, Budget
from vitrine_groq.sorting import paced_sort
from vitrine_groq.text.keywords import Keywords, Prefix, Term
from vitrine_groq.text.languages import Language
from vitrine_groq.text.matching import Pattern
from vitrine_groq.text.passages import passages
from vitrine_groq.text.words import words

_BYTES_PER_ROW = 100
_BYTES_PER_WORD = 250
_BYTES_PER_OCCURRENCE = 5
_PAST_ANY_LETTER = "\U0010ffff"
_FLAT_TYPES = frozenset({str, type(None)})


class WordIndex:
    """For each word, the rows that hold it: ascending, and repeated as often as the word is.

    A document keeps its row for good, so what a View notes by row stays true through edits.
    """

    def __init__(self) -> None:
        self.lineage = object()  # the same in copies, whose rows mean the same
        self.ids: list[str] = []
        self.rows: dict[str, int] = {}
        self.lengths = array("I")  # in words
        self.postings: defaultdict[str, array[int]] = defaultdict(partial(array, "I"))
        self._occurrences = 0
        self.is_flat = True  # Otherwise `matching` may give too many: plain `match` does not look inside objects.
        self._names: set[str] = set()  # the attributes that have been read inside objects
        self._stems: dict[str, tuple[str, ...]] | None = None  # made at the first ranked search
        self._unstemmed: list[str] = []
        self._sorted: list[str] | None = None  # made at the first search for a prefix
        self.tallies: LRUCache[Term, Any] | None = None
        """The postings of recent search terms, as BM25 has merged and counted them. Any edit drops them."""

    @property
    def size(self) -> int:
        entries = _BYTES_PER_ROW * len(self.ids) + _BYTES_PER_WORD * len(self.postings)
        return entries + _BYTES_PER_OCCURRENCE * self._occurrences + self.room_for_tallies

    @property
    def room_for_tallies(self) -> int:
        return _BYTES_PER_OCCURRENCE * self._occurrences

    def depends_on(self, fields: frozenset[str], *, added: bool) -> bool:
        """Whether removing these attributes from the indexed values, or adding them, could change their text."""
        if added:
            return not self.is_flat and not all(name.startswith("_") for name in fields)
        return not self._names.isdisjoint(fields)

    def add(self, document_id: str, value: object) -> None:
        found = self._words(value)
        if not found:
            return
        self._occurrences += len(found)
        self.tallies = None
        postings = self.postings
        if self._stems is not None or self._sorted is not None:
            self._note({word for word in found if word not in postings})
        row = self.rows.setdefault(document_id, len(self.ids))
        if row == len(self.ids):
            self.ids.append(document_id)
            self.lengths.append(len(found))
            for word in found:
                postings[word].append(row)
        else:
            self.lengths[row] = len(found)
            for word, count in Counter(found).items():
                place = bisect_left(postings[word], row)
                postings[word][place:place] = array("I", [row]) * count

    def remove(self, document_id: str, value: object) -> None:
        found = self._words(value)
        self._occurrences -= len(found)
        self.tallies = None
        for word in set(found):
            row, rows = self.rows[document_id], self.postings[word]
            del rows[bisect_left(rows, row) : bisect_right(rows, row)]
            self.lengths[row] = 0

    def copy(self) -> "WordIndex":
        twin = copy(self)
        twin.tallies, twin._sorted = None, copy(self._sorted)
        twin.ids, twin.rows, twin.lengths = self.ids[:], self.rows.copy(), self.lengths[:]
        twin.postings = defaultdict(self.postings.default_factory, {w: rows[:] for w, rows in self.postings.items()})
        twin._stems, twin._unstemmed, twin._names = copy(self._stems), self._unstemmed[:], self._names.copy()
        return twin

    def matching(self, pattern: Pattern, budget: Budget) -> set[int]:
        """The rows that have every word of the pattern."""
        choices = self.choices(pattern, budget)
        found = self.holding(next(choices, ()), budget)
        while found and (alternatives := next(choices, None)) is not None:
            found &= self.holding(alternatives, budget)
        return found

    def satisfying(self, keywords: Keywords, budget: Budget) -> set[int]:
        """The rows that a search finds, if a phrase needed only its words: the index holds no positions."""

        def rows(terms: Iterable[Term]) -> set[int]:
            forms = (self.forms(term, keywords.language, budget) for term in budget.paced(terms))
            return self.holding(chain.from_iterable(forms), budget)

        found = rows(keywords.terms) - rows(keywords.excluded_terms)
        for stem in keywords.phrase_stems:
            found &= rows([stem])
        return found

    def ids_of(self, rows: Iterable[int], budget: Budget) -> list[str]:
        return list(map(self.ids.__getitem__, budget.paced(rows)))

    def choices(self, pattern: Pattern, budget: Budget) -> Iterator[list[str]]:
        """For each word of the pattern, the indexed words that fit it."""
        yield from ([word] for word in pattern.words)
        for term, fits in pattern.wildcards.items():
            yield list(filter(fits, budget.paced(self._starting_with(term.partition("*")[0], budget))))

    def holding(self, alternatives: Iterable[str], budget: Budget) -> set[int]:
        """The rows that have any of these words."""
        found: set[int] = set()
        for word in alternatives:
            budget.tick()
            found.update(self.postings.get(word, ()))
        return found

    def forms(self, term: Term, language: Language, budget: Budget) -> Sequence[str]:
        """The indexed words that a stem or a prefix stands for."""
        if isinstance(term, Prefix):
            return self._starting_with(term.letters, budget)
        if self._stems is None:
            self._stems, self._unstemmed = {}, list(self.postings)
        # Queries that interleave here share the work, and none reads the stems until it is all done.
        while self._unstemmed:
            batch, self._unstemmed[-BATCH:] = self._unstemmed[-BATCH:], []
            for word, stem in zip(batch, language.stems(batch), strict=True):
                self._stems[stem] = (*self._stems.get(stem, ()), word)
            budget.tick()
        return self._stems.get(term, ())

    def _starting_with(self, letters: str, budget: Budget) -> list[str]:
        if self._sorted is None:
            self._sorted = paced_sort(list(self.postings), budget)
        return self._sorted[bisect_left(self._sorted, letters) : bisect_left(self._sorted, letters + _PAST_ANY_LETTER)]

    def _note(self, new_words: set[str]) -> None:
        if self._stems is not None:
            self._unstemmed += new_words
        if self._sorted is not None:
            for word in new_words:
                insort(self._sorted, word)

    def _words(self, value: object) -> list[str]:
        if type(value) is list and _FLAT_TYPES.issuperset(map(type, value)):
            value = "\n".join(filter(None, value))
        elif type(value) in (list, dict):
            self.is_flat = False
            value = "\n".join(passages(value, self._names))
        return words(value) if value and type(value) is str else []
