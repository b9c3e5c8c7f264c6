"""The word index of one expression, which serves both plain `match` and BM25."""

from array import array
from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from copy import copy
from dataclasses import dataclass
from itertools import chain
from operator import itemgetter
from sys import getsizeof
from threading import Lock
from typing import TYPE_CHECKING, Any, TypeVar

from cachetools import LRUCache

from vitrine_groq.budget import Budget
from vitrine_groq.indexes.interface import Steps
from vitrine_groq.indexes.vocabulary import Vocabulary
from vitrine_groq.indexes.word_keys import MATCH, RANKING, USES, keys_of_text, keys_of_words
from vitrine_groq.sorting import paced_sort
from vitrine_groq.text.keywords import Keywords, Term
from vitrine_groq.text.languages import Language
from vitrine_groq.text.matching import Pattern
from vitrine_groq.text.passages import passages
from vitrine_groq.text.words import MAX_WORD_LENGTH, chunks
from vitrine_groq.threads import preload
from vitrine_groq.values import Value

if TYPE_CHECKING:  # NumPy is slow to import
    from vitrine_groq.indexes.packed_postings import Counts, Integers, PackedPostings, Packer

Merged = TypeVar("Merged", list[str], "Counts")

_BYTES_PER_ROW = 100
_BYTES_PER_EDITED_KEY, _BYTES_PER_EDITED_WORD = 200, 5
_BYTES_PER_RECENT_TERM, _BYTES_PER_RECENT_ROW = 500, 12
_RECENT_BYTES = 16 * 2**20  # or half of what the postings take, in a very large index
_KEYS_PER_STEP = 64
_FLAT_TYPES = frozenset({str, type(None)})


@dataclass(slots=True, eq=False)
class RowNumbering:
    """Shared by the copies of an index for as long as each row number means the same document in all of them."""

    issued: int = 0


class WordIndex:
    """For each word, the rows that hold it, and how often.

    A row is a number that stands for a document. It is never reused, so what a view notes by row stays true.

    The documents that it is built from are packed into arrays that never change. A document that is written later is
    marked as out of date there, and its words go into a dictionary of edits.
    """

    def __init__(self) -> None:
        self.numbering = RowNumbering()
        self.ids: list[str] = []
        self.rows: dict[str, int] = {}
        self.lengths = array("I")  # in the words of ranking
        self.vocabulary = Vocabulary()
        self.is_flat = True  # Otherwise `matching` may give too many: plain `match` does not look inside objects.
        self._fields_read: set[str] = set()  # inside objects
        self._packer: Packer | None = None  # from the first text until `finish`
        self._is_finished = False
        self._packed: PackedPostings | None = None
        self._packed_rows = 0
        self._is_current: bytearray | None = None  # for each packed row, once any is out of date
        self._edits: dict[int, array[int]] = {}  # By key: ascending rows, each repeated as often as the word is.
        self._edited_words = 0
        self._owned: set[int] | None = None  # the keys whose edits no copy shares; None for all of them
        self._lock = Lock()
        self._recent: LRUCache[Hashable, Any] | None = None  # the merged postings of recent terms, with their sizes
        self.on_growth: Callable[[], None] = lambda: None
        """Called when a read has added stems or merged postings, so that a cache can weigh it again."""

    @property
    def size(self) -> int:
        recent = int(cache.currsize) if (cache := self._recent) else 0
        tables = _BYTES_PER_ROW * len(self.ids) + self.vocabulary.size + getsizeof(self._fields_read)
        return tables + self._postings_bytes + recent + (self._packer.size if self._packer else 0)

    def depends_on(self, fields: frozenset[str], *, added: bool) -> bool:
        """Whether removing these fields from the indexed values, or adding them, could change their text."""
        if added:
            return not self.is_flat and not all(name.startswith("_") for name in fields)
        return not self._fields_read.isdisjoint(fields)

    def analyze(self, values: list[Value], budget: Budget) -> list[str]:
        preload("vitrine_groq.indexes.packed_postings", budget)
        return [self._text(value, budget) for value in values]

    def load(self, ids: Sequence[str], texts: list[str]) -> Steps:
        for document_id, text in zip(ids, texts, strict=True):
            if text:
                yield from self.add(document_id, text)

    def finish(self) -> Steps:
        """The index may be read only after this."""
        if self._packer:
            self._packed = yield from self._packer.finish()
        self._packer, self._is_finished, self._packed_rows = None, True, len(self.ids)

    def add(self, document_id: str, text: str) -> Steps:
        if not text:
            return
        self._recent, row = None, self._row(document_id)
        for chunk in chunks(text) if len(text) > MAX_WORD_LENGTH else (text,):
            if self._is_finished:
                yield from self._add_edit(row, (yield from keys_of_text(chunk, self.vocabulary)))
            elif (packer := self._packer or self._start_packing()).add(row, chunk):
                yield from packer.flush()
            yield

    def remove(self, document_id: str, text: str) -> Steps:
        self._recent = None
        if (row := self.rows.get(document_id)) is None:
            return
        self.lengths[row] = 0
        if row < self._packed_rows:
            self._is_current = self._is_current or bytearray([True]) * self._packed_rows
            if self._is_current[row]:
                self._is_current[row] = False
                return
        for chunk in chunks(text):
            keys = yield from keys_of_text(chunk, self.vocabulary)
            self._edited_words -= len(keys)
            for count, key in enumerate(set(keys), start=1):
                rows = self._editable(key)
                del rows[bisect_left(rows, row) : bisect_right(rows, row)]
                if not count % _KEYS_PER_STEP:
                    yield
            yield

    def copy(self) -> "WordIndex":
        """The two share each word's edits until one of them changes those."""
        duplicate = copy(self)
        duplicate.ids, duplicate.rows, duplicate.lengths = self.ids[:], self.rows.copy(), self.lengths[:]
        duplicate._edits, duplicate._fields_read = self._edits.copy(), self._fields_read.copy()
        duplicate._is_current, duplicate._recent = copy(self._is_current), None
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
            forms = (self.vocabulary.forms(term, keywords.language, budget) for term in budget.paced(terms))
            return self.holding(chain.from_iterable(forms), budget, RANKING)

        found = rows(keywords.terms) - rows(keywords.excluded_terms)
        for stem in keywords.phrase_stems:
            found &= rows([stem])
        self.on_growth()
        return found

    def ids_matching(self, pattern: Pattern, budget: Budget) -> list[str]:
        """In order, the ids of the `matching` rows. The caller must not change the list."""

        def ids() -> list[str]:
            return self.sorted_ids(self.matching(pattern, budget), budget)

        # One wildcard may stand for thousands of words, so their merged postings are worth keeping.
        is_one_wildcard = len(pattern.wildcards) == 1 and not pattern.words
        return self._recently(next(iter(pattern.wildcards)), ids) if is_one_wildcard else ids()

    def sorted_ids(self, rows: set[int], budget: Budget) -> list[str]:
        """Sorts the rows first, which is quicker, and leaves the ids nearly in order."""
        return paced_sort(self.ids_of(paced_sort(list(rows), budget), budget), budget)

    def ids_of(self, rows: Iterable[int], budget: Budget) -> list[str]:
        return list(map(self.ids.__getitem__, budget.paced(rows, 4096)))

    def words(self) -> Iterable[str]:
        return self.vocabulary.words

    def rows_of(self, ids: Iterable[str], budget: Budget) -> Iterable[int | None]:
        return map(self.rows.get, budget.paced(ids))

    def choices(self, pattern: Pattern, budget: Budget) -> Iterator[list[str]]:
        """For each word of the pattern, the indexed words that fit it."""
        yield from ([word] for word in pattern.words)
        for term, fits in pattern.wildcards.items():
            near = self.vocabulary.starting_with(term.partition("*")[0], budget)
            yield list(filter(fits, budget.paced(near, 1024)))

    def holding(self, alternatives: Iterable[str], budget: Budget, use: int = MATCH) -> set[int]:
        """The rows that have any of these words."""
        found: set[int] = set()
        for keys in self._keys(alternatives, use, budget):
            for rows, _ in self._packed.of(keys, self._is_current) if self._packed else ():
                budget.tick()
                found.update(rows.tolist())
            for key in self._edits.keys() & keys:
                budget.tick()
                found.update(self._edits[key])
        return found

    def counts(self, term: Term, language: Language, budget: Budget) -> "Counts":
        """The rows that have any form of a term, and how often."""
        budget.tick()
        forms = self.vocabulary.forms
        return self._recently((language, term), lambda: self.counts_of_words(forms(term, language, budget), budget))

    def counts_of_words(self, words: Iterable[str], budget: Budget) -> "Counts":
        """The rows that have any of exactly these words, and how often."""
        from vitrine_groq.indexes.packed_postings import merged

        packed: list[tuple[Integers, Integers]] = []
        edited: list[array[int]] = []
        for keys in self._keys(words, RANKING, budget):
            packed += budget.paced(self._packed.of(keys, self._is_current), 16) if self._packed else ()
            edited += map(self._edits.__getitem__, self._edits.keys() & keys)
        return merged(packed, edited)

    @property
    def _postings_bytes(self) -> int:
        edits = _BYTES_PER_EDITED_KEY * len(self._edits) + _BYTES_PER_EDITED_WORD * self._edited_words
        return edits + (self._packed.size if self._packed else 0)

    @property
    def _most_recent_bytes(self) -> int:
        return max(min(2 * self._postings_bytes, _RECENT_BYTES), self._postings_bytes // 2)

    def _recently(self, term: Hashable, merge: Callable[[], Merged]) -> Merged:
        """What `merge` gives, which is kept for as long as there is room and nothing is edited."""
        with self._lock:
            if self._recent is None:
                self._recent = LRUCache(self._most_recent_bytes, itemgetter(1))
            recent = self._recent
            known: tuple[Merged, int] | None = recent.get(term)
        if known is None:
            found = merge()
            rows = len(found if isinstance(found, list) else found[0])
            known = found, _BYTES_PER_RECENT_TERM + getsizeof(term) + _BYTES_PER_RECENT_ROW * rows
            if rows and known[1] <= recent.maxsize:
                with self._lock:
                    recent[term] = known
            self.on_growth()
        return known[0]

    def _keys(self, words: Iterable[str], use: int, budget: Budget) -> Iterator[list[int]]:
        return (keys_of_words(batch, use, self.vocabulary) for batch in budget.batches(words, 512))

    def _start_packing(self) -> "Packer":
        from vitrine_groq.indexes.packed_postings import Packer

        self._packer = Packer(self.vocabulary, self.lengths)
        return self._packer

    def _row(self, document_id: str) -> int:
        row = self.rows.setdefault(document_id, len(self.ids))
        if row == len(self.ids):
            if self.numbering.issued != row:  # A copy has given this number to a document, and perhaps to another.
                self.numbering = RowNumbering(row)
            self.numbering.issued += 1
            self.ids.append(document_id)
            self.lengths.append(0)
        return row

    def _add_edit(self, row: int, keys: list[int]) -> Steps:
        self._edited_words += len(keys)
        for count, (key, repeats) in enumerate(Counter(keys).items(), start=1):
            rows = self._editable(key)
            place = bisect_right(rows, row)
            rows[place:place] = array("I", [row]) * repeats
            if key % USES != MATCH:
                self.lengths[row] += repeats
            if not count % _KEYS_PER_STEP:
                yield

    def _editable(self, key: int) -> "array[int]":
        if key not in self._edits or (self._owned is not None and key not in self._owned):
            self._edits[key] = array("I", self._edits.get(key, ()))
            if self._owned is not None:
                self._owned.add(key)
        return self._edits[key]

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
