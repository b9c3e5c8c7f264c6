"""What the audit log says of a stretch of time. Times are seconds since the epoch; `endpoints` may hold "*"."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

import sqlalchemy as sa

from vitrine.database.database import Database
from vitrine.database.tables import audit_records as records
from vitrine.observability.audit import Outcome

Period = tuple[str, float, float]
"""An endpoint's name, and the time (after, until) whose calls are left out, since a deleted namesake got them."""

TROUBLED: tuple[Outcome, ...] = ("error", "warning", "empty")


@dataclass(frozen=True)
class Interval:
    start: float
    calls: int = 0
    errors: int = 0
    warnings: int = 0
    empty: int = 0
    median_ms: float | None = None
    p95_ms: float | None = None


@dataclass(frozen=True)
class Trouble:
    """Calls that were alike, and that failed, drew a warning or found nothing."""

    endpoint: str
    tool: str
    query: str | None
    outcome: Outcome
    times: int
    last: float


async def timeline(
    database: Database,
    endpoints: Collection[str],
    *,
    since: float,
    step: int,
    steps: int,
    without: Sequence[Period] = (),
) -> list[Interval]:
    """`steps` intervals of `step` seconds each, the quiet ones included. One step gives the totals."""
    number = (records.c.at - _milliseconds(since)) // (step * 1000)
    calls = (
        sa.select(number.label("number"), records.c.outcome, records.c.microseconds)
        .where(_within(endpoints, since, without), records.c.at < _milliseconds(since + step * steps))
        .subquery()
    )
    share = sa.func.cume_dist().over(partition_by=calls.c.number, order_by=calls.c.microseconds)
    ranked = sa.select(calls, share.label("share")).subquery()
    figures = sa.select(
        ranked.c.number,
        sa.func.count(),
        *(sa.func.count().filter(ranked.c.outcome == outcome) for outcome in TROUBLED),
        *(sa.func.min(ranked.c.microseconds).filter(ranked.c.share >= share) for share in (0.5, 0.95)),
    ).group_by(ranked.c.number)

    intervals = [Interval(since + number * step) for number in range(steps)]
    for at, total, errors, warnings, empty, median, p95 in await database.read(lambda c: c.execute(figures).all()):
        intervals[at] = Interval(intervals[at].start, total, errors, warnings, empty, median / 1000, p95 / 1000)
    return intervals


async def troubles(
    database: Database,
    endpoints: Collection[str],
    *,
    since: float,
    outcomes: Collection[Outcome] = TROUBLED,
    limit: int = 50,
    without: Sequence[Period] = (),
) -> list[Trouble]:
    """Most recent first."""
    alike = (records.c.endpoint, records.c.tool, records.c.query, records.c.outcome)
    last = sa.func.max(records.c.at)
    groups = (
        sa.select(*alike, sa.func.count(), last)
        .where(_within(endpoints, since, without), records.c.outcome.in_(outcomes))
        .group_by(*alike)
        .order_by(last.desc())
        .limit(limit)
    )
    rows = await database.read(lambda connection: connection.execute(groups).all())
    return [
        Trouble(endpoint, tool, query, outcome, times, at / 1000) for endpoint, tool, query, outcome, times, at in rows
    ]


def _within(endpoints: Collection[str], since: float, without: Sequence[Period]) -> sa.ColumnElement[bool]:
    recent = records.c.at >= _milliseconds(since)
    for name, after, until in without:
        if until >= since:
            recent &= ~((records.c.endpoint == name) & records.c.at.between(_milliseconds(after), _milliseconds(until)))
    return recent if "*" in endpoints else recent & records.c.endpoint.in_(endpoints)


def _milliseconds(seconds: float) -> int:
    return int(seconds * 1000)
