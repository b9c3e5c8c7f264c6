"""Snowball stemmers and stop words."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache

from vitrine_groq.text.words import fold


@dataclass(frozen=True)
class Language:
    stems: Callable[[list[str]], list[str]]
    stop_words: frozenset[str]


@cache
def language_named(name: str) -> Language:
    import Stemmer
    from bm25s import stopwords

    # A language with no list loses little: BM25 gives its commonest words almost no weight.
    listed = stopwords.STOPWORDS_EN_PLUS if name == "english" else getattr(stopwords, f"STOPWORDS_{name.upper()}", ())
    return Language(Stemmer.Stemmer(name, 0).stemWords, frozenset(map(fold, listed)))
