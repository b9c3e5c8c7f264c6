"""Takes jobs that are due, whichever replica they were submitted to, and runs a few at a time."""

import asyncio
from collections.abc import Mapping
from contextlib import suppress

from app.content.source import Source
from app.database.database import Database
from app.errors import Unavailable
from app.jobs.export import attempt
from app.jobs.job import Job
from app.jobs.lease import Lease
from app.jobs.store import JobStore
from app.jobs.warrants import Warrants
from app.settings import Limits

MAX_RUNNING = 4
MAX_RUNNING_PER_CALLER = 2  # so that one caller's queue leaves room for others


class Runner:
    def __init__(
        self,
        store: JobStore,
        warrants: Warrants,
        sources: Mapping[str, Source],
        database: Database,
        limits: Limits,
        freed: asyncio.Event,
    ) -> None:
        """`freed` is set whenever a job ends here."""
        self._store = store
        self._warrants = warrants
        self._sources = sources
        self._database = database
        self._limits = limits
        self._freed = freed
        self._running: dict[asyncio.Task[None], str] = {}  # to its caller's id

    async def fill(self) -> None:
        """Oldest first, of the callers that have the fewest jobs running."""
        for job in sorted(await self._store.due(), key=self._beside):
            if len(self._running) < MAX_RUNNING and self._beside(job) < MAX_RUNNING_PER_CALLER:
                with suppress(Unavailable):  # a closed endpoint holds up only its own jobs
                    await self._start(job)

    async def close(self) -> None:
        for task in self._running:
            task.cancel()
        await asyncio.gather(*self._running, return_exceptions=True)

    def _beside(self, job: Job) -> int:
        """How many of its caller's jobs are running here."""
        return list(self._running.values()).count(job.warrant.caller.id)

    async def _start(self, job: Job) -> None:
        # A job that this replica cannot vouch for is left alone: another may have newer settings, or its owner may
        # come back with a refreshed token.
        grant = await self._warrants.honour(job.warrant)
        lease = grant and await Lease.take(self._database, self._limits, job.id)
        if grant and lease:
            view = self._sources[str(grant.dataset)].open(grant.scope, self._database.revisions())
            task = asyncio.create_task(attempt(lease, job.format, view, lambda: self._stands(job.id)))
            self._running[task] = grant.caller.id
            task.add_done_callback(self._ended)

    async def _stands(self, job_id: str) -> bool:
        """Reads the warrant again, since it holds the newest token that the owner has shown."""
        found = await self._store.find([job_id])
        return bool(found and await self._warrants.honour(found[0].warrant))

    def _ended(self, task: asyncio.Task[None]) -> None:
        del self._running[task]
        self._freed.set()
