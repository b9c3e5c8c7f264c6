"""The time and memory that one piece of work may use."""

import math
from collections.abc import Callable, Iterable, Iterator
from itertools import chain, islice
from time import monotonic
from typing import TypeVar

from vitrine_groq.errors import LimitError, TimeLimitError

T = TypeVar("T")

MAX_BUILT_BYTES = 256 * 2**20
PAUSE_INTERVAL_SECONDS = 0.002
BATCH = 128

# About what CPython takes for each.
ARRAY_BYTES, ELEMENT_BYTES = 56, 8
OBJECT_BYTES, ENTRY_BYTES = 120, 32


class Budget:
    """Long loops call `tick`, which enforces the deadline and lets other work run through `pause`.

    Other queries may run on the same dataset during any tick, and `pause` may raise. So nothing shared may be left
    half-built across one.
    """

    __slots__ = ("_deadline", "_next_check", "_pause", "built", "limit", "memory", "seconds", "spent")

    def __init__(
        self, seconds: float = math.inf, pause: Callable[[], None] | None = None, *, memory: float = MAX_BUILT_BYTES
    ) -> None:
        started = monotonic()
        self.seconds = seconds
        self.limit = self.memory = memory  # The latter less what is kept.
        self.built = 0  # Set it back to an earlier value when everything built since then is garbage.
        self.spent = 0  # All that was ever built.
        self._pause = pause
        self._deadline = started + seconds
        self._next_check = min(started + PAUSE_INTERVAL_SECONDS, self._deadline)

    def tick(self) -> None:
        if monotonic() < self._next_check:
            return
        if monotonic() >= self._deadline:
            raise TimeLimitError(f"The query ran past its limit of {self.seconds:g} seconds. Narrow it with a filter.")
        if self._pause is not None:
            self._pause()
        self._next_check = min(monotonic() + PAUSE_INTERVAL_SECONDS, self._deadline)

    def give_way(self) -> bool:
        """Lets other work run now. False where nothing else can."""
        if self._pause is None:
            return False
        self._next_check = 0
        self.tick()
        return True

    def paced(self, items: Iterable[T], size: int = BATCH) -> Iterator[T]:
        """The same items, with a tick for each batch. It reads a batch ahead."""
        if isinstance(items, (list, set)) and len(items) <= size:
            self.tick()
            return iter(items)
        return chain.from_iterable(self.batches(items, size))

    def batches(self, items: Iterable[T], size: int = BATCH) -> Iterator[list[T]]:
        iterator = iter(items)
        while batch := list(islice(iterator, size)):
            self.tick()
            yield batch

    def spend(self, size: int) -> None:
        """Counts `size` bytes that the query is about to build."""
        self.built += size
        self.spent += size
        if self.built > self.memory:
            raise LimitError(
                f"The query builds more than {self.limit / 2**20:.0f} MB of values. Slice it, or select fewer fields."
            )
        self.tick()

    def keep_since(self, mark: int) -> None:
        """What was built since `built` was `mark` stays to the end of the query, whoever sets `built` back."""
        self.memory -= self.built - mark
        self.built = mark

    def apart(self, memory: float = MAX_BUILT_BYTES) -> "Budget":
        """The same clock with a separate count of memory, for work whose size the query must not be able to sense."""
        return _Apart(self, memory)


class _Apart(Budget):
    __slots__ = ("_clock",)

    def __init__(self, clock: Budget, memory: float) -> None:
        self._clock: Budget = clock._clock if isinstance(clock, _Apart) else clock
        self.seconds, self.limit, self.memory = clock.seconds, memory, memory
        self.built = self.spent = 0

    def tick(self) -> None:
        self._clock.tick()

    def give_way(self) -> bool:
        return self._clock.give_way()
