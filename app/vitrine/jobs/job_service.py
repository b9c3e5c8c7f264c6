"""Finds and submits jobs for one tool call. The job tools go through here, so they reach only their caller's jobs."""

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
        """In the order asked for. Another caller's job is refused in the same words as one that does not exist."""
        stored = await self.jobs.store.find([job_id for job_id in ids if _JOB_ID.fullmatch(job_id)])
        found = {job.id: job for job in stored if may_see(self.grant, job.authorization)}
        for job_id in ids:
            if job_id not in found:
                hours = self.jobs.settings.limits.export_retention_hours
                raise UserError(f"There is no job {shortened(job_id)}. Jobs are deleted after {hours:g} hours.")
        return [await self._reauthorized(found[job_id]) for job_id in ids]

    async def submitted(self, request: JobRequest) -> Job | None:
        job = await self.jobs.store.submitted(request)
        return job and await self._reauthorized(job)

    async def submit(self, request: JobRequest) -> Job:
        store = self.jobs.store
        # Jobs that the caller may no longer see must not count toward its limits.
        await self.jobs.withdraw_out_of_scope(await store.open_or_completed(self.grant.caller))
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

    async def _reauthorized(self, job: Job) -> Job:
        """The job, if its owner may still see what it exports. If not, it is withdrawn first."""
        store, authorization = self.jobs.store, replace(job.authorization, caller=self.grant.caller)
        if await self.jobs.authorizer.verify(authorization):
            if authorization != job.authorization:  # a refreshed token keeps the job, and its links, alive
                await store.update_authorization(job.id, authorization)
            return job
        if not await self.jobs.callers.current(self.grant.caller, self.jobs.database.revisions()):
            raise UserError("This token has expired or been revoked.")
        return await store.withdraw(job)
