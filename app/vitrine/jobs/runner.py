"""Takes jobs that are due, whichever replica they were submitted to, and runs a few at a time."""

import asyncio
import logging
from collections.abc import Awaitable
from contextlib import suppress

from vitrine.database.database import Database
from vitrine.database.failures import DiskFailure
from vitrine.jobs.export import attempt
from vitrine.jobs.job import Job
from vitrine.jobs.job_authorization import JobAuthorizer
from vitrine.jobs.lease import Lease
from vitrine.jobs.store import JobStore
from vitrine.runtime.errors import Unavailable, for_operator
from vitrine.settings.config import Limits

log = logging.getLogger(__name__)

MAX_RUNNING = 4
MAX_RUNNING_PER_CALLER = 2  # so that one caller's queue leaves room for others


class Runner:
    def __init__(
        self,
        store: JobStore,
        authorizer: JobAuthorizer,
        database: Database,
        limits: Limits,
        job_ended: asyncio.Event,
    ) -> None:
        self._store = store
        self._authorizer = authorizer
        self._database = database
        self._limits = limits
        self._job_ended = job_ended
        self._running: dict[asyncio.Task[None], str] = {}  # each job's task, and its caller's id

    async def fill(self) -> None:
        """Starts due jobs while there is room: first those of the callers with the fewest running, oldest first."""
        await self._store.record_disk_failures()
        for job in sorted(await self._store.due(), key=self._running_for_owner):
            if len(self._running) < MAX_RUNNING and self._running_for_owner(job) < MAX_RUNNING_PER_CALLER:
                with suppress(Unavailable):  # a closed endpoint holds up only its own jobs
                    await self._failing_on_full_disk(job.id, self._start(job))

    async def close(self) -> None:
        for task in self._running:
            task.cancel()
        await asyncio.gather(*self._running, return_exceptions=True)

    def _running_for_owner(self, job: Job) -> int:
        """How many of its caller's jobs are running here."""
        return list(self._running.values()).count(job.authorization.caller.id)

    async def _start(self, job: Job) -> None:
        # A job that is not authorized here is left in the queue: another replica may have newer settings, or its owner
        # may come back with a refreshed token.
        endpoint = await self._authorizer.verify(job.authorization)
        lease = endpoint and await Lease.take(self._database, self._limits, job.id)
        if endpoint and lease:
            export = attempt(lease, job.format, endpoint, lambda: self._is_authorized(job.id))
            task = asyncio.create_task(self._failing_on_full_disk(job.id, export))
            self._running[task] = endpoint.grant.caller.id
            task.add_done_callback(self._ended)

    async def _failing_on_full_disk(self, job_id: str, work: Awaitable[None]) -> None:
        try:
            await work
        except DiskFailure as error:
            log.error("The export %s failed: %s", job_id, for_operator(error))
            self._store.note_disk_failure(job_id)

    async def _is_authorized(self, job_id: str) -> bool:
        """Reads the authorization again, since it holds the newest token that the owner has shown."""
        found = await self._store.find([job_id])
        return bool(found and await self._authorizer.verify(found[0].authorization))

    def _ended(self, task: asyncio.Task[None]) -> None:
        del self._running[task]
        self._job_ended.set()
