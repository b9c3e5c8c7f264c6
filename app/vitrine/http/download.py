"""Serves a finished file from the database, to whoever has its link."""

from collections.abc import AsyncIterator
from contextlib import suppress

from fastapi import APIRouter, Request
from starlette.responses import PlainTextResponse, Response, StreamingResponse
from starlette.types import Send

from vitrine.http.dependencies import CurrentGateway
from vitrine.jobs.formats import MEDIA_TYPES
from vitrine.jobs.job import Job
from vitrine.jobs.links import DOWNLOAD_PATH, linked_job_id
from vitrine.jobs.manager import JobManager
from vitrine.runtime.errors import Unavailable

_HEADERS = {"Cache-Control": "no-store", "X-Content-Type-Options": "nosniff", "Referrer-Policy": "no-referrer"}


router = APIRouter()


@router.api_route(DOWNLOAD_PATH, methods=["GET", "HEAD"])
async def download(gateway: CurrentGateway, request: Request, file: str, signature: str = "") -> Response:
    jobs = gateway.jobs
    try:
        job_id = await linked_job_id(jobs.database, file, signature)
        if job_id is None:
            return _refusal(403, "This link has expired, or is not one of this gateway's. jobs_result gives a new one.")
        job = await _authorized_job(jobs, job_id)
    except Unavailable as error:
        return _refusal(503, str(error))
    if job is None:
        return _refusal(410, "This export has been withdrawn or deleted.")
    headers = _HEADERS | {"Content-Length": str(job.bytes), "Content-Disposition": f'attachment; filename="{file}"'}
    return _File(() if request.method == "HEAD" else _chunks(jobs, job), 200, headers, MEDIA_TYPES[job.format])


def _refusal(status: int, message: str) -> Response:
    return PlainTextResponse(message + "\n", status, _HEADERS)


async def _authorized_job(jobs: JobManager, job_id: str) -> Job | None:
    for job in await jobs.store.find([job_id]):
        if job.status == "completed":
            if await jobs.authorizer.verify(job.authorization):
                return job
            await jobs.withdraw_out_of_scope([job])
    return None


async def _chunks(jobs: JobManager, job: Job) -> AsyncIterator[bytes]:
    """Checks the authorization before each chunk, so that a slow download stops when its token is revoked."""
    sent = 0
    while sent < job.bytes:
        chunk = await _authorized_job(jobs, job.id) and await jobs.store.chunk(job.id, sent)
        if not chunk:
            raise Unavailable("withdrawn during its download")
        yield chunk
        sent += len(chunk)


class _File(StreamingResponse):
    async def stream_response(self, send: Send) -> None:
        """The server closes the connection of an unfinished response, so the reader knows that the file is short."""
        with suppress(Unavailable):
            await super().stream_response(send)
