"""Calls, errors and latency over time, and the queries that show what the instructions or the content lack."""

import asyncio
import time
from typing import NamedTuple

from fastapi import Response

from vitrine.console.access import EditorPage
from vitrine.console.charts import Chart
from vitrine.console.guard import console_router
from vitrine.observability.activity import timeline, troubles
from vitrine.settings.history import History

router = console_router()


class Period(NamedTuple):
    label: str
    step: int  # seconds
    steps: int


PERIODS = {
    "hour": Period("Hour", 60, 60),
    "day": Period("Day", 1800, 48),
    "week": Period("Week", 4 * 3600, 42),
    "month": Period("30 days", 86_400, 30),
}


@router.get("/activity")
@router.get("/endpoints/{name}/activity")
async def activity(page: EditorPage, period: str = "day") -> Response:
    if page.name:
        await page.read_endpoint()
    chosen = period if period in PERIODS else "day"
    _, step, steps = PERIODS[chosen]
    since = (time.time() // step + 1 - steps) * step
    database, endpoints = page.gateway.database, [page.name] if page.name else page.caller.endpoints
    store = page.gateway.endpoints.store
    without = [
        (name, *foreign)
        for name in await store.names_ever_deleted()
        for foreign in History(await store.history(name)).current.foreign_periods
    ]
    await page.gateway.audit.flush()
    intervals, (total,), troubled = await asyncio.gather(
        timeline(database, endpoints, since=since, step=step, steps=steps, without=without),
        timeline(database, endpoints, since=since, step=step * steps, steps=1, without=without),
        troubles(database, endpoints, since=since, without=without),
    )
    return page.show(
        "activity.html",
        periods=PERIODS,
        chosen=chosen,
        intervals=intervals,
        total=total,
        troubles=troubled,
        calls=Chart.up_to(max(2, *(interval.calls for interval in intervals)), steps),
        latency=Chart.up_to(max(interval.p95_ms or 0 for interval in intervals) or 1, steps),
    )
