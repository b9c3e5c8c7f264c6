from dataclasses import replace

import pytest

from vitrine.database.tables import audit_records
from vitrine.observability.activity import Calls, Interval, call_groups, commonest, timeline
from vitrine.observability.audit import MISSES

pytestmark = pytest.mark.anyio

START = 1_800_000_000
SHOP = Calls(["shop"], START)


def record(second, outcome="ok", ms=1, endpoint="shop", query="*", **more):
    fixed = {
        "caller": "config:agent",
        "endpoint_version": "1",
        "tool": "groq_query",
        "arguments": None,
        "in_console": False,
    }
    when = {"at": int((START + second) * 1000), "microseconds": ms * 1000}
    return fixed | when | {"endpoint": endpoint, "query": query, "outcome": outcome} | more


async def store(database, records):
    await database.run(lambda connection: connection.execute(audit_records.insert(), records))


async def test_a_timeline_counts_and_times_each_interval(database):
    first = [record(59.9, ms=ms) for ms in range(1, 101)]
    third = [record(120, "error", 4), record(121, "warning", 5), record(122, "empty", 6)]
    await store(database, [record(-1), *first, *third, record(180), record(70, endpoint="other")])
    intervals, total = await timeline(database, SHOP, step=60, steps=3)
    assert total == Interval(START, 103, 1, 1, 1, 49, 95)
    assert intervals == [
        Interval(START, 100, 0, 0, 0, 50, 95),
        Interval(START + 60),
        Interval(START + 120, 3, 1, 1, 1, 5, 6),
    ]
    _, everything = await timeline(database, Calls(["*"], START), step=180, steps=1)
    assert everything.calls == 104


async def test_a_busy_interval_is_counted_exactly_and_timed_by_a_fair_sample(database, monkeypatch):
    monkeypatch.setattr("vitrine.observability.activity.INTERVAL_SAMPLE", 100)
    routine = [record(1, ms=ms) for _ in range(200) for ms in (900, 2, 2, 2, 2, 2, 2, 2, 1, 1)]
    await store(database, [*routine, record(61, ms=7)])
    intervals, _ = await timeline(database, SHOP, step=60, steps=2)
    assert intervals == [Interval(START, 2000, 0, 0, 0, 2, 900), Interval(START + 60, 1, 0, 0, 0, 7, 7)]


async def test_a_refusal_is_an_error_that_takes_no_time_and_the_playground_is_left_out(database):
    await store(
        database, [record(1, "refused", 0), record(2, ms=8), record(61, "refused", 0), record(3, in_console=True)]
    )
    intervals, _ = await timeline(database, SHOP, step=60, steps=2)
    assert intervals == [
        Interval(START, 2, 1, 0, 0, 8, 8),
        Interval(START + 60, 1, 1),
    ]


async def test_calls_are_grouped_with_the_commonest_fruitless_searches_first(database):
    failures = [record(second, "error", query="*[") for second in (1, 2, 3)]
    searches = [
        record(4, "empty", query="Gift cards", tool="search", arguments='{"limit":5}'),
        record(5, "empty", query="gift cards ", tool="search", arguments='{"limit":9}', caller="stored:bot"),
        record(6, "empty", query="sofa", tool="search"),
    ]
    others = [record(7, "empty"), record(8), record(-1, "error"), record(9, "error", endpoint="other")]
    await store(database, [*failures, *searches, *others])
    misses = replace(SHOP, outcomes=MISSES)
    groups, count = await call_groups(database, misses, start=0, limit=10)
    assert [(group.query, group.outcome, group.times, group.callers, group.last) for group in groups] == [
        ("gift cards ", "empty", 2, 2, START + 5),
        ("sofa", "empty", 1, 1, START + 6),
        ("*", "empty", 1, 1, START + 7),
        ("*[", "error", 3, 1, START + 3),
    ]
    assert await call_groups(database, misses, start=1, limit=2) == (groups[1:3], count) == (groups[1:3], 4)
    assert await call_groups(database, replace(misses, endpoints=[]), start=0, limit=10) == ([], 0)
    assert await call_groups(database, replace(misses, caller="nul\x00"), start=0, limit=10) == ([], 0)
    assert await commonest(database, SHOP, "caller") == ["config:agent", "stored:bot"]
