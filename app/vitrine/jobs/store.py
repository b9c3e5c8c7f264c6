"""JobManager in the database, as their owners and downloads use them. A runner's writes are in lease.py."""

import secrets
from collections.abc import Collection
from dataclasses import replace
from datetime import UTC, datetime
from functools import partial

import sqlalchemy as sa

from vitrine.auth.caller import Caller
from vitrine.database.database import Database
from vitrine.database.tables import job_chunks, job_events, jobs
from vitrine.jobs import records
from vitrine.jobs.job import OPEN, Job, JobAuthorization, JobRequest, fingerprint
from vitrine.runtime.errors import UserError
from vitrine.settings.config import Limits

MAX_KEPT_JOBS = 1000
WITHDRAWN = "This job was withdrawn, because what this token may see has changed. Submit it with a new idempotency_key."


class JobStore:
    def __init__(self, database: Database, limits: Limits) -> None:
        self._database = database
        self._limits = limits

    async def submitted(self, request: JobRequest) -> Job | None:
        """The job that has this order's key. Raises a UserError if it has other arguments."""
        return await self._database.read(partial(_submitted, request))

    async def submit(self, request: JobRequest) -> Job:
        """The job that has this order's key, made now if there is none. Raises a UserError at one of the caps."""
        owner = fingerprint(request.authorization.caller.id)

        def work(connection: sa.Connection) -> Job:
            if connection.dialect.name == "postgresql":  # SQLite has one writer at a time already
                connection.execute(sa.select(sa.func.pg_advisory_xact_lock(int(owner[:15], 16))))
            return _submitted(request, connection) or self._create(connection, owner, request)

        return await self._database.run(work)

    async def find(self, ids: Collection[str]) -> list[Job]:
        return await self._database.read(lambda connection: records.read(connection, jobs.c.id.in_(ids)))

    async def holding_room(self, caller: Caller | None = None) -> list[Job]:
        """The jobs that are open or have a file, of one caller or of all."""
        held: list[sa.ColumnElement[bool]] = [jobs.c.status.in_((*OPEN, "completed"))]
        held += [jobs.c.owner == fingerprint(caller.id)] if caller else []
        return await self._database.read(lambda connection: records.read(connection, *held))

    async def due(self) -> list[Job]:
        """Those that wait for a runner, or whose runner has stopped renewing its lease."""
        return await self._database.read(
            lambda connection: records.read(connection, jobs.c.due_at <= records.now(connection))
        )

    async def events(self, job_id: str) -> list[dict[str, str]]:
        query = job_events.select().where(job_events.c.job_id == job_id).order_by(job_events.c.id)
        return [
            {
                "time": datetime.fromtimestamp(event.at, UTC).strftime("%Y-%m-%dT%H:%M:%SZ"),
                "status": event.status,
                "message": event.message,
            }
            for event in await self._database.fetch(query, {})
        ]

    async def chunk(self, job_id: str, start: int) -> bytes | None:
        query = sa.select(job_chunks.c.data).where(job_chunks.c.job_id == job_id, job_chunks.c.start == start)
        return next((row.data for row in await self._database.fetch(query, {})), None)

    async def reissue(self, job_id: str, authorization: JobAuthorization) -> None:
        await self._database.run(lambda connection: records.change(connection, job_id, warrant=authorization.as_json()))

    async def cancel(self, job_id: str) -> None:
        """A job that has ended stays as it is."""

        def work(connection: sa.Connection) -> None:
            if records.change(connection, job_id, jobs.c.status.in_(OPEN), lease=None):
                records.move(connection, job_id, "cancelled", "Cancelled by its owner.")

        await self._database.run(work)

    async def withdraw(self, job: Job) -> Job:
        """Erases the file, and the counts, events and error too, which all tell of content."""

        def work(connection: sa.Connection) -> None:
            if records.change(connection, job.id, lease=None):
                connection.execute(job_events.delete().where(job_events.c.job_id == job.id))
                records.move(connection, job.id, "failed", WITHDRAWN)

        if job.error != WITHDRAWN:
            await self._database.run(work)
        return replace(job, status="failed", rows=0, bytes=0, error=WITHDRAWN)

    async def sweep(self) -> None:
        """Deletes old jobs, each in a transaction of its own so that SQLite's other writers get their turns."""

        def expired(connection: sa.Connection) -> list[str]:
            return list(connection.scalars(sa.select(jobs.c.id).where(jobs.c.expires_at <= records.now(connection))))

        for job_id in await self._database.read(expired):
            await self._database.run(partial(_delete_expired, jobs.c.id == job_id))

    def _create(self, connection: sa.Connection, owner: str, request: JobRequest) -> Job:
        _delete_expired(jobs.c.owner == owner, connection)
        self._check_room(connection, owner)
        job = Job(secrets.token_hex(16), request.authorization, request.format, "queued", 0, 0, None)
        now = records.now(connection)
        values = {
            "id": job.id,
            "format": job.format,
            "status": job.status,
            "rows": job.rows,
            "bytes": job.bytes,
            "owner": owner,
            "key": fingerprint(request.key),
            "arguments_digest": request.arguments_digest,
            "warrant": request.authorization.as_json(),
            "query": {"text": request.query, "params": request.params},
            "attempts": 0,
            "due_at": now,
            "created_at": now,
            "expires_at": now + self._limits.export_retention_hours * 3600,
        }
        connection.execute(jobs.insert().values(values))
        records.move(connection, job.id, "queued", "Submitted.")
        return job

    def _check_room(self, connection: sa.Connection, owner: str) -> None:
        limits = self._limits
        totals = sa.select(sa.func.count(), sa.func.count(jobs.c.due_at), sa.func.sum(jobs.c.bytes))
        kept, open_jobs, stored = connection.execute(totals.where(jobs.c.owner == owner)).one()
        if open_jobs >= limits.open_jobs:
            raise UserError(f"This token is at its limit of {limits.open_jobs} open jobs. Wait for one, or cancel one.")
        if kept >= MAX_KEPT_JOBS or (stored or 0) >= limits.stored_export_bytes:
            raise UserError(
                f"This token is at its limit of {MAX_KEPT_JOBS:,} jobs or {limits.stored_export_bytes:,} stored bytes. "
                f"Each job is deleted after {limits.export_retention_hours:g} hours."
            )


def _submitted(request: JobRequest, connection: sa.Connection) -> Job | None:
    keyed = (jobs.c.owner == fingerprint(request.authorization.caller.id), jobs.c.key == fingerprint(request.key))
    if records.read(connection, *keyed, jobs.c.arguments_digest != request.arguments_digest):
        raise UserError("This idempotency_key was used with other arguments. Give each export a key of its own.")
    return next(iter(records.read(connection, *keyed)), None)


def _delete_expired(among: sa.ColumnElement[bool], connection: sa.Connection) -> None:
    connection.execute(jobs.delete().where(among, jobs.c.expires_at <= records.now(connection)))
