"""A cache, bounded in bytes, of structures that are computed from the documents and kept up to date with writes."""

from collections.abc import Hashable
from dataclasses import dataclass, field
from functools import partial
from itertools import count
from operator import attrgetter
from sys import getsizeof
from threading import RLock
from typing import Any
from weakref import proxy

from vitrine_groq.budget import Budget
from vitrine_groq.errors import IndexNotReadyError, QueryError, TimeLimitError
from vitrine_groq.storage.builds import Build, Builder
from vitrine_groq.storage.demand import Decision, Demand
from vitrine_groq.storage.history import History
from vitrine_groq.storage.leases import ReadLease

ENTRY_BYTES = 4096  # an entry, its key and an empty structure
MAX_WAIT_TURNS = 100
MAX_QUEUED_BUILDS = 8  # so that cheap queries cannot leave much work behind them


@dataclass(frozen=True, slots=True)
class _Earlier:
    """The key of a structure at an earlier revision than the latest one cached. It lasts while that has readers."""

    key: Hashable
    revision: int


@dataclass(slots=True, eq=False)
class _Entry:
    key: Hashable
    structure: Any
    """None if it grew too large."""
    revision: int | None
    """The revision that it is right for once `build` is over. None for any."""
    follows_writes: bool
    build: Build | None = None
    builder: Builder | None = None
    """The builder for `build`, which reads the documents at `revision`."""
    callers: list[int] = field(default_factory=list)
    """The revision of each caller that is working on the build."""
    advancing: int = 0
    """How many are inside `build.advance`, each with a lease on `revision`."""
    requests: int = 0
    last_used: int = 0
    size: int = 0
    key_size: int = 0


class Cache:
    """It holds `capacity` bytes besides its largest entry, and drops the least recently used first.

    The largest is left out so that one huge index does not push out all the others, to be pushed out by them in turn.
    The lock is never held across a tick.
    """

    def __init__(self, history: History, readers: dict[int, int], lock: RLock) -> None:
        self.capacity = self.size = 0
        self.demand: Demand | None = None  # Without one, each structure is built as soon as it is asked for.
        self._history, self._readers, self._lock = history, readers, lock
        self._entries: dict[Hashable, _Entry] = {}
        self._clock = count()
        self._unfinished: dict[Hashable, _Entry] = {}

    def get(self, key: Hashable, revision: int, builder: Builder, budget: Budget) -> Any:
        """The structure at a revision, which the caller must be reading.

        None if it outgrew the builder's limit, or if its build has been put off.
        """
        entry = self._entries.get(key)
        if entry is not None and entry.build is None:
            # This needs no lock, since a finished structure is not changed while its revision has a reader.
            if entry.revision == revision or entry.revision is None:
                entry.last_used = next(self._clock)
                return entry.structure
            if entry.structure is not None and entry.revision in self._readers:
                self._let_others_finish(entry, revision, builder, budget)
        elif self._puts_off(key, entry, revision, builder):
            return None
        may_update = True
        while True:
            with self._lock:
                entry = self._find(key, revision, builder, may_update)
            if entry is None:
                entry = self._create(key, revision, builder)
            wanted = entry.revision
            if not self._work_on(entry, revision, builder, budget):
                may_update = may_update and wanted != revision
            elif wanted in (revision, None):
                return entry.structure

    def reweigh(self, key: Hashable) -> None:
        """Notes that a structure has grown since it was built."""
        with self._lock:
            if entry := self._entries.get(key):
                self._weigh(entry)

    def drop_outdated(self) -> None:
        """Drops what nobody is reading and cannot be brought up to date, with the old documents that it holds."""
        for entry in list(self._entries.values()):
            if entry.revision is None or entry.revision == self._history.latest or entry.revision in self._readers:
                continue
            if not entry.follows_writes or entry.revision < self._history.oldest or type(entry.key) is _Earlier:
                self._drop(entry)

    @property
    def has_unfinished_builds(self) -> bool:
        return bool(self._unfinished)

    def continue_a_build(self, budget: Budget) -> None:
        """Does one batch of the unfinished shared build that most callers have asked for."""
        with self._lock:
            entry = max(self._unfinished.values(), key=attrgetter("requests"), default=None)
            if entry is None or (build := entry.build) is None or (builder := entry.builder) is None:
                return
        try:
            self._advance(entry, build, builder, budget)
        except TimeLimitError:
            raise
        except (QueryError, RecursionError):  # The next query that needs the structure meets the error itself.
            with self._lock:
                self._drop(entry)

    def drop_unfinished_builds(self) -> None:
        with self._lock:
            for entry in [entry for entry in self._entries.values() if entry.builder]:
                self._drop(entry)

    def _puts_off(self, key: Hashable, entry: _Entry | None, revision: int, builder: Builder) -> bool:
        """Whether the caller should scan instead of building a structure that has never been finished."""
        if self.demand is None or builder.request is None or (entry and not (entry.build and entry.build.is_fill)):
            return False
        with self._lock:
            decision = self.demand.decide(key, builder.request)
            has_room = len(self._unfinished) < MAX_QUEUED_BUILDS
        if decision is Decision.BUILD_LATER and entry is None and builder.is_shared and has_room:
            self._create(key, revision, builder)
        return decision is not Decision.BUILD

    def _find(self, key: Hashable, revision: int, builder: Builder, may_update: bool) -> _Entry | None:
        """The entry for this revision, or else one whose build must finish before it can be brought to it."""
        entry = self._entries.get(_Earlier(key, revision)) or self._entries.get(key)
        if entry is None or entry.revision is None or entry.revision == revision:
            return entry
        writes = self._history.differences(entry.revision, revision)
        if writes is None or not (entry.follows_writes and may_update):
            return None
        if entry.build is not None:
            return entry if entry.builder else None
        structure = entry.structure
        if entry.revision > revision or entry.revision in self._readers:
            structure = builder.copy(structure)
        if structure is None:
            return None
        return self._add(_Entry(key, structure, revision, True, Build(structure, self._lock, writes)), builder)

    def _create(self, key: Hashable, revision: int, builder: Builder) -> _Entry:
        structure = builder.create()  # This may tick.
        entry = _Entry(key, structure, None if builder.ignores_writes else revision, builder.follows_writes)
        entry.build = Build(structure, self._lock) if builder.needs_filling else None
        with self._lock:
            return self._add(entry, builder)

    def _add(self, entry: _Entry, builder: Builder) -> _Entry:
        other = self._entries.get(entry.key)
        entry.key_size = other.key_size if other else ENTRY_BYTES + getsizeof(repr(entry.key))
        if other is not None and other.revision is not None and entry.revision is not None:
            if other.revision > entry.revision:
                entry.key = _Earlier(entry.key, entry.revision)
            elif other.revision < entry.revision and other.revision in self._readers:
                self._drop(other)
                other.key = _Earlier(other.key, other.revision)
                self._insert(other)
        entry.builder = builder if entry.build else None
        self._insert(entry)
        return entry

    def _insert(self, entry: _Entry) -> None:
        if replaced := self._entries.get(entry.key):
            self._drop(replaced)
        self._entries[entry.key] = entry
        entry.last_used = next(self._clock)
        if hasattr(entry.structure, "on_growth"):  # The reference is weak so that it makes no cycle.
            entry.structure.on_growth = partial(Cache.reweigh, proxy(self), entry.key)
        if entry.builder and entry.builder.is_shared and type(entry.key) is not _Earlier:
            self._unfinished[entry.key] = entry
        self._weigh(entry)

    def _work_on(self, entry: _Entry, revision: int, own_builder: Builder, budget: Budget) -> bool:
        """Finishes the entry's build. False if the entry had to be dropped."""
        with self._lock:
            if (build := entry.build) is None:
                return True
            is_own = entry.revision == revision
            builder = entry.builder = entry.builder or (own_builder if is_own else None)
            if builder is None:
                return False
            entry.callers.append(revision)
            entry.requests += 1
        try:
            while entry.build is build and not build.is_broken:
                self._advance(entry, build, builder, budget)
            if not is_own:
                self._let_others_finish(entry, revision, builder, budget)
        except TimeLimitError as error:
            if type(error) is IndexNotReadyError or not builder.is_shared:
                raise
            raise IndexNotReadyError(budget.seconds, build.percent) from None
        except (QueryError, RecursionError):
            with self._lock:
                self._drop(entry)
            if is_own:  # Otherwise the document at fault may not exist at the caller's revision.
                raise
            return False
        finally:
            with self._lock:
                entry.callers.remove(revision)
                if not entry.callers and (not builder.is_shared or type(entry.key) is _Earlier):
                    entry.builder = (
                        None  # It holds a compiled filter and a revision's documents, which are not weighed.
                    )
        return not build.is_broken

    def _advance(self, entry: _Entry, build: Build, builder: Builder, budget: Budget) -> None:
        if (revision := entry.revision) is None:  # It has just been given up.
            return
        with self._lock:
            entry.advancing += 1
        try:
            # The builder reads other cached structures at the entry's revision, which may not be the caller's.
            with ReadLease(self._readers, self._lock, revision):
                budget.tick()
                build.advance(builder, budget)
        finally:
            with self._lock:
                entry.advancing -= 1
                if build.is_broken:
                    self._drop(entry)
                elif entry.build is build:
                    self._note_progress(entry, build, builder)

    def _note_progress(self, entry: _Entry, build: Build, builder: Builder) -> None:
        if entry.structure.size > builder.max_bytes:
            entry.structure, entry.follows_writes = None, False
            entry.revision = entry.revision if builder.retries_after_write else None
        if build.is_over or entry.structure is None:
            entry.build = entry.builder = None
            if self._unfinished.get(entry.key) is entry:
                del self._unfinished[entry.key]
        if self._entries.get(entry.key) is entry:
            entry.last_used = next(self._clock)
            self._weigh(entry)

    def _let_others_finish(self, entry: _Entry, revision: int, builder: Builder, budget: Budget) -> None:
        """Gives callers at earlier revisions a few turns to use the structure, which may save copying it."""
        for _ in range(MAX_WAIT_TURNS):
            is_wanted = entry.advancing or min(entry.callers, default=revision) < revision
            is_busy = entry.structure is not None and builder.is_busy(entry.structure)
            if not ((is_wanted or is_busy) and budget.give_way()):
                return

    def _weigh(self, entry: _Entry) -> None:
        growth = entry.key_size + (0 if entry.structure is None else entry.structure.size) - entry.size
        entry.size += growth
        self.size += growth
        if growth > 0 and self.size > self.capacity:
            while self.size - max(map(attrgetter("size"), self._entries.values())) > self.capacity:
                # Several at a time, so that many small entries are not sorted again for each new one.
                by_age = sorted(self._entries.values(), key=attrgetter("last_used"))
                for oldest in by_age[: len(by_age) // 32 + 1]:
                    self._drop(oldest)

    def _drop(self, entry: _Entry) -> None:
        if self._entries.get(entry.key) is entry:
            del self._entries[entry.key]
            self._unfinished.pop(entry.key, None)
            self.size -= entry.size
            entry.size = 0
