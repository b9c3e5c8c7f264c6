"""The word index of one expression, which serves both plain `match` and BM25."""

from array import array
from bisect import bisect_left, bisect_right, insort
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from copy import copy
from dataclasses import dataclass
from functools import partial
from itertools import chain, islice
from sys import getsizeof
from threading import Lock
from typing import Any

from cachetools import LRUCache

from vitrine_groq.budget import BATCH, Budget
from vitrine_groq.indexes.interface import Steps
from vitrine_groq.sorting import paced_sort
from vitrine_groq.text.keywords import Keywords, Prefix, Term
from vitrine_groq.text.languages import Language
from vitrine_groq.text.matching import Pattern
from vitrine_groq.text.passages import passages
from vitrine_groq.text.words import chunks, words
from vitrine_groq.values import Value

_BYTES_PER_ROW = 100
_BYTES_PER_WORD = 220  # besides twice the string itself, for the word and its stem
_BYTES_PER_OCCURRENCE = 5
_TERM_COUNT_BYTES = 16 * 2**20  # or a byte for each occurrence, in a very large index
_WORDS_PER_STEP = 64
_PAST_ANY_LETTER = "\U0010ffff"
_FLAT_TYPES = frozenset({str, type(None)})


@dataclass(slots=True, eq=False)
class RowNumbering:
    """Shared by the copies of an index for as long as each row number means the same document in all of them."""

    issued: int = 0


class WordIndex:
    """For each word, the rows that hold it: ascending, and repeated as often as the word is.

    A row is a number that stands for a document. It is never reused, so what a view notes by row stays true.
    """

    def __init__(self) -> None:
        self.numbering = RowNumbering()
        self.ids: list[str] = []
        self.rows: dict[str, int] = {}
        self.lengths = array("I")  # in words
        self.postings: defaultdict[str, array[int]] = defaultdict(partial(array, "I"))
        self.is_flat = True  # Otherwise `matching` may give too many: plain `match` does not look inside objects.
        self.lock = Lock()  # for the parts that readers compute: stems and term counts
        self.term_counts: LRUCache[Term, Any] | None = None
        """The postings of recent search terms, as BM25 has merged and counted them. Any edit drops them."""
        self._owned: set[str] | None = None  # the words whose rows no copy shares; None for all of them
        self._occurrences = self._word_bytes = 0
        self._fields_read: set[str] = set()  # inside objects
        self._stems: dict[str, tuple[str, ...]] | None = None  # made at the first ranked search
        self._unstemmed: list[str] = []
        self._sorted: list[str] | None = None  # made at the first search for a prefix

    @property
    def size(self) -> int:
        """With the parts that are made on first use."""
        tables = _BYTES_PER_ROW * len(self.ids) + self._word_bytes + getsizeof(self._fields_read)
        return tables + _BYTES_PER_OCCURRENCE * self._occurrences + self.max_term_count_bytes

    @property
    def max_term_count_bytes(self) -> int:
        return max(min(_BYTES_PER_OCCURRENCE * self._occurrences, _TERM_COUNT_BYTES), self._occurrences)

    def depends_on(self, fields: frozenset[str], *, added: bool) -> bool:
        """Whether removing these fields from the indexed values, or adding them, could change their text."""
        if added:
            return not self.is_flat and not all(name.startswith("_") for name in fields)
        return not self._fields_read.isdisjoint(fields)

    def analyze(self, values: list[Value], budget: Budget) -> list[str]:
        return [self._text(value, budget) for value in values]

    def load(self, ids: Sequence[str], texts: list[str]) -> Steps:
        for document_id, text in zip(ids, texts, strict=True):
            if text:
                yield from self.add(document_id, text)

    def finish(self) -> Steps:
        return iter(())

    def add(self, document_id: str, text: str) -> Steps:
        self.term_counts = None
        postings = self.postings
        for chunk in chunks(text):
            if found := words(chunk):
                row, known = self._row(document_id), len(postings)
                self.lengths[row] += len(found)
                self._occurrences += len(found)
                if self._owned is None and row == len(self.ids) - 1:
                    for word in found:
                        postings[word].append(row)
                else:
                    yield from self._insert(row, found)
                if len(postings) > known:
                    yield from self._note_new_words(list(islice(reversed(postings), len(postings) - known)))
            yield

    def remove(self, document_id: str, text: str) -> Steps:
        self.term_counts = None
        if (row := self.rows.get(document_id)) is None:
            return
        self._occurrences -= self.lengths[row]
        self.lengths[row] = 0
        for chunk in chunks(text):
            for count, word in enumerate(set(words(chunk)), start=1):
                rows = self._editable(word)
                del rows[bisect_left(rows, row) : bisect_right(rows, row)]
                if not count % _WORDS_PER_STEP:
                    yield
            yield

    def copy(self) -> "WordIndex":
        """The two share each word's rows until one of them changes those."""
        with self.lock:
            duplicate = copy(self)
            duplicate._stems, duplicate._unstemmed = copy(self._stems), self._unstemmed[:]
        duplicate.term_counts, duplicate._sorted = None, copy(duplicate._sorted)
        duplicate.ids, duplicate.rows, duplicate.lengths = self.ids[:], self.rows.copy(), self.lengths[:]
        duplicate.postings, duplicate._fields_read = self.postings.copy(), self._fields_read.copy()
        self._owned, duplicate._owned = set(), set()
        return duplicate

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
        while True:  # Queries share this work, and none reads the stems until it is all done.
            with self.lock:
                if self._stems is None:
                    self._stems, self._unstemmed = {}, list(self.postings)
                if not self._unstemmed:
                    return self._stems.get(term, ())
                batch, self._unstemmed[-BATCH:] = self._unstemmed[-BATCH:], []
                for word, stem in zip(batch, language.stems(batch), strict=True):
                    self._stems[stem] = (*self._stems.get(stem, ()), word)
            budget.tick()

    def _starting_with(self, letters: str, budget: Budget) -> list[str]:
        if self._sorted is None:
            self._sorted = paced_sort(list(self.postings), budget)
        return self._sorted[bisect_left(self._sorted, letters) : bisect_left(self._sorted, letters + _PAST_ANY_LETTER)]

    def _row(self, document_id: str) -> int:
        row = self.rows.setdefault(document_id, len(self.ids))
        if row == len(self.ids):
            if self.numbering.issued != row:  # A copy has given this number to a document, and perhaps to another.
                self.numbering = RowNumbering(row)
            self.numbering.issued += 1
            self.ids.append(document_id)
            self.lengths.append(0)
        return row

    def _insert(self, row: int, found: list[str]) -> Steps:
        for count, (word, repeats) in enumerate(Counter(found).items(), start=1):
            rows = self._editable(word)
            place = bisect_right(rows, row)
            rows[place:place] = array("I", [row]) * repeats
            if not count % _WORDS_PER_STEP:
                yield

    def _editable(self, word: str) -> "array[int]":
        if self._owned is not None and word not in self._owned:
            self.postings[word] = self.postings[word][:]
            self._owned.add(word)
        return self.postings[word]

    def _note_new_words(self, new_words: list[str]) -> Steps:
        self._word_bytes += _BYTES_PER_WORD * len(new_words) + 2 * sum(map(str.__sizeof__, new_words))
        if self._stems is not None:
            self._unstemmed += new_words
        for word in new_words if self._sorted is not None else ():
            insort(self._sorted, word)  # type: ignore[arg-type]
            yield

    def _text(self, value: Value, budget: Budget) -> str:
        if type(value) is list and _FLAT_TYPES.issuperset(map(type, value)):
            found = list(filter(None, value))
        elif type(value) in (list, dict):
            self.is_flat = False
            found = passages(value, self._fields_read, budget.tick)
        else:
            return value if type(value) is str else ""
        budget.spend(sum(map(len, found)))
        return "\n".join(found)
