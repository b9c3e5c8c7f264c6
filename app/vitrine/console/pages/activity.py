"""Calls, errors and latency over time, and the calls that show what the instructions or the content lack."""

import asyncio
import time
from dataclasses import replace
from typing import Annotated, NamedTuple

from fastapi import Query, Response

from vitrine.console.access import EditorPage
from vitrine.console.charts import Chart
from vitrine.console.guard import console_router
from vitrine.console.page import Page
from vitrine.observability.activity import MAX_CHOICES, Calls, call_groups, commonest, timeline
from vitrine.observability.audit import MISSES, Outcome
from vitrine.settings.history import History

PAGE_ROWS = 50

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
OUTCOMES: dict[Outcome, tuple[str, str]] = {  # each with its label, and the class that colours it
    "empty": ("No results", "calm"),
    "warning": ("Warning", "warn"),
    "error": ("Failed", "bad"),
    "refused": ("Refused", "bad"),
    "cancelled": ("Cancelled", ""),
    "ok": ("Answered", "good"),
}


@router.get("/activity")
@router.get("/endpoints/{name}/activity")
async def activity(
    page: EditorPage,
    period: str = "day",
    outcome: str = "",
    tool: str = "",
    caller: str = "",
    start: Annotated[int, Query(ge=0, lt=2**31)] = 0,
) -> Response:
    """`outcome`, `tool` and `caller` filter the list, and not the figures or the charts."""
    if page.name:
        await page.read_endpoint()
    period = period if period in PERIODS else "day"
    _, step, steps = PERIODS[period]
    database, calls = page.gateway.database, await readable_calls(page, (time.time() // step + 1 - steps) * step)
    listed = replace(calls, outcomes=[each for each in OUTCOMES if each == outcome] or MISSES)
    await page.gateway.audit.flush()
    (intervals, total), (groups, group_count), tools, callers = await asyncio.gather(
        timeline(database, calls, step=step, steps=steps),
        call_groups(database, replace(listed, tool=tool, caller=caller), start=start, limit=PAGE_ROWS),
        commonest(database, listed, "tool"),
        commonest(database, listed, "caller"),
    )
    return page.show(
        "activity.html",
        periods=PERIODS,
        outcomes=OUTCOMES,
        chosen={"period": period, "outcome": outcome, "tool": tool, "caller": caller},
        choices={"tool": tools, "caller": callers},
        max_choices=MAX_CHOICES,
        intervals=intervals,
        total=total,
        groups=groups,
        group_count=group_count,
        start=start,
        page_rows=PAGE_ROWS,
        calls=Chart.up_to(max(2, *(interval.calls for interval in intervals)), steps),
        latency=Chart.up_to(max(interval.p95_ms or 0 for interval in intervals) or 1, steps),
    )


async def readable_calls(page: Page, since: float) -> Calls:
    """The calls that this editor may read: those to the page's endpoint, or else to all that their token opens."""
    without = [
        (name, *foreign)
        for name in await page.store.names_ever_deleted()
        for foreign in History(await page.store.history(name)).current.foreign_periods
    ]
    return Calls([page.name] if page.name else page.caller.endpoints, since, without)
