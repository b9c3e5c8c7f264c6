"""Counts the readers of each revision."""

from threading import RLock


class ReadLease:
    """While one is held, no cached structure of its revision is changed: later revisions update copies."""

    __slots__ = ("_lock", "_readers", "_revision")

    def __init__(self, readers: dict[int, int], lock: RLock, revision: int) -> None:
        self._readers, self._lock, self._revision = readers, lock, revision

    def __enter__(self) -> None:
        with self._lock:
            self._readers[self._revision] = self._readers.get(self._revision, 0) + 1

    def __exit__(self, *error: object) -> None:
        with self._lock:
            if others := self._readers[self._revision] - 1:
                self._readers[self._revision] = others
            else:
                del self._readers[self._revision]
