"""Snowball stemmers and stop words."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from threading import Lock

from vitrine_groq.text.search_words import without_accents
from vitrine_groq.text.stop_words import STOP_WORDS
from vitrine_groq.text.words import fold

UNSTEMMED = ("chinese", "japanese", "korean", "thai", "vietnamese", "other")

Stem = tuple[str, str]
"""A word's stem as it was written, and as if it had been typed with no accents. Neither has accents itself.

Two words are forms of one another if they share either. The first joins "informação" to "informações", whose endings
the stemmer knows only with their accents. The second joins it to "informacao".
"""


@dataclass(frozen=True, eq=False)
class Language:
    stem_words: Callable[[list[str]], list[str]]
    """The stemmer's own results, which keep their accents."""
    stop_words: frozenset[str]

    def stems(self, words: list[str]) -> list[Stem]:
        written = self.stem_words(words)
        if all(map(str.isascii, words)) and all(map(str.isascii, written)):
            return list(zip(written, written, strict=True))
        typed = self.stem_words(list(map(without_accents, words)))
        return list(zip(map(without_accents, written), map(without_accents, typed), strict=True))


def language_names() -> list[str]:
    import Stemmer

    return [*Stemmer.algorithms(), *UNSTEMMED]


@cache
def language_named(name: str) -> Language:
    import Stemmer

    if name in UNSTEMMED:
        return Language(list, frozenset())
    stemmer, lock = Stemmer.Stemmer(name, 0), Lock()  # A stemmer must not be called from two threads at once.

    def stem_words(words: list[str]) -> list[str]:
        with lock:
            stemmed: list[str] = stemmer.stemWords(words)
        return stemmed

    return Language(stem_words, frozenset(fold(STOP_WORDS.get(name, "")).split()))
