"""Cuts many texts into words at once, with NumPy, so that no Python object is made for each occurrence of a word.

The texts are cut into tokens at the ASCII characters that always end a word. `keys_of_text` decides what words a token
holds, the first time that it is met. After that, a token that is one short word is found in a hash table by its bytes.
"""

from collections.abc import Generator
from sys import getsizeof

import numpy as np
from numpy.typing import NDArray

from vitrine_groq.indexes.vocabulary import Vocabulary
from vitrine_groq.indexes.word_keys import keys_of_text

Numbers = NDArray[np.int64]

# <, = and > do not end a token, because a combining slash after one makes a single character of the two.
_TOKENS_ONLY = bytes(
    byte if byte > 127 or chr(byte).isalnum() or byte in b"_.'<=>" else ord(" ") for byte in bytes(range(256)).lower()
)
_SHORT = 15  # bytes. They are read as two 64-bit numbers, in which a longer token would fill the last byte.
_FIRST_BYTES = np.array([2 ** (8 * count) - 1 for count in range(9)], np.uint64).view(np.int64)
_MIXERS = np.uint64(0x9E3779B97F4A7C15), np.uint64(0xC2B2AE3D27D4EB4F)  # odd, with evenly spread bits
_MIN_SLOT_BITS, _MAX_SLOT_BITS = 6, 17
_MAX_REMEMBERED, _MAX_REMEMBERED_BYTES, _BYTES_PER_REMEMBERED = 2**16, 48, 170
_BYTES_PER_STEP = 1024  # of tokens that are not in the table

# glibc gives a batch's arrays back to the system, and the next batch faults them in again, which takes a third of a
# build. Freeing one large block raises its thresholds for that (mallopt(3), "dynamic mmap threshold").
np.empty(8 * 2**20, np.uint8)


class BulkSplitter:
    def __init__(self, vocabulary: Vocabulary) -> None:
        self._vocabulary = vocabulary
        self._remembered: dict[bytes, tuple[int, ...]] = {}  # for the tokens that the table cannot hold
        self._table = _TokenTable(0)

    @property
    def size(self) -> int:
        remembered = getsizeof(self._remembered) + _BYTES_PER_REMEMBERED * len(self._remembered)
        return self._table.size + remembered

    def split(self, chunks: list[str]) -> Generator[None, None, tuple[Numbers, Numbers]]:
        """Returns the key of each word, and the place in `chunks` of the text that it is from, in no set order."""
        encoded = [chunk.encode(errors="surrogatepass") for chunk in chunks]
        data = b" ".join([b"", *encoded, b" " * _SHORT]).translate(_TOKENS_ONLY)
        in_token = np.frombuffer(data, np.uint8) != ord(" ")
        edges = np.flatnonzero(in_token[1:] != in_token[:-1]) + 1
        starts, ends = edges[::2].copy(), edges[1::2]
        tokens_so_far = starts.searchsorted(np.cumsum([0, *[len(each) + 1 for each in encoded]]))
        places = np.arange(len(chunks)).repeat(tokens_so_far[1:] - tokens_so_far[:-1])

        eight_bytes_at = np.ndarray(len(data) - 7, "<i8", data, strides=(1,))
        lengths = ends - starts
        heads = eight_bytes_at[starts] & _FIRST_BYTES.take(lengths, mode="clip")
        tails = eight_bytes_at[starts + 8] & _FIRST_BYTES.take(lengths - 8, mode="clip")
        if self._table.is_too_small_for(len(self._remembered)):
            self._table = _TokenTable(len(self._remembered))
        keys, missed = self._table.find(heads, tails)
        if not len(missed):
            return keys, places

        found, counts = yield from self._keys_of(data, starts[missed].tolist(), ends[missed].tolist())
        fits = (counts == 1) & (lengths[missed] <= _SHORT)
        self._table.put(heads[missed[fits]], tails[missed[fits]], found[counts.cumsum()[fits] - 1])
        was_known = np.ones(len(keys), np.bool_)
        was_known[missed] = False
        return np.append(keys[was_known], found), np.append(places[was_known], places[missed].repeat(counts))

    def _keys_of(
        self, data: bytes, starts: list[int], ends: list[int]
    ) -> Generator[None, None, tuple[Numbers, Numbers]]:
        """Returns the keys of these tokens end to end, and how many each has."""
        found: list[int] = []
        counts: list[int] = []
        remembered, work = self._remembered, 0
        if len(remembered) > _MAX_REMEMBERED:
            remembered.clear()
        for start, end in zip(starts, ends, strict=True):
            if (keys := remembered.get(token := data[start:end])) is None:
                keys = tuple((yield from keys_of_text(token.decode(errors="surrogatepass"), self._vocabulary)))
                if len(token) <= _MAX_REMEMBERED_BYTES:
                    remembered[token] = keys
                work += len(token)
            found += keys
            counts.append(len(keys))
            if (work := work + 1) > _BYTES_PER_STEP:
                work = 0
                yield
        return np.array(found, np.int64), np.array(counts, np.int64)


class _TokenTable:
    """The keys of short tokens, each given as two numbers: its head and its tail. It may forget any of them.

    A token has two slots. The first goes to whichever token came first, which is likely a common one. The second goes
    to the latest. An empty slot equals no token, since none starts with a zero byte.
    """

    def __init__(self, tokens: int) -> None:
        self._bits = min(max((4 * tokens).bit_length(), _MIN_SLOT_BITS), _MAX_SLOT_BITS)
        self._slots = np.zeros((2, 2**self._bits, 4), np.int64)  # head, tail, key; four wide is quicker to copy

    @property
    def size(self) -> int:
        return self._slots.nbytes

    def is_too_small_for(self, tokens: int) -> bool:
        return 2 * tokens > 2**self._bits and self._bits < _MAX_SLOT_BITS

    def find(self, heads: Numbers, tails: Numbers) -> tuple[Numbers, Numbers]:
        """A key for each token, and the places of the tokens that it lacks, whose keys mean nothing."""
        keys, missed = self._look(0, heads, tails)
        keys[missed], missed_again = self._look(1, heads[missed], tails[missed])
        return keys, missed[missed_again]

    def put(self, heads: Numbers, tails: Numbers, keys: Numbers) -> None:
        entries = np.stack([heads, tails, keys, keys], axis=1)
        is_free = self._slots[0, self._hash(0, heads, tails), 0] == 0
        for way, chosen in enumerate([entries[is_free], entries[~is_free]]):
            slots, firsts = np.unique(self._hash(way, chosen[:, 0], chosen[:, 1]), return_index=True)
            self._slots[way, slots] = chosen[firsts]

    def _look(self, way: int, heads: Numbers, tails: Numbers) -> tuple[Numbers, Numbers]:
        held = self._slots[way].take(self._hash(way, heads, tails), axis=0)
        return held[:, 2].copy(), np.flatnonzero((held[:, 0] != heads) | (held[:, 1] != tails))

    def _hash(self, way: int, heads: Numbers, tails: Numbers) -> Numbers:
        mixed = heads.view(np.uint64) * _MIXERS[way] + tails.view(np.uint64) * _MIXERS[1 - way]
        slots: Numbers = (mixed >> np.uint64(64 - self._bits)).view(np.int64)
        return slots
