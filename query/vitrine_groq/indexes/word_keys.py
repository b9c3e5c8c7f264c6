"""The numbers under which a word index files the words of a text.

Plain `match` and ranking cut most text into the same words, and those are filed once. Where the two differ, as at a
soft hyphen or in Chinese, a word's key says which of them it is for.
"""

from vitrine_groq.indexes.vocabulary import Vocabulary
from vitrine_groq.text.search_words import search_words
from vitrine_groq.text.words import words

BOTH, MATCH, RANKING = range(3)
USES = 3
"""A key is USES times the word's number in the vocabulary, plus its use."""


def keys_of_text(chunk: str, vocabulary: Vocabulary) -> list[int]:
    """A key for each time that ranking finds a word, and one for each other word that `match` finds."""
    matched, number = words(chunk), vocabulary.add
    if chunk.isascii() or (ranked := search_words(chunk)) == matched:
        return [USES * number(word) for word in matched]
    distinct = set(matched)
    keys = [USES * number(word) + (BOTH if word in distinct else RANKING) for word in ranked]
    return keys + [USES * number(word) + MATCH for word in distinct.difference(ranked)]


def keys_of_words(wanted: list[str], use: int, vocabulary: Vocabulary) -> list[int]:
    """Where to look for these words, for MATCH or for RANKING."""
    shared = [USES * number for number in map(vocabulary.numbers.get, wanted) if number is not None]
    return shared + [key + use for key in shared]
