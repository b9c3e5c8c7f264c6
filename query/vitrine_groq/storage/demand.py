"""Decides when an index is worth building. In memory, building one costs as much as several scans."""

from collections.abc import Hashable
from enum import Enum, auto
from typing import NamedTuple

from cachetools import LRUCache

MOST_SCANS = 4
REMEMBERED = 1024


class Request(NamedTuple):
    """Who wants an index, and could test each document instead."""

    scan: Hashable
    run: int
    """Different for each run of a query."""


class Decision(Enum):
    SCAN = auto()
    BUILD_LATER = auto()
    """The query scans, and the build is left for `continue_builds`."""
    BUILD = auto()


class Demand:
    """Remembers the scans that have gone without an index. It keeps only hashes, since a query may be large."""

    def __init__(self) -> None:
        self._first_runs: LRUCache[int, int] = LRUCache(REMEMBERED)  # by scan
        self._scans: LRUCache[int, set[int]] = LRUCache(REMEMBERED)  # by index

    def decide(self, index: Hashable, request: Request) -> Decision:
        """A scan builds the index if it has run before, or if several others have gone without."""
        scan, scans = hash(request.scan), self._scans.setdefault(hash(index), set())
        if self._first_runs.setdefault(scan, request.run) != request.run or len(scans - {scan}) >= MOST_SCANS:
            return Decision.BUILD
        scans.add(scan)
        return Decision.SCAN if len(scans) == 1 else Decision.BUILD_LATER
