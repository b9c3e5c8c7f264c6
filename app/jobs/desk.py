"""One call's dealings with its caller's jobs. The tools reach a job only through here."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from app.errors import Problem
from app.grant import Grant
from app.jobs.job import Job, Order
from app.jobs.jobs import Jobs
from app.jobs.links import link
from app.jobs.warrants import reaches
from app.mcp.service import ToolCall
from app.spelling import shortened

_JOB_ID = re.compile(r"[0-9a-f]{32}")


@dataclass
class Desk:
    jobs: Jobs
    grant: Grant
    call: ToolCall
    base_url: str | None  # where the request was sent; None on stdio

    async def find(self, ids: Sequence[str]) -> list[Job]:
        """In the order asked for. Another caller's job is refused in the same words as one that never was."""
        stored = await self.jobs.store.find([job_id for job_id in ids if _JOB_ID.fullmatch(job_id)])
        found = {job.id: job for job in stored if reaches(self.grant, job.warrant)}
        for job_id in ids:
            if job_id not in found:
                hours = self.jobs.settings.limits.export_retention_hours
                raise Problem(f"There is no job {shortened(job_id)}. Jobs are deleted after {hours:g} hours.")
        return [await self._reviewed(found[job_id]) for job_id in ids]

    async def submitted(self, order: Order) -> Job | None:
        job = await self.jobs.store.submitted(order)
        return job and await self._reviewed(job)

    async def submit(self, order: Order) -> Job:
        store = self.jobs.store
        await self.jobs.withdraw_void(await store.holding_room(self.grant.caller))  # or they count toward the caps
        job = await store.submit(order)
        self.jobs.wake()
        return job

    async def link(self, job: Job) -> str:
        return await link(self.jobs.database, self.address(), job, self.jobs.settings.limits.export_link_seconds)

    def address(self) -> str:
        """Where files can be downloaded. Raises a Problem if that is nowhere."""
        address = self.jobs.settings.public_url or self.base_url
        if address is None:
            raise Problem(
                "Exports are downloaded over HTTP, which `vitrine stdio` does not serve. Connect by URL, or have the "
                "operator set publicUrl to a `vitrine serve` that has these settings and this database."
            )
        return address

    async def _reviewed(self, job: Job) -> Job:
        """The job as its owner may see it now."""
        store, warrant = self.jobs.store, replace(job.warrant, caller=self.grant.caller)
        if await self.jobs.warrants.honour(warrant):
            if warrant != job.warrant:  # a refreshed token keeps the job, and its links, alive
                await store.reissue(job.id, warrant)
            return job
        if not await self.jobs.callers.current(self.grant.caller, self.jobs.database.revisions()):
            raise Problem("This token has expired or been revoked.")
        return await store.withdraw(job)
