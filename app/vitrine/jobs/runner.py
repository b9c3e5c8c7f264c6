"""Takes jobs that are due, whichever replica they were submitted to, and runs a few at a time."""

import asyncio
from contextlib import suppress

from vitrine.database.database import Database
from vitrine.jobs.export import attempt
from vitrine.jobs.job import Job
from vitrine.jobs.job_authorization import JobAuthorizer
from vitrine.jobs.lease import Lease
from vitrine.jobs.store import JobStore
from vitrine.runtime.errors import Unavailable
from vitrine.settings.config import Limits

MAX_RUNNING = 4
MAX_RUNNING_PER_CALLER = 2  # so that one caller's queue leaves room for others


class Runner:
    def __init__(
        self,
        store: JobStore,
        authorizer: JobAuthorizer,
        database: Database,
        limits: Limits,
        freed: asyncio.Event,
    ) -> None:
        """`freed` is set whenever a job ends here."""
        self._store = store
        self._authorizer = authorizer
        self._database = database
        self._limits = limits
        self._freed = freed
        self._running: dict[asyncio.Task[None], str] = {}  # to its caller's id

    async def fill(self) -> None:
        """Oldest first, of the callers that have the fewest jobs running."""
        for job in sorted(await self._store.due(), key=self._running_for_owner):
            if len(self._running) < MAX_RUNNING and self._running_for_owner(job) < MAX_RUNNING_PER_CALLER:
                with suppress(Unavailable):  # a closed endpoint holds up only its own jobs
                    await self._start(job)

    async def close(self) -> None:
        for task in self._running:
            task.cancel()
        await asyncio.gather(*self._running, return_exceptions=True)

    def _running_for_owner(self, job: Job) -> int:
        """How many of its caller's jobs are running here."""
        return list(self._running.values()).count(job.authorization.caller.id)

    async def _start(self, job: Job) -> None:
        # A job that this replica cannot vouch for is left alone: another may have newer settings, or its owner may
        # come back with a refreshed token.
        endpoint = await self._authorizer.verify(job.authorization)
        lease = endpoint and await Lease.take(self._database, self._limits, job.id)
        if endpoint and lease:
            task = asyncio.create_task(attempt(lease, job.format, endpoint, lambda: self._is_authorized(job.id)))
            self._running[task] = endpoint.grant.caller.id
            task.add_done_callback(self._ended)

    async def _is_authorized(self, job_id: str) -> bool:
        """Reads the authorization again, since it holds the newest token that the owner has shown."""
        found = await self._store.find([job_id])
        return bool(found and await self._authorizer.verify(found[0].authorization))

    def _ended(self, task: asyncio.Task[None]) -> None:
        del self._running[task]
        self._freed.set()
