"""What a word is. `match`, the word index and ranking all cut text here, so they cannot disagree.

The rules are a short form of Unicode's word boundaries: letters, digits and underscores make words, one dot or
apostrophe between them stays inside (`node.js`, `3.14`, `don't`), and an ideograph or an emoji is a word by itself.
"""

import re
import unicodedata
from collections.abc import Callable
from functools import cache

_ASCII_WORDS = re.compile(r"[a-z0-9_]++(?:[.'][a-z0-9_]++)*+").findall
_ASCII_WILDCARD_WORDS = re.compile(r"[a-z0-9_*]++(?:[.'][a-z0-9_*]++)*+").findall


def fold(text: str) -> str:
    """The text without the differences that a search ignores: case, composition and the style of apostrophe."""
    if text.isascii():
        return text.lower()
    return unicodedata.normalize("NFC", text.casefold()).replace("’", "'")


def words(text: str) -> list[str]:
    """The folded words of a text, in order."""
    if text.isascii():
        return _ASCII_WORDS(text.lower())
    return _unicode_words("")(fold(text))


def wildcard_words(text: str) -> list[str]:
    """The folded words of a pattern, in which `*` counts as a letter."""
    if text.isascii():
        return _ASCII_WILDCARD_WORDS(text.lower())
    return _unicode_words("*")(fold(text))


@cache
def _unicode_words(more_letters: str) -> Callable[[str], list[str]]:
    # `re` has no scripts, and its \w leaves out combining marks, which would cut Hindi or Tamil words apart.
    import regex

    alone = r"\p{Han}\p{Hiragana}\p{Emoji_Presentation}"
    letters = rf"[[\p{{L}}\p{{N}}\p{{M}}_{more_letters}]--[{alone}\p{{Variation_Selector}}]]++"
    return regex.compile(rf"{letters}(?:[.']{letters})*+|[{alone}]", regex.VERSION1).findall
