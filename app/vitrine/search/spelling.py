"""Mends the spelling of a search from a View's own words."""

import re
from itertools import groupby
from typing import cast

from vitrine.content.view import View
from vitrine.runtime.scheduler import cooperatively, pause
from vitrine_groq import Budget, Document
from vitrine_groq.text.keywords import with_plain_quotes
from vitrine_groq.text.languages import language_named
from vitrine_groq.text.passages import leading_prose
from vitrine_groq.text.search_words import search_words, without_accents
from vitrine_groq.text.stop_words import STOP_WORDS

MAX_CHECKED_WORDS = 32
LONG_WORD_LETTERS = 7
MIN_STOP_WORDS = 3  # to tell a language by
CHARACTERS_READ = 1000  # of a document, to tell its language

# A quoted phrase, an exclusion and a prefix are taken as written. The group holds anything else.
_CLAUSE = re.compile(r'(?<!\S)-?"[^"]*"|(?<!\S)-\S+|\S*\*\S*|(\S+)')


async def respelt(view: View, query: str) -> tuple[str, dict[str, str]]:
    """The search to run, and the word that it has in place of each misspelt one."""
    query = with_plain_quotes(query)
    typed = list(dict.fromkeys(search_words(" ".join(_CLAUSE.findall(query)))))
    stop_words = language_named(view.language).stop_words
    typed = [word for word in typed if word not in stop_words][:MAX_CHECKED_WORDS]
    corrections = {word: meant for word, meant in (await view.corrections(typed)).items() if meant not in stop_words}
    if len(corrections) < len(typed):
        corrections = {word: meant for word, meant in corrections.items() if _is_surely_a_slip(word, meant)}
        corrections = await _in_same_language(view, query, corrections)

    def mended(clause: re.Match[str]) -> str:
        words = search_words(clause[1] or "")
        if corrections.keys().isdisjoint(words):
            return clause[0]
        return " ".join(corrections.get(word, word) for word in words)

    return _CLAUSE.sub(mended, query), corrections


async def _in_same_language(view: View, query: str, corrections: dict[str, str]) -> dict[str, str]:
    """In mixed content, the nearest word may be a translation: "adresse" is no correction of an English "address"."""
    of_search = await _languages_of_hits(view, query) if corrections else []
    if not of_search:
        return corrections
    languages = {word: await _languages_of_hits(view, meant) for word, meant in corrections.items()}
    return {word: meant for word, meant in corrections.items() if of_search[0] in (languages[word] or of_search)}


async def _languages_of_hits(view: View, words: str) -> list[str]:
    """Those of the ten best documents, in order, where their stop words tell."""
    groq = "* | score(@ match text::query($words)) [_score > 0] [0...10]"
    hits = cast(list[Document], await view.query(groq, {"words": words}))
    return await cooperatively(lambda: list(filter(None, map(_language_of, hits))))


def _language_of(document: Document) -> str | None:
    found = set(search_words(leading_prose(document, CHARACTERS_READ, Budget(pause=pause).tick)))
    count, name = max((len(found & language_named(name).stop_words), name) for name in STOP_WORDS)
    return name if count >= MIN_STOP_WORDS else None


def _is_surely_a_slip(typed: str, meant: str) -> bool:
    """For a search that has other words to go by. A word that the View lacks is then often right as it is.

    Most short words are one letter from another, as "came" is from "case". Few differ only by a swap or a doubling.
    """
    typed, meant = without_accents(typed), without_accents(meant)
    if typed[0] != meant[0]:
        return False
    undoubled = ["".join(letter for letter, _ in groupby(word)) for word in (typed, meant)]
    return len(typed) >= LONG_WORD_LETTERS or sorted(typed) == sorted(meant) or undoubled[0] == undoubled[1]
