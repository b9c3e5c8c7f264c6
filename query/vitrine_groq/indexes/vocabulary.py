"""The distinct words of an index, and which of them a stem or a prefix stands for."""

from bisect import bisect_left
from collections.abc import Iterable
from dataclasses import dataclass, field
from threading import Lock

from vitrine_groq.budget import BATCH, ELEMENT_BYTES, Budget
from vitrine_groq.sorting import paced_sort
from vitrine_groq.text.keywords import Prefix, Term
from vitrine_groq.text.languages import Language
from vitrine_groq.text.search_words import without_accents

# Each besides the string itself.
_BYTES_PER_WORD, _BYTES_PER_STEM = 90, 90
_MAX_UNSORTED = 1024
_PAST_ANY_LETTER = "\U0010ffff"


@dataclass(slots=True)
class _Stems:
    words: dict[str, tuple[str, ...]] = field(default_factory=dict)  # by stem, except a word that is its own stem
    done: int = 0  # how many of the vocabulary's words have been stemmed


class Vocabulary:
    """It only grows, so the copies of an index share one. Its words may be in hidden documents, or in none."""

    def __init__(self, words: Iterable[str] = ()) -> None:
        self.words: list[str] = []
        self.numbers: dict[str, int] = {}
        self._bytes = 0
        self._lock = Lock()
        self._stems: dict[Language, _Stems] = {}
        self._sorted: list[str] = []  # the first of `words`, in the order that they have without accents
        for word in words:
            self.add(word)

    @property
    def size(self) -> int:
        return self._bytes

    def add(self, word: str) -> int:
        """The word's number, which is its place in `words`."""
        if (number := self.numbers.get(word)) is None:
            with self._lock:
                number = self.numbers.setdefault(word, len(self.words))
                if number == len(self.words):
                    self.words.append(word)
                    self._bytes += _BYTES_PER_WORD + word.__sizeof__()
        return number

    def forms(self, term: Term, language: Language, budget: Budget) -> list[str]:
        """The words that a stem or a prefix stands for."""
        if isinstance(term, Prefix):
            return self.starting_with(term.letters, budget)
        stems = self._stems.get(language) or self._stems.setdefault(language, _Stems())
        while stems.done < len(self.words):  # Queries share this work, and none reads the stems until it is all done.
            with self._lock:
                batch = self.words[stems.done : stems.done + BATCH]
                for word, both in zip(batch, language.stems(batch), strict=True):
                    for stem in set(both) if both != (word, word) else ():
                        self._bytes += ELEMENT_BYTES if stem in stems.words else _BYTES_PER_STEM + stem.__sizeof__()
                        stems.words[stem] = (*stems.words.get(stem, ()), word)
                stems.done += len(batch)
            budget.tick()
        own = [stem for stem in set(term) if stem in self.numbers and language.stems([stem]) == [(stem, stem)]]
        return list(dict.fromkeys([*own, *stems.words.get(term[0], ()), *stems.words.get(term[1], ())]))

    def starting_with(self, letters: str, budget: Budget) -> list[str]:
        """The words that start so, if accents are ignored."""
        ordered, letters = self._sorted, without_accents(letters)
        if len(self.words) > len(ordered) + _MAX_UNSORTED:
            ordered = self._sorted = paced_sort(self.words[:], budget, without_accents)
        start, end = (bisect_left(ordered, at, key=without_accents) for at in (letters, letters + _PAST_ANY_LETTER))
        newer = budget.paced(self.words[len(ordered) :])
        return ordered[start:end] + [word for word in newer if without_accents(word).startswith(letters)]
