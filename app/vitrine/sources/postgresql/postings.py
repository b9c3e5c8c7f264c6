"""The rows of `index_postings`: for a word in a field, the documents of one block that have it, and how often.

A row is pairs of 16-bit numbers: a document's place in the block, and a count. A larger count takes several pairs.
A document that is written again gets a new number, so rows are only added to, until their whole block is dropped.
"""

from collections.abc import Iterable, Iterator
from hashlib import blake2b

import numpy as np
from numpy.typing import NDArray

from vitrine.sources.postgresql.catalog import BLOCK_SIZE
from vitrine_groq.indexes.bulk_words import BulkSplitter
from vitrine_groq.indexes.vocabulary import Vocabulary
from vitrine_groq.indexes.word_keys import BOTH, MATCH, USES
from vitrine_groq.text.words import MAX_WORD_LENGTH, chunks

ALL_WORDS = 0  # stands for a word, and counts all that ranking finds: the text's length

_PAIR = np.dtype("<u2")
_MAX_COUNT = 2**16 - 1
_CHARACTERS_AT_ONCE = 2**19

Integers = NDArray[np.int64]


def word_hash(word: str) -> int:
    return int.from_bytes(blake2b(word.encode(errors="surrogatepass"), digest_size=8).digest(), signed=True)


def stored_field(field: int, use: int) -> int:
    """Plain `match` and ranking cut some texts differently, so a field has words for each, and for both."""
    return USES * field + use


def unpacked(rows: Iterable[tuple[int, bytes]]) -> tuple[Integers, Integers]:
    """The numbers of the documents in these blocks' rows, with repeats, and the count for each."""
    blocks, parts = tuple(zip(*rows, strict=True)) or ((), ())
    pairs = np.frombuffer(b"".join(parts), _PAIR).reshape(-1, 2)
    starts = np.repeat(np.array(blocks, np.int64) * BLOCK_SIZE, np.array([len(part) // 4 for part in parts], np.int64))
    return starts + pairs[:, 0], pairs[:, 1].astype(np.int64)


class PostingsWriter:
    """Takes the texts of some documents of one block."""

    def __init__(self) -> None:
        self.vocabulary = Vocabulary([""])  # Its first word stands for ALL_WORDS.
        self._splitter = BulkSplitter(self.vocabulary)
        self._texts: list[str] = []
        self._owners: list[int] = []  # of each text: its field and its document's place
        self._characters = 0
        self._counted: list[tuple[Integers, Integers]] = []

    def add(self, field: int, place: int, text: str) -> None:
        for chunk in chunks(text) if len(text) > MAX_WORD_LENGTH else (text,):
            self._texts.append(chunk)
            self._owners.append(field * BLOCK_SIZE + place)
            self._characters += len(chunk)
            if self._characters > _CHARACTERS_AT_ONCE:
                self._count()

    def rows(self) -> Iterator[tuple[int, int, bytes]]:
        """Each word's number in `vocabulary`, a `stored_field`, and the postings."""
        self._count()
        entries, counts = (np.concatenate(column) for column in zip(*self._counted, strict=True))
        if not len(entries):
            return
        order = entries.argsort(kind="stable")
        shares = (counts[order] - 1) // _MAX_COUNT + 1
        entries, pairs = entries[order].repeat(shares), np.full((shares.sum(), 2), _MAX_COUNT, _PAIR)
        pairs[:, 0], pairs[shares.cumsum() - 1, 1] = entries % BLOCK_SIZE, (counts[order] - 1) % _MAX_COUNT + 1
        lists, packed = entries // BLOCK_SIZE, pairs.tobytes()
        starts = np.flatnonzero(np.diff(lists, prepend=-1))
        fields, word_keys = np.divmod(lists[starts], 2**28)
        edges = [*(4 * starts).tolist(), len(packed)]
        parts = map(packed.__getitem__, map(slice, edges, edges[1:]))
        yield from zip((word_keys // USES).tolist(), (USES * fields + word_keys % USES).tolist(), parts, strict=True)

    def _count(self) -> None:
        splitting = self._splitter.split(self._texts)
        try:
            while True:
                next(splitting)
        except StopIteration as finished:
            word_keys, texts = finished.value
        fields, places = np.divmod(np.array(self._owners, np.int64), BLOCK_SIZE)
        of_texts = fields * 2**28 * BLOCK_SIZE + places  # An entry is a field, a word's key and a place, as one number.
        self._counted.append(np.unique(of_texts[texts] + word_keys * BLOCK_SIZE, return_counts=True))
        self._counted.append(
            np.unique(of_texts[texts[word_keys % USES != MATCH]] + BOTH * BLOCK_SIZE, return_counts=True)
        )
        self._texts, self._owners, self._characters = [], [], 0
