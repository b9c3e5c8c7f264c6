"""The time and memory that one piece of work may use."""

import math
from collections.abc import Callable, Iterable, Iterator
from itertools import chain, islice
from time import monotonic
from typing import TypeVar

from query.errors import LimitError

T = TypeVar("T")

MAX_BUILT_BYTES = 256 * 2**20
PAUSE_INTERVAL_SECONDS = 0.002
BATCH = 128


class Budget:
    """Long loops call `tick`, which enforces the deadline and lets other work run through `pause`.

    Other queries may run on the same dataset during any tick, and `pause` may raise. So nothing shared may be left
    half-built across one.
    """

    __slots__ = ("_deadline", "_next_check", "_pause", "built", "seconds")

    def __init__(self, seconds: float = math.inf, pause: Callable[[], None] | None = None) -> None:
        started = monotonic()
        self.seconds = seconds
        self.built = 0
        self._pause = pause
        self._deadline = started + seconds
        self._next_check = min(started + PAUSE_INTERVAL_SECONDS, self._deadline)

    def tick(self) -> None:
        if monotonic() < self._next_check:
            return
        if monotonic() >= self._deadline:
            raise LimitError(f"The query ran past its limit of {self.seconds:g} seconds. Narrow it with a filter.")
        if self._pause is not None:
            self._pause()
        self._next_check = min(monotonic() + PAUSE_INTERVAL_SECONDS, self._deadline)

    def paced(self, items: Iterable[T]) -> Iterator[T]:
        """The same items, with a tick for each batch. It reads ahead, so it suits cheap items that are already there."""
        return chain.from_iterable(self.batches(items))

    def batches(self, items: Iterable[T], size: int = BATCH) -> Iterator[list[T]]:
        iterator = iter(items)
        while batch := list(islice(iterator, size)):
            self.tick()
            yield batch

    def spend(self, size: int) -> None:
        """Counts `size` bytes that the query is about to build."""
        self.built += size
        if self.built > MAX_BUILT_BYTES:
            raise LimitError(
                f"The query builds more than {MAX_BUILT_BYTES // 2**20} MB of values. Slice it, or select fewer fields."
            )
        self.tick()
