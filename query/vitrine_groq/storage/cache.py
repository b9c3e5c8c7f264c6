"""A cache, bounded in bytes, of structures that follow a table's revisions."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol, TypeVar

from cachetools import LRUCache

from vitrine_groq.storage.revision import Change, Revision

ENTRY_BYTES = 2048


class Sized(Protocol):
    @property
    def size(self) -> int:
        """About how many bytes it holds."""


S = TypeVar("S", bound=Sized)

# Turns changes into pairs of arguments for the structure's `remove` and `add`; None skips that call. It may tick.
Replay = Callable[[list[Change]], Sequence[tuple[tuple[Any, ...] | None, tuple[Any, ...] | None]]]


@dataclass(slots=True)
class Progress:
    """How far a structure has been filled."""

    ids: Sequence[str] | None = None
    """Those of the documents to go through, once they are known."""
    position: int = 0
    workers: int = 0
    pending: list[tuple[Any, ...]] = field(default_factory=list)
    """Arguments for `add`, of documents before `position`."""


@dataclass(slots=True)
class Entry:
    value: Any
    revision: Revision
    progress: Progress | None = None  # None once it is whole.
    size: int = 0

    @property
    def is_being_built(self) -> bool:
        """A structure that works some of itself out only as it is read says so with `workers`."""
        return bool(getattr(self.progress or self.value, "workers", 0))


class Cache:
    def __init__(self, capacity: int) -> None:
        self.capacity = capacity
        # An oversized entry counts as a third, since refusing it would mean building it again for every query.
        self._entries: LRUCache[Hashable, Entry] = LRUCache(capacity, lambda entry: min(entry.size, capacity // 3))

    def get(
        self,
        key: Hashable,
        revision: Revision,
        create: Callable[[], S],
        replay: Replay | None = None,
        fill: Callable[[S, Progress], None] | None = None,
        give_way: Callable[[], bool] = lambda: False,
    ) -> S:
        """The structure as of `revision`. Without `replay`, any change means starting again.

        With `fill`, `create` makes it empty. Callers then share the work, and go on from where an earlier one stopped.
        """
        entry = self._entries.get(key)
        if entry is not None and entry.revision is not revision:
            # Under steady writes each call has a later revision than the build, and would start one more.
            while replay and entry.is_being_built and give_way():
                pass
            entry = self._entries.get(key)
        if entry is not None and entry.revision is not revision:
            entry = _catch_up(entry, revision, replay) if replay and entry.progress is None else None
            if entry is not None:
                self._store(key, entry)
        if entry is None:
            entry = Entry(create(), revision, Progress() if fill else None)
            self._store(key, entry)
        if fill and (progress := entry.progress):
            progress.workers += 1
            try:
                fill(entry.value, progress)
                entry.progress = None
            finally:
                progress.workers -= 1
                self._store(key, entry)
        value: S = entry.value
        return value

    def reweigh(self, key: Hashable) -> None:
        """Notes that a structure has grown."""
        entry = self._entries.get(key)
        if entry is not None and entry.value.size > entry.size:
            self._store(key, entry)

    def drop_before(self, number: int) -> None:
        for key, entry in list(self._entries.items()):
            if entry.revision.number < number:
                del self._entries[key]

    def copy(self) -> "Cache":
        cache = Cache(self.capacity)
        cache._entries.update(self._entries)
        return cache

    def _store(self, key: Hashable, entry: Entry) -> None:
        entry.size = entry.value.size + ENTRY_BYTES
        self._entries[key] = entry


def _catch_up(entry: Entry, target: Revision, replay: Replay) -> Entry | None:
    shared = entry
    while entry.revision.number < target.number:
        revision = entry.revision
        calls = replay(revision.changes)
        if entry.revision is not revision:
            continue  # Another query took this step during a tick.
        if revision.readers and entry is shared:  # They may hold the structure, so it must stay as it is.
            if not hasattr(entry.value, "copy"):
                return None
            entry = Entry(entry.value.copy(), revision)
        for removed, added in calls:
            if removed is not None:
                entry.value.remove(*removed)
            if added is not None:
                entry.value.add(*added)
        assert revision.next is not None
        entry.revision = revision.next
    return entry if entry.revision is target else None
