"""All that the revisions of one dataset share: the caches, the recent writes, and who is reading which revision."""

from threading import RLock

from vitrine_groq.budget import Budget
from vitrine_groq.storage.cache import Cache
from vitrine_groq.storage.history import History, Write

MIN_CACHE_BYTES = 24 * 2**20
MIN_HISTORY_BYTES = 24 * 2**20
INDEX_BYTES_PER_DOCUMENT = 512


class Caches:
    """There are three caches so that many views cannot push out the indexes that they all use."""

    def __init__(self) -> None:
        self.lock = RLock()
        self.readers: dict[int, int] = {}  # how many each revision has, if any
        self.history = History()
        self.indexes, self.views, self.summaries = (Cache(self.history, self.readers, self.lock) for _ in range(3))

    def resize(self, content_bytes: int, documents: int) -> None:
        self.indexes.capacity = max(content_bytes * 3 // 4, INDEX_BYTES_PER_DOCUMENT * documents, 4 * MIN_CACHE_BYTES)
        self.views.capacity = self.summaries.capacity = max(content_bytes // 2, MIN_CACHE_BYTES)
        self.history.capacity = max(content_bytes // 4, MIN_HISTORY_BYTES)

    def by_name(self) -> dict[str, Cache | History]:
        return {"indexes": self.indexes, "views": self.views, "summaries": self.summaries, "history": self.history}

    def record(self, revision: int, write: Write) -> bool:
        """Records a write to a revision. False if that revision already has a successor."""
        with self.lock:
            if revision != self.history.latest:
                return False
            self.history.record(write)
            for cache in (self.indexes, self.views, self.summaries):
                cache.drop_outdated()
            return True

    @property
    def has_unfinished_builds(self) -> bool:
        return self.indexes.has_unfinished_builds or self.summaries.has_unfinished_builds

    def continue_builds(self, budget: Budget) -> None:
        while self.has_unfinished_builds:
            (self.indexes if self.indexes.has_unfinished_builds else self.summaries).continue_a_build(budget)

    def drop_unfinished_builds(self) -> None:
        self.indexes.drop_unfinished_builds()
        self.summaries.drop_unfinished_builds()
