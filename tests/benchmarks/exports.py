"""What exporting every document costs a gateway: resident memory, and the time of lookups meanwhile. Needs Linux.

    python -m tests.benchmarks.exports [--documents 500000] [--postgresql]

Memory is the process's peak over a job and its download, less what it held before the first job.
"""

import argparse
import random
import re
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path
from statistics import quantiles
from tempfile import TemporaryDirectory

import orjson

from tests.app.jobs.exporting import Exporter, shop
from tests.benchmarks.corpus import movies
from tests.databases import Postgres

TARGET_MEGABYTES = 100
TARGET_P99_MILLISECONDS = 100
LOOKUP_PAUSE_SECONDS = 0.005

SCOPED = {"groqFilter": "defined(_createdAt)", "hiddenFields": {"*": ["_updatedAt"]}}
EXPORTS = [
    ("every document", "default", "*", "ndjson"),
    ("every document", "default", "*", "csv"),
    ("filter and hidden field", "scoped", "*", "ndjson"),
    ("projected, with a join", "default", '*{_id, "name": coalesce(title, name), "poster": poster->path}', "csv"),
    ("ordered", "default", "* | order(_createdAt desc)", "ndjson"),
    ("ordered, scoped", "scoped", "* | order(_createdAt desc)", "ndjson"),
]


def megabytes(pid, measure):
    return int(re.search(rf"{measure}:\s+(\d+)", Path(f"/proc/{pid}/status").read_text())[1]) * 1024 / 1e6


def look_up(agent, ids):
    """In milliseconds."""
    time.sleep(LOOKUP_PAUSE_SECONDS)
    wanted, began = random.choice(ids), time.perf_counter()
    assert agent.query("*[_id == $id][0]", {"id": wanted})["_id"] == wanted
    return (time.perf_counter() - began) * 1000


def export_and_download(agent, query, form):
    """The result, and the seconds until it was ready."""
    began = time.perf_counter()
    job_id = agent.submit(query, format=form)
    while agent.ask("jobs_wait", job_id=job_id)["wait_slice_expired"]:
        pass
    result, seconds = agent.ask("jobs_result", job_id=job_id), time.perf_counter() - began
    assert result["status"] == "completed", result
    with agent.agent.http.stream("GET", result["url"]) as response:
        lines = sum(piece.count(b"\n") for piece in response.iter_bytes())
    assert lines == result["rows"] + (form == "csv"), (lines, result)
    return result, seconds


def measure(server, ids):
    pid, met = server.process.pid, True
    for endpoint in ("default", "scoped"):
        look_up(server.agent.at(endpoint), ids)
    idle = [look_up(server.agent, ids) for _ in range(300)]
    resting = megabytes(pid, "VmRSS")
    print(f"At rest: {resting:.0f} MB resident, lookups' p99 {quantiles(idle, n=100)[-1]:.1f} ms")
    print(f"Targets: at most {TARGET_MEGABYTES} MB added, lookups' p99 within {TARGET_P99_MILLISECONDS} ms\n")
    print(f"{'export':32}{'file MB':>8}{'seconds':>9}{'MB added':>10}{'lookups':>9}{'p99 ms':>8}{'max ms':>8}")
    for name, endpoint, query, form in EXPORTS:
        Path(f"/proc/{pid}/clear_refs").write_text("5")  # resets the peak
        with ThreadPoolExecutor(1) as thread:
            job = thread.submit(export_and_download, Exporter(server.agent.at(endpoint)), query, form)
            times = []
            while len(times) < 2 or not job.done():
                times.append(look_up(server.agent, ids))
        result, seconds = job.result()
        assert result["rows"] == len(ids), result
        added, p99 = megabytes(pid, "VmHWM") - resting, quantiles(times, n=100, method="inclusive")[-1]
        within = added <= TARGET_MEGABYTES and p99 <= TARGET_P99_MILLISECONDS
        met &= within
        figures = f"{result['bytes'] / 1e6:8.0f}{seconds:9.1f}{added:10.0f}{len(times):9}{p99:8.1f}{max(times):8.1f}"
        print(f"{name + ', ' + form:32}{figures}{'' if within else '  MISSED'}", flush=True)
    return met


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--documents", type=int, default=500_000)
    parser.add_argument("--postgresql", action="store_true", help="keep the jobs there, and not in SQLite")
    options = parser.parse_args()
    corpus = movies(options.documents)
    with corpus.open("rb") as lines:
        ids = [orjson.loads(line)["_id"] for line in lines]
    with ExitStack() as stack:
        settings = {"sources": {"content": {"file": corpus}}, "limits": {"callsPerMinute": 10**6}}
        if options.postgresql:
            settings["database"] = stack.enter_context(Postgres(durable=True)).create_database()
        site = shop(stack.enter_context(TemporaryDirectory()), **settings)
        site.write_endpoint("scoped", exports=True, **SCOPED)
        print(f"{len(ids):,} documents, jobs in {'PostgreSQL' if options.postgresql else 'SQLite'}")
        sys.exit(not measure(stack.enter_context(site.serve()), ids))


if __name__ == "__main__":
    main()
