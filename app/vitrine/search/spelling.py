"""Mends the spelling of a search from a View's own words."""

import re
from itertools import groupby

from vitrine.content.view import View
from vitrine_groq.text.languages import language_named
from vitrine_groq.text.search_words import search_words, without_accents

MAX_CHECKED_WORDS = 32
LONG_WORD_LETTERS = 7

# A quoted phrase, an exclusion and a prefix are taken as written. The group holds anything else.
_CLAUSE = re.compile(r"""(?<!\S)-?["“][^"“”]*["”]|(?<!\S)-\S+|\S*\*\S*|(\S+)""")


async def respelt(view: View, query: str) -> tuple[str, dict[str, str]]:
    """The search to run, and the word that it has in place of each misspelt one."""
    typed = list(dict.fromkeys(search_words(" ".join(_CLAUSE.findall(query)))))
    stop_words = language_named(view.language).stop_words
    typed = [word for word in typed if word not in stop_words][:MAX_CHECKED_WORDS]
    corrections = {word: meant for word, meant in (await view.corrections(typed)).items() if meant not in stop_words}
    if len(corrections) < len(typed):
        corrections = {word: meant for word, meant in corrections.items() if _is_surely_a_slip(word, meant)}

    def mended(clause: re.Match[str]) -> str:
        words = search_words(clause[1] or "")
        if corrections.keys().isdisjoint(words):
            return clause[0]
        return " ".join(corrections.get(word, word) for word in words)

    return _CLAUSE.sub(mended, query), corrections


def _is_surely_a_slip(typed: str, meant: str) -> bool:
    """For a search that has other words to go by. A word that the View lacks is then often right as it is.

    Most short words are one letter from another, as "came" is from "case". Few differ only by a swap or a doubling.
    """
    typed, meant = without_accents(typed), without_accents(meant)
    if typed[0] != meant[0]:
        return False
    undoubled = ["".join(letter for letter, _ in groupby(word)) for word in (typed, meant)]
    return len(typed) >= LONG_WORD_LETTERS or sorted(typed) == sorted(meant) or undoubled[0] == undoubled[1]
