"""How each source is doing, for the console, the metrics and /readyz.

A source is read as a call would read it, so its state cannot say that all is well while calls fail.
"""

import asyncio
import logging
import time
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from math import inf
from typing import Literal

from vitrine.content.source import Source, SyncStatus
from vitrine.database.database import Database
from vitrine.runtime.errors import Unavailable, UserError, for_operator
from vitrine.settings.sources import SourceSettings
from vitrine_groq import QueryError

log = logging.getLogger(__name__)

Status = Literal["ok", "loading", "failing", "down"]
"""`failing`: its last sync failed, and its mirror is still fresh enough to serve. `down`: calls fail."""

WAIT_SECONDS = 2


@dataclass(frozen=True)
class SourceState:
    """For operators only: a count includes hidden documents, and a fault may name a path or a hidden type."""

    name: str
    kind: str  # in words, such as "knowledge base"
    status: Status = "loading"
    documents: int | None = None  # published ones; None unless the source can be read
    fault: str | None = None
    is_cms: bool = False
    lag_seconds: float | None = None  # how old a mirror is; None before its first sync, and for other sources
    synced_at: float | None = None  # when a mirror was last complete, in seconds since the epoch
    progress: str | None = None  # of a long sync that is under way


@dataclass
class _Check:
    task: asyncio.Task[SourceState]
    meanwhile: SourceState  # what to report until the task ends
    ended: float = inf

    def __post_init__(self) -> None:
        self.task.add_done_callback(lambda _: setattr(self, "ended", time.monotonic()))


class SourceMonitor:
    """Runs at most one check of each source at a time, and only when it is asked."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._checks: dict[Source, _Check] = {}

    async def states(
        self, sources: Mapping[str, Source], settings: Mapping[str, SourceSettings], wait: float, max_age: float
    ) -> list[SourceState]:
        """A check that takes over `wait` seconds goes on in the background.

        The next starts no sooner than `max_age` after its end, so that callers cannot keep a slow one always running.
        """
        checks = [self._check(source, name, settings[name], max_age) for name, source in sources.items()]
        if running := [check.task for check in checks if not check.task.done()]:
            await asyncio.wait(running, timeout=wait)
        return [_outcome(check) for check in checks]

    def forget(self, source: Source) -> None:
        if check := self._checks.pop(source, None):
            check.task.cancel()

    def _check(self, source: Source, name: str, settings: SourceSettings, max_age: float) -> _Check:
        unknown = meanwhile = SourceState(name, settings.label, is_cms=settings.is_cms)
        if last := self._checks.get(source):
            state = _outcome(last)
            max_age = max(max_age, source.seconds_between_checks if state.status == "ok" else 0)
            if time.monotonic() < last.ended + max_age:
                return last
            if state.fault:  # or a backend that hangs would look well during each check
                meanwhile = state
        self._checks[source] = _Check(asyncio.create_task(self._read(source, unknown)), meanwhile)
        return self._checks[source]

    async def _read(self, source: Source, state: SourceState) -> SourceState:
        sync = SyncStatus()
        with suppress(Unavailable):  # counting reports the outage
            sync = await source.sync_status(self._database.revisions())
            if state.is_cms and sync.lag_seconds is None and not sync.error:  # its first sync is under way
                return replace(state, progress=sync.progress)
        synced_at = None if sync.lag_seconds is None else time.time() - sync.lag_seconds
        state = replace(state, lag_seconds=sync.lag_seconds, synced_at=synced_at, progress=sync.progress)
        try:
            documents = await source.count_published(self._database.revisions())
        except (UserError, QueryError) as error:
            return replace(state, status="down", fault=for_operator(error))
        except Exception:
            log.exception("Reading the source %s failed", state.name)
            return replace(state, status="down", fault="A fault in the gateway. Its log has the cause.")
        return replace(state, status="failing" if sync.error else "ok", documents=documents, fault=sync.error)


def _outcome(check: _Check) -> SourceState:
    return check.task.result() if check.task.done() and not check.task.cancelled() else check.meanwhile
