"""Filling or updating a cached structure, as work that any number of callers can share, abandon and resume."""

from collections.abc import Callable, Iterator, Sequence
from math import inf
from threading import RLock
from typing import Any, Protocol

from vitrine_groq.budget import Budget
from vitrine_groq.indexes.interface import Steps
from vitrine_groq.storage.demand import Request
from vitrine_groq.storage.history import Version

_NO_MORE = object()


class Sized(Protocol):
    @property
    def size(self) -> int:
        """How many bytes of memory it holds."""


class Builder:
    """How to make one structure from the documents of one revision. As it stands, `create` makes the whole of it.

    `fill` and `update` work in two phases. They first read and compute, which may pause or raise, but changes nothing.
    They then return the Steps that change the structure, or None to be asked again with a smaller `batch_size`.
    """

    needs_filling = False
    follows_writes = False
    """Whether `update` can bring the structure to another revision. Otherwise it is made again."""
    ignores_writes = False
    """Whether the structure is the same at every revision."""
    is_shared = False
    """Whether it is worth finishing for others after its caller has gone. Not so for one caller's own filter."""
    max_bytes = inf
    """Past this size the structure is given up, and callers get None."""
    retries_after_write = False
    """Whether a structure that was given up is tried again at another revision."""
    request: Request | None = None
    """Set if the caller could test each document instead, so that the build may be put off."""
    batch_size = 512

    def __init__(self, create: Callable[[], Sized]) -> None:
        self.create = create

    def ids(self, budget: Budget) -> Sequence[str]:
        """The documents to fill it from."""
        raise NotImplementedError

    def fill(self, structure: Any, ids: Sequence[str], budget: Budget) -> Steps | None:
        raise NotImplementedError

    def finish(self, structure: Any) -> Steps:
        """Runs after the last `fill`."""
        return iter(())

    def affected(self, written: dict[str, Any], budget: Budget) -> Sequence[Version] | None:
        """The documents to update it for, given its version of each one that was written. None to make it again."""
        return list(written.items())

    def update(self, structure: Any, versions: Sequence[Version], budget: Budget) -> Steps | None:
        raise NotImplementedError

    def copy(self, structure: Any) -> Sized | None:
        """A copy that can be updated while others read the original. None if it cannot be copied."""
        copied: Sized = structure.copy()
        return copied

    def is_busy(self, structure: Any) -> bool:
        """Whether a reader is computing part of the structure, which a copy made now would have to compute again."""
        return False


class Build:
    """The progress of one fill, or of one update if `writes` is given.

    Whoever needs the structure calls `advance` until `is_over`. Nobody waits for anyone else, so a caller that is
    paused or cancelled holds up nothing.
    """

    def __init__(self, structure: Sized, lock: RLock, writes: list[list[Version]] | None = None) -> None:
        self.is_over = False
        self.is_broken = False  # it cannot be updated, or a step raised and may have left it half changed
        self._structure, self._lock, self._writes = structure, lock, writes
        self._items: Sequence[Any] | None = None
        self._position = 0
        self._steps: Iterator[object] | None = None
        self._needs_finish = writes is None

    @property
    def is_fill(self) -> bool:
        return self._writes is None

    @property
    def percent(self) -> int:
        return min(99, 100 * self._position // len(self._items)) if self._items else 0

    def advance(self, builder: Builder, budget: Budget) -> None:
        """Does one batch, or the rest of the batch that is under way."""
        if self._items is None:
            found = builder.ids(budget) if self._writes is None else builder.affected(self._written(budget), budget)
            if found is None:
                self.is_over = self.is_broken = True
                return
            items = tuple(found)  # The ids may be an index's own list, which a later write changes.
            with self._lock:
                self._items = items if self._items is None else self._items
        with self._lock:
            start, is_idle = self._position, self._steps is None
        if is_idle and (batch := self._items[start : start + builder.batch_size]):
            prepare: Callable[..., Steps | None] = builder.fill if self._writes is None else builder.update
            steps = prepare(self._structure, batch, budget)
            with self._lock:
                if steps is not None and self._position == start:  # or another caller did this batch meanwhile
                    self._position, self._steps = start + len(batch), steps
        while self._step(builder, len(self._items)):
            budget.tick()

    def _step(self, builder: Builder, total: int) -> bool:
        with self._lock:
            if self.is_over:
                return False
            try:
                if self._steps is not None and next(self._steps, _NO_MORE) is not _NO_MORE:
                    return True
            except BaseException:
                self.is_over = self.is_broken = True
                raise
            self._steps = None
            if self._position == total and self._needs_finish:
                self._steps, self._needs_finish = builder.finish(self._structure), False
                return True
            self.is_over = self._position == total
            return False

    def _written(self, budget: Budget) -> dict[str, Any]:
        written: dict[str, Any] = {}
        for versions in self._writes or ():
            for document_id, document in budget.paced(versions):
                written.setdefault(document_id, document)
        return written
