"""How long each page of the console takes over HTTP, for a small source and a large one.

python -m tests.benchmarks.console [--documents 500 50000] [--calls 2000]
"""

import argparse
import statistics
import time
from functools import partial
from tempfile import TemporaryDirectory

from tests.app.console.editing import Editor
from tests.benchmarks.corpus import movies
from tests.serving import ADMIN_TOKEN, Site

RUNS = 15
TARGET_MS = 100  # what a person takes for instant
ENDPOINT = "/endpoints/default"
TABS = ("", "/playground", "/connect", "/activity", "/history", "/history/2", "/yaml")


def requests(admin):
    """Each page's name, and a function of the run's number that asks for it."""
    form = admin.form()
    for path in ("/sign-in", "", "/new", "/tokens", "/sources", "/activity", *(ENDPOINT + tab for tab in TABS)):
        yield f"GET /console{path}", partial(lambda path, _: admin.request("GET", path), path)
    unsent = {name: value for name, value in form.items() if name != "submission"}  # as the page's script previews
    yield (
        "preview a new filter",
        lambda run: admin.request("POST", ENDPOINT, unsent | {"condition": f"runtime > {run}"}),
    )
    query = {"form_key": admin.form_key, "argument:query": '*[_type == "movie"][0...3]'}
    yield "run a query", lambda _: admin.request("POST", f"{ENDPOINT}/playground?tool=groq_query", query)
    seen = int(form["seen"][0])
    yield "save", lambda run: admin.request("POST", ENDPOINT, form | {"title": run, "seen": seen + run, "save": ""})


def timed(request, run):
    started = time.perf_counter()
    response = request(run)
    assert response.status_code in (200, 303), response.text
    return (time.perf_counter() - started) * 1000


def measure(count, calls):
    with TemporaryDirectory() as folder:
        site = Site(folder, endpoints="database", sources={"content": {"file": movies(count)}})
        with site.serve() as server:
            admin = Editor(server.agent.http, ADMIN_TOKEN)
            admin.post("/new", name="default", title="Films", source="content")
            print(f"{count:,} documents, {calls:,} audited calls. Target: {TARGET_MS} ms")
            first = timed(lambda _: admin.request("GET", ENDPOINT), 0)
            print(f"  {'first preview, which loads the source':48}{first:8.1f} ms")
            admin.save(which_types="all")
            admin.save(which_types="ticked", type=["movie", "person", "genre"], hide="movie budget")
            for call in range(calls):
                server.agent.call("groq_query", {"query": f'*[_id == "movie-{call}"].title'})
            for name, request in requests(admin):
                median = statistics.median(timed(request, run) for run in range(RUNS))
                print(f"  {name:48}{median:8.1f} ms  {'met' if median <= TARGET_MS else 'MISSED'}")


if __name__ == "__main__":
    options = argparse.ArgumentParser(description=__doc__)
    options.add_argument("--documents", type=int, nargs="+", default=[500, 50_000])
    options.add_argument("--calls", type=int, default=2000)
    arguments = options.parse_args()
    for count in arguments.documents:
        measure(count, arguments.calls)
