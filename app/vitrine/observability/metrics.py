"""What /metrics reports. Labels come from settings, never from a caller, so their number is bounded."""

import asyncio
import os
from collections.abc import Callable, Mapping
from functools import cache

import prometheus_client as prometheus
from prometheus_client.multiprocess import MultiProcessCollector

from vitrine.runtime.scheduler import Scheduler

CONTENT_TYPE = prometheus.CONTENT_TYPE_PLAIN_0_0_4
SHARED_FOLDER = "PROMETHEUS_MULTIPROC_DIR"
"""Set before this module is imported, it makes each worker report the sum of all."""

_CALLS = prometheus.Counter("vitrine_tool_calls", "Tool calls, by how they ended.", ["endpoint", "tool", "outcome"])
_SECONDS = prometheus.Histogram(
    "vitrine_tool_call_seconds",
    "How long tool calls took.",
    ["endpoint", "tool"],
    buckets=(0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10, 60),
)
REFUSALS = prometheus.Counter("vitrine_refusals", "Requests turned away before any tool, by HTTP status.", ["status"])
LOST_RECORDS = prometheus.Counter("vitrine_audit_records_lost", "Audit records that could not be kept.")
_BUSY = prometheus.Counter("vitrine_busy_refusals", "Calls refused as busy, by what was full.", ["reason"])
_QUERIES = prometheus.Gauge(
    "vitrine_costly_queries", "Costly queries, running or waiting.", ["state"], multiprocess_mode="livesum"
)
_QUERY_BYTES = prometheus.Gauge("vitrine_query_memory_bytes", "What running queries hold.", multiprocess_mode="livesum")
SOURCE_LAG = prometheus.Gauge(
    "vitrine_source_lag_seconds", "How old a CMS source's mirror is.", ["source"], multiprocess_mode="mostrecent"
)
_CACHE_BYTES = prometheus.Gauge(
    "vitrine_cache_bytes", "What each cache of a source holds.", ["source", "cache"], multiprocess_mode="livesum"
)
GAUGE_SECONDS = 1
_refreshers: list[Callable[[], None]] = []


def count_busy(reason: str) -> None:
    _BUSY.labels(reason).inc()


def set_gauges(scheduler: Scheduler, cache_bytes: Mapping[str, Mapping[str, int]]) -> None:
    """`cache_bytes` is by source, and then by cache."""
    _QUERIES.labels("running").set(scheduler.queue.running)
    _QUERIES.labels("waiting").set(scheduler.queue.waiting)
    _QUERY_BYTES.set(scheduler.memory.used)
    for source, caches in cache_bytes.items():
        for name, size in caches.items():
            _CACHE_BYTES.labels(source, name).set(size)


async def keep_gauges_fresh(refresh: Callable[[], None]) -> None:
    """Calls `refresh` at each scrape, and regularly too, since a scrape reaches only one of several workers."""
    _refreshers.append(refresh)
    try:
        while True:
            refresh()
            await asyncio.sleep(GAUGE_SECONDS)
    finally:
        _refreshers.remove(refresh)


def count_call(endpoint: str, tool: str, outcome: str, seconds: float) -> None:
    calls, times = _series(endpoint, tool, outcome)
    calls.inc()
    times.observe(seconds)


@cache
def _series(endpoint: str, tool: str, outcome: str) -> tuple[prometheus.Counter, prometheus.Histogram]:
    """Looking labels up costs more than counting."""
    return _CALLS.labels(endpoint, tool, outcome), _SECONDS.labels(endpoint, tool)


def exposition() -> bytes:
    for refresh in _refreshers:
        refresh()
    if SHARED_FOLDER not in os.environ:
        return prometheus.generate_latest()
    workers = prometheus.CollectorRegistry()
    MultiProcessCollector(workers)  # type: ignore[no-untyped-call]
    return prometheus.generate_latest(workers)
