import pytest

from vitrine.database.tables import audit_records
from vitrine.observability.activity import Interval, Trouble, timeline, troubles

pytestmark = pytest.mark.anyio

START = 1_800_000_000


def record(second, outcome="ok", ms=1, endpoint="shop", query="*"):
    fixed = {"caller": "config:agent", "endpoint_version": "1", "tool": "groq_query"}
    when = {"at": int((START + second) * 1000), "microseconds": ms * 1000}
    return fixed | when | {"endpoint": endpoint, "query": query, "outcome": outcome}


async def store(database, records):
    await database.run(lambda connection: connection.execute(audit_records.insert(), records))


async def test_a_timeline_counts_and_times_each_interval(database):
    first = [record(59.9, ms=ms) for ms in range(1, 101)]
    third = [record(120, "error", 4), record(121, "warning", 5), record(122, "empty", 6)]
    await store(database, [record(-1), *first, *third, record(180), record(70, endpoint="other")])
    assert await timeline(database, ["shop"], since=START, step=60, steps=3) == [
        Interval(START, 100, 0, 0, 0, 50, 95),
        Interval(START + 60),
        Interval(START + 120, 3, 1, 1, 1, 5, 6),
    ]
    [everything] = await timeline(database, ["*"], since=START, step=180, steps=1)
    assert everything.calls == 104


async def test_troubles_are_grouped_and_kept_to_the_endpoints_asked_for(database):
    failures = [record(1, "error", query="*["), record(3, "error", query="*["), record(2, "empty")]
    await store(database, [*failures, record(4), record(-1, "error"), record(5, "error", endpoint="other")])
    assert await troubles(database, ["shop"], since=START) == [
        Trouble("shop", "groq_query", "*[", "error", 2, START + 3),
        Trouble("shop", "groq_query", "*", "empty", 1, START + 2),
    ]
    assert await troubles(database, [], since=START) == []
