"""The `match` operator: every word of the pattern must be among the words of the text."""

from collections.abc import Callable, Iterable
from functools import lru_cache

from query.errors import LimitError
from query.text.words import fold, wildcard_words, words

# Each word with a wildcard is one pass over the text, so this bound is what keeps `match` linear.
MAX_WILDCARD_WORDS = 256

# How soon repeats of a word stop adding to a score: BM25's k1, at its customary value.
SATURATION = 1.2

_CACHED_PATTERN_LENGTH = 200


class Pattern:
    """The right side of `match`, analysed."""

    def __init__(self, terms: Iterable[str]) -> None:
        distinct = dict.fromkeys(terms)
        self.words = frozenset(term for term in distinct if "*" not in term)
        self.wildcards = {term: _wildcard(term) for term in distinct if "*" in term}
        if len(self.wildcards) > MAX_WILDCARD_WORDS:
            raise LimitError(f"A match pattern may have at most {MAX_WILDCARD_WORDS} words with a wildcard")
        self.is_empty = not distinct
        self._longest_piece = max((piece for term in distinct for piece in term.split("*")), key=len, default="")

    def matches(self, value: object) -> bool:
        found = self._words_worth_testing(value)
        if not found or not self.words.issubset(found):
            return False
        return all(any(map(fits, found)) for fits in self.wildcards.values())

    def score(self, value: object) -> float:
        """What a plain `match` adds inside score(): about 1 for each word found, and less for each repeat."""
        found = words(text_of(value))
        counts = dict.fromkeys(sorted(self.words), 0)
        for word in filter(self.words.__contains__, found):
            counts[word] += 1
        repeats = [*counts.values(), *(sum(map(fits, found)) for fits in self.wildcards.values())]
        return sum(count * (SATURATION + 1) / (count + SATURATION) for count in repeats)

    def _words_worth_testing(self, value: object) -> list[str]:
        # Most texts fail a substring search, which costs far less than cutting them into words.
        text = value if type(value) is str else text_of(value)
        return words(text) if self._longest_piece in fold(text) and not self.is_empty else []


def matches(value: object, pattern: object) -> bool:
    """`value match pattern`."""
    return pattern_of(pattern).matches(value)


def pattern_of(value: object) -> Pattern:
    """A string or an array of strings as a pattern. Any other value matches nothing."""
    if isinstance(value, list) and all(isinstance(item, str) for item in value):
        value = " ".join(value)
    if not isinstance(value, str):
        value = ""
    return _short_pattern(value) if len(value) <= _CACHED_PATTERN_LENGTH else Pattern(wildcard_words(value))


def text_of(value: object) -> str:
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
