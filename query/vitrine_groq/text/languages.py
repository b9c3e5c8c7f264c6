"""Snowball stemmers and stop words."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from threading import Lock

from vitrine_groq.text.stop_words import STOP_WORDS
from vitrine_groq.text.words import fold


@dataclass(frozen=True)
class Language:
    stems: Callable[[list[str]], list[str]]
    stop_words: frozenset[str]


@cache
def language_named(name: str) -> Language:
    import Stemmer

    stemmer, lock = Stemmer.Stemmer(name, 0), Lock()  # A stemmer must not be called from two threads at once.

    def stems(words: list[str]) -> list[str]:
        with lock:
            stemmed: list[str] = stemmer.stemWords(words)
        return stemmed

    return Language(stems, frozenset(fold(STOP_WORDS.get(name, "")).split()))
