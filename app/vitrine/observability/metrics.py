"""What /metrics reports. Labels come from settings, never from a caller, so their number is bounded."""

import asyncio
import os
from collections.abc import Callable, Mapping
from functools import cache

import prometheus_client as prometheus
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.multiprocess import MultiProcessCollector
from prometheus_client.registry import Collector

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
_CACHE_BYTES = prometheus.Gauge(
    "vitrine_cache_bytes", "What each cache of a source holds.", ["source", "cache"], multiprocess_mode="livesum"
)
GAUGE_SECONDS = 1
_cache_series: set[tuple[str, str]] = set()
_refreshers: list[Callable[[], None]] = []


class Readings(Collector):
    """Gauges that the answering worker fills for one scrape. None is kept, so a source that is gone has no series."""

    def __init__(self) -> None:
        self.source_status = GaugeMetricFamily(
            "vitrine_source_status", "1 for the status that a source has.", labels=["source", "kind", "status"]
        )
        self.source_documents = GaugeMetricFamily(
            "vitrine_source_documents", "A source's published documents.", labels=["source"]
        )
        self.source_lag = GaugeMetricFamily("vitrine_source_lag_seconds", "How old a mirror is.", labels=["source"])
        self.settings_status = GaugeMetricFamily(
            "vitrine_settings_status", "1 for the status that vitrine.yaml has.", labels=["status"]
        )

    def collect(self) -> list[GaugeMetricFamily]:
        return list(vars(self).values())


def count_busy(reason: str) -> None:
    _BUSY.labels(reason).inc()


def set_gauges(scheduler: Scheduler, cache_bytes: Mapping[str, Mapping[str, int]]) -> None:
    """`cache_bytes` is by source, and then by cache."""
    _QUERIES.labels("running").set(scheduler.queue.running)
    _QUERIES.labels("waiting").set(scheduler.queue.waiting)
    _QUERY_BYTES.set(scheduler.memory.used)
    _cache_series.update((source, name) for source, caches in cache_bytes.items() for name in caches)
    for source, name in _cache_series:  # Workers cannot delete a series, so that of a removed source reads 0.
        _CACHE_BYTES.labels(source, name).set(cache_bytes.get(source, {}).get(name, 0))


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


def exposition(readings: Readings) -> bytes:
    for refresh in _refreshers:
        refresh()
    kept = prometheus.REGISTRY
    if SHARED_FOLDER in os.environ:
        kept = prometheus.CollectorRegistry()
        MultiProcessCollector(kept)  # type: ignore[no-untyped-call]
    return prometheus.generate_latest(kept) + prometheus.generate_latest(readings)
