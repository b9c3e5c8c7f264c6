"""One attempt at a job: from a View's rows to chunks in the database, under a lease that is kept alive meanwhile."""

import asyncio
import logging
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import AbstractAsyncContextManager, aclosing, suppress
from functools import partial

from app.content.view import View
from app.errors import Problem, Unavailable
from app.jobs.formats import csv_lines, ndjson_lines
from app.jobs.job import Format
from app.jobs.lease import Lease, LeaseLost, check_size
from app.jobs.pacing import paced, paced_rows
from query import Json, QueryError

log = logging.getLogger(__name__)

CHUNK_BYTES = 2**20
RENEWAL_SECONDS = 2


class _Lapsed(Exception):
    """The job's warrant is no longer honoured."""


async def attempt(
    lease: Lease, form: Format, view: AbstractAsyncContextManager[View], stands: Callable[[], Awaitable[bool]]
) -> None:
    """Records how it ended, if the lease and the database allow. If not, the job comes due when the lease runs out."""
    with suppress(LeaseLost, Unavailable):
        try:
            await _race(_write_file(lease, form, view), _keep_alive(lease, stands))
            await lease.complete()
        except LeaseLost:
            return
        except _Lapsed:
            await lease.retry("The token expired, or what it may see changed.")
        except Unavailable as problem:
            await lease.retry(str(problem))
        except (Problem, QueryError) as problem:
            await lease.fail(str(problem))
        except asyncio.CancelledError:
            await lease.hand_back("Its gateway shut down. Another will start it again.")
            raise
        except Exception:
            log.exception("The export %s failed", lease.job_id)
            await lease.fail("The export failed inside the gateway, whose log says why.")


async def _race(*work: Awaitable[None]) -> None:
    """Ends as the first of them does, once the others have stopped."""
    tasks = [asyncio.ensure_future(each) for each in work]
    try:
        done, _ = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
    finally:
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
    done.pop().result()


async def _keep_alive(lease: Lease, stands: Callable[[], Awaitable[bool]]) -> None:
    while True:
        await asyncio.sleep(RENEWAL_SECONDS)
        await lease.renew()
        if not await stands():
            raise _Lapsed


async def _write_file(lease: Lease, form: Format, opening: AbstractAsyncContextManager[View]) -> None:
    seconds = lease.limits.export_seconds
    try:
        # Left to the collector, a job that stops early would go on holding its snapshot and its spool.
        async with (
            opening as view,
            asyncio.timeout(seconds),
            aclosing(view.rows(lease.query, lease.params, seconds)) as batches,
        ):
            rows = _counted(lease, paced_rows(batches))
            lines = csv_lines(rows, partial(check_size, limits=lease.limits)) if form == "csv" else ndjson_lines(rows)
            async with aclosing(lines):
                await _store(lease, paced(lines))
    except TimeoutError:
        raise Problem(f"The export ran past its limit of {seconds:g} seconds. Narrow it with a filter.") from None


async def _counted(lease: Lease, rows: AsyncIterator[Json]) -> AsyncIterator[Json]:
    async for row in rows:
        lease.rows += 1
        yield row


async def _store(lease: Lease, lines: AsyncIterator[bytes]) -> None:
    pending = bytearray()
    async for line in lines:
        pending += line
        while len(pending) >= CHUNK_BYTES:
            await lease.append(bytes(pending[:CHUNK_BYTES]))
            del pending[:CHUNK_BYTES]
    if pending:
        await lease.append(bytes(pending))
