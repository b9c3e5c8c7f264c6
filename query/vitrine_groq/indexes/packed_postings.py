"""A word index's postings in three flat arrays, at three to six bytes for each distinct word of each document."""

from array import array
from collections.abc import Generator, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from vitrine_groq.indexes.bulk_words import BulkSplitter
from vitrine_groq.indexes.interface import Steps
from vitrine_groq.indexes.vocabulary import Vocabulary
from vitrine_groq.indexes.word_keys import MATCH, USES

BATCH_CHARACTERS = 2**17  # which take about a millisecond
_FEW_KEYS, _FEW_ROWS = 16, 64

Integers = NDArray[np.integer[Any]]
Counts = tuple[NDArray[np.intp], NDArray[np.float32]]
"""The distinct rows that have a term, ascending, and how often each has it."""


@dataclass(frozen=True, slots=True)
class PackedPostings:
    """Never changes. Key k has the `rows` from `offsets[k]` to `offsets[k + 1]`. A long document's row may recur."""

    offsets: Integers
    rows: Integers
    repeats: Integers

    @property
    def size(self) -> int:
        return self.offsets.nbytes + self.rows.nbytes + self.repeats.nbytes

    def of(self, keys: list[int], is_current: bytearray | None) -> Iterator[tuple[Integers, Integers]]:
        """The rows of these keys and their repeats, in parts. `is_current` has a zero for each row to leave out."""
        for places in self._places(keys):
            rows, repeats = self.rows[places], self.repeats[places]
            if is_current is not None:
                kept = np.frombuffer(is_current, np.bool_).take(rows)
                rows, repeats = rows[kept], repeats[kept]
            yield rows, repeats

    def _places(self, keys: list[int]) -> Iterator[slice | Integers]:
        """Where the rows are: a slice for each key, except that many keys with few rows are gathered together."""
        keys = [key for key in keys if key + 1 < len(self.offsets)]  # The others are newer than the arrays.
        if len(keys) > _FEW_KEYS:
            wanted = np.array(keys)
            ends = self.offsets.take(wanted + 1).astype(np.intp)
            sizes = ends - self.offsets.take(wanted)
            is_small = sizes < _FEW_ROWS
            yield _ranges(ends[is_small], sizes[is_small])
            keys = wanted[~is_small].tolist()
        for key in keys:
            if (start := self.offsets.item(key)) < (end := self.offsets.item(key + 1)):
                yield slice(start, end)


def merged(packed: list[tuple[Integers, Integers]], edited: list["array[int]"]) -> Counts:
    """Adds up the postings of a term's words. In `edited`, a row stands once for each repeat."""
    parts = [part for part in packed if len(part[0])]
    parts += [(np.array(rows), np.ones(len(rows), np.uint8)) for rows in edited if rows]
    if not parts:
        return np.zeros(0, np.intp), np.zeros(0, np.float32)
    rows, repeats = parts[0] if len(parts) == 1 else map(np.concatenate, zip(*parts, strict=True))
    if not np.count_nonzero(rows[1:] <= rows[:-1]):
        return rows.astype(np.intp), repeats.astype(np.float32)
    order = rows.argsort(kind="stable")
    rows = rows.take(order)
    lasts = np.append(rows[1:] != rows[:-1], True).nonzero()[0]
    totals = repeats.take(order).cumsum(dtype=np.int64).take(lasts)
    totals[1:] -= totals[:-1]
    return rows.take(lasts).astype(np.intp), totals.astype(np.float32)


class _Batch(NamedTuple):
    """The postings of some texts. The first `sizes[0]` rows are those of `keys[0]`, and so on."""

    keys: Integers
    sizes: Integers
    rows: Integers
    repeats: Integers


class Packer:
    """Takes texts by ascending row, splits them in batches, and at the end merges the batches."""

    def __init__(self, vocabulary: Vocabulary, lengths: "array[int]") -> None:
        """It adds each text's number of words to `lengths`."""
        self._vocabulary, self._lengths = vocabulary, lengths
        self._splitter = BulkSplitter(vocabulary)
        self._rows: list[int] = []
        self._chunks: list[str] = []
        self._characters = self._batch_bytes = 0
        self._batches: list[_Batch] = []

    @property
    def size(self) -> int:
        return self._splitter.size + self._characters + self._batch_bytes

    def add(self, row: int, chunk: str) -> bool:
        """True when it is time to `flush`."""
        self._rows.append(row)
        self._chunks.append(chunk)
        self._characters += len(chunk) + 32  # since each text takes some work, however short
        return self._characters > BATCH_CHARACTERS

    def flush(self) -> Steps:
        keys, places = yield from self._splitter.split(self._chunks)
        rows, self._rows, self._chunks, self._characters = self._rows, [], [], 0
        if not len(keys):
            return
        # One number holds both the key and the text, so that a plain sort groups them.
        bits = len(rows).bit_length()
        pairs = _narrowed(keys << bits | places, np.uint32)
        pairs.sort()
        starts, repeats = _runs(pairs)
        pairs = pairs.take(starts)
        keys, places = pairs >> bits, pairs & (2**bits - 1)
        starts, sizes = _runs(keys)
        keys = keys.take(starts)
        ranked = repeats * (keys % USES != MATCH).repeat(sizes)
        for row, length in zip(rows, np.bincount(places, ranked, len(rows)).astype(int).tolist(), strict=True):
            self._lengths[row] += length
        batch = _Batch(_narrowed(keys), _narrowed(sizes), _narrowed(np.array(rows)).take(places), _narrowed(repeats))
        self._batches.append(batch)
        self._batch_bytes += sum(part.nbytes for part in batch)

    def finish(self) -> Generator[None, None, PackedPostings]:
        yield from self.flush()
        batches, self._batches = self._batches[::-1], []
        offsets = np.zeros(USES * len(self._vocabulary.words) + 1, np.int64)
        for batch in batches:
            offsets[1:][batch.keys] += batch.sizes
            yield
        offsets.cumsum(out=offsets)
        rows = np.empty(offsets[-1], _widest([batch.rows for batch in batches]))
        repeats = np.empty(offsets[-1], _widest([batch.repeats for batch in batches]))
        free = offsets.copy()  # for each key, where its next row goes
        while batches:
            batch = batches.pop()
            keys, sizes = batch.keys.astype(np.intp), batch.sizes.astype(np.intp)
            free[keys] = ends = free.take(keys) + sizes
            places = _ranges(ends, sizes)
            rows[places], repeats[places] = batch.rows, batch.repeats
            yield
        return PackedPostings(_narrowed(offsets), rows, repeats)


def _ranges(ends: NDArray[np.intp], sizes: NDArray[np.intp]) -> NDArray[np.intp]:
    """The numbers of the ranges with these ends and sizes, one range after another."""
    numbers: NDArray[np.intp] = (ends - sizes.cumsum()).repeat(sizes)
    numbers += np.arange(len(numbers))
    return numbers


def _runs(ordered: Integers) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """Where each run of equal values starts, and its length."""
    is_edge = np.ones(len(ordered) + 1, np.bool_)
    np.not_equal(ordered[1:], ordered[:-1], out=is_edge[1:-1])
    edges = is_edge.nonzero()[0]
    return edges[:-1], edges[1:] - edges[:-1]


def _narrowed(numbers: Integers, at_least: type = np.uint8) -> Integers:
    """The same numbers, none of them negative, in the smallest type that holds them."""
    most = int(numbers.max())
    return numbers.astype(np.promote_types(np.min_scalar_type(most), at_least) if most < 2**32 else np.int64)


def _widest(arrays: Sequence[Integers]) -> np.dtype[Any]:
    return np.result_type(np.uint8, *{each.dtype for each in arrays})
