"""Cuts a long text into pieces, so that its words can be found with pauses in between."""

import re
from collections.abc import Iterator

from vitrine_groq.budget import Budget
from vitrine_groq.text.words import words

PIECE_LENGTH = 16_384

# No word goes on across the place just before one of these: a space, punctuation, a hiragana or an ideograph.
_BREAK = re.compile(r"[\s!-&(-),\-/:;?\u3041-\u3096\u4e00-\u9fff]")


def pieces(text: str) -> Iterator[str]:
    """Together they have the same words as the text."""
    start = 0
    while len(text) - start > PIECE_LENGTH and (found := _BREAK.search(text, start + PIECE_LENGTH)):
        yield text[start : found.start()]
        start = found.start()
    yield text[start:]


def word_batches(text: str, budget: Budget) -> Iterator[list[str]]:
    """The words of the text in order, with a tick before each batch."""
    for piece in pieces(text):
        budget.tick()
        yield words(piece)
