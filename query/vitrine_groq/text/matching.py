"""The `match` operator: every word of the pattern must be among the words of the text."""

from collections import Counter
from collections.abc import Callable, Iterable
from functools import lru_cache
from math import fsum

from vitrine_groq.budget import Budget
from vitrine_groq.text.words import fold, wildcard_words, words

# How soon repeats of a word stop adding to a score: BM25's k1, at its customary value.
SATURATION = 1.2

_CACHED_PATTERN_LENGTH = 200


class Pattern:
    """The right side of `match`, analysed. Plain words cost one pass over a text, and each wildcard word one more."""

    def __init__(self, terms: Iterable[str]) -> None:
        distinct = dict.fromkeys(terms)
        self.words = frozenset(term for term in distinct if "*" not in term)
        self.wildcards = {term: _wildcard(term) for term in distinct if "*" in term}
        self._is_empty = not distinct
        self._longest_piece = max((piece for term in distinct for piece in term.split("*")), key=len, default="")

    def matches(self, value: object, budget: Budget) -> bool:
        text = value if type(value) is str else _text_of(value)
        # Most texts fail a substring search, which costs far less than cutting them into words.
        if self._longest_piece not in fold(text) or self._is_empty:
            return False
        budget.tick()
        found = set(words(text))
        if not self.words <= found:
            return False
        for fits in self.wildcards.values():
            budget.tick()
            if not any(map(fits, found)):
                return False
        return True

    def score(self, value: object, budget: Budget) -> float:
        """What a plain `match` adds inside score(): 1 for each word found, and less for each repeat."""
        budget.tick()
        found = words(_text_of(value))
        repeats = list(Counter(filter(self.words.__contains__, found)).values())
        for fits in self.wildcards.values():
            budget.tick()
            repeats.append(sum(map(fits, found)))
        return fsum(count * (SATURATION + 1) / (count + SATURATION) for count in repeats)


def pattern_of(value: object) -> Pattern:
    """A string or an array of strings as a pattern. Any other value matches nothing."""
    if isinstance(value, list) and all(isinstance(item, str) for item in value):
        value = " ".join(value)
    if not isinstance(value, str):
        value = ""
    return _short_pattern(value) if len(value) <= _CACHED_PATTERN_LENGTH else Pattern(wildcard_words(value))


def _text_of(value: object) -> str:
    """What `match` reads of its left side: a string, or the strings of an array."""
    if isinstance(value, list):
        return "\n".join([item for item in value if isinstance(item, str)])
    return value if isinstance(value, str) else ""


@lru_cache(maxsize=512)
def _short_pattern(text: str) -> Pattern:
    return Pattern(wildcard_words(text))


def _wildcard(term: str) -> Callable[[str], bool]:
    first, *between, last = term.split("*")
    pieces = [piece for piece in between if piece]
    if not pieces and not last:
        return lambda word: word.startswith(first)
    shortest = len(first) + sum(map(len, pieces)) + len(last)

    def fits(word: str) -> bool:
        if len(word) < shortest or not word.startswith(first) or not word.endswith(last):
            return False
        # The earliest place for each piece leaves the most room for the rest, so nothing is ever tried twice.
        position, end = len(first), len(word) - len(last)
        for piece in pieces:
            position = word.find(piece, position, end)
            if position < 0:
                return False
            position += len(piece)
        return True

    return fits
