"""Finds and submits jobs for one tool call. The job tools reach a job only through here, so only their caller's."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from vitrine.auth.authorization import Grant
from vitrine.jobs.job import Job, JobRequest
from vitrine.jobs.job_authorization import may_see
from vitrine.jobs.links import link
from vitrine.jobs.manager import JobManager
from vitrine.mcp.service import ToolCall
from vitrine.runtime.errors import UserError
from vitrine.settings.spelling import shortened

_JOB_ID = re.compile(r"[0-9a-f]{32}")


@dataclass
class JobService:
    jobs: JobManager
    grant: Grant
    call: ToolCall
    base_url: str | None  # where the request was sent; None on stdio

    async def find(self, ids: Sequence[str]) -> list[Job]:
        """In the order asked for. Another caller's job is refused in the same words as one that never was."""
        stored = await self.jobs.store.find([job_id for job_id in ids if _JOB_ID.fullmatch(job_id)])
        found = {job.id: job for job in stored if may_see(self.grant, job.authorization)}
        for job_id in ids:
            if job_id not in found:
                hours = self.jobs.settings.limits.export_retention_hours
                raise UserError(f"There is no job {shortened(job_id)}. Jobs are deleted after {hours:g} hours.")
        return [await self._reviewed(found[job_id]) for job_id in ids]

    async def submitted(self, request: JobRequest) -> Job | None:
        job = await self.jobs.store.submitted(request)
        return job and await self._reviewed(job)

    async def submit(self, request: JobRequest) -> Job:
        store = self.jobs.store
        await self.jobs.withdraw_out_of_scope(
            await store.holding_room(self.grant.caller)
        )  # or they count toward the caps
        job = await store.submit(request)
        self.jobs.wake()
        return job

    async def link(self, job: Job) -> str:
        return await link(self.jobs.database, self.address(), job, self.jobs.settings.limits.export_link_seconds)

    def address(self) -> str:
        """Where files can be downloaded. Raises a UserError if that is nowhere."""
        address = self.jobs.settings.public_url or self.base_url
        if address is None:
            raise UserError(
                "Exports are downloaded over HTTP, which `vitrine stdio` does not serve. Connect by URL, or have the "
                "operator set publicUrl to a `vitrine serve` that has these settings and this database."
            )
        return address

    async def _reviewed(self, job: Job) -> Job:
        """The job as its owner may see it now."""
        store, authorization = self.jobs.store, replace(job.authorization, caller=self.grant.caller)
        if await self.jobs.authorizer.verify(authorization):
            if authorization != job.authorization:  # a refreshed token keeps the job, and its links, alive
                await store.reissue(job.id, authorization)
            return job
        if not await self.jobs.callers.current(self.grant.caller, self.jobs.database.revisions()):
            raise UserError("This token has expired or been revoked.")
        return await store.withdraw(job)
