"""Mends the spelling of a search from a View's own words."""

import re

from vitrine.content.view import View
from vitrine_groq.text.search_words import search_words

MAX_CHECKED_WORDS = 32

# A quoted phrase, an exclusion and a prefix are taken as written. The group holds anything else.
_CLAUSE = re.compile(r"""(?<!\S)-?["“][^"“”]*["”]|(?<!\S)-\S+|\S*\*\S*|(\S+)""")


async def respelt(view: View, query: str) -> tuple[str, dict[str, str]]:
    """The search to run, and the word that it has in place of each misspelt one."""
    typed = list(dict.fromkeys(search_words(" ".join(_CLAUSE.findall(query)))))
    corrections = await view.corrections(typed[:MAX_CHECKED_WORDS])

    def mended(clause: re.Match[str]) -> str:
        words = search_words(clause[1] or "")
        if corrections.keys().isdisjoint(words):
            return clause[0]
        return " ".join(corrections.get(word, word) for word in words)

    return _CLAUSE.sub(mended, query), corrections
