"""The signed, expiring address of a job's file."""

from vitrine.database.database import Database
from vitrine.jobs.job import Job

DOWNLOAD_PATH = "/exports/{file}"

_PURPOSE = "download"


async def link(database: Database, address: str, job: Job, seconds: float) -> str:
    from vitrine.auth.keys import sign

    file = f"{job.id}.{job.format}"
    signature = await sign(database, _PURPOSE, {"file": file}, seconds)
    return f"{address}{DOWNLOAD_PATH.format(file=file)}?signature={signature}"


async def linked_job_id(database: Database, file: str, signature: str) -> str | None:
    """None if the link has expired or been altered."""
    from vitrine.auth.keys import verify

    return file.partition(".")[0] if await verify(database, _PURPOSE, signature) == {"file": file} else None
