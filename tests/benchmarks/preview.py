"""The cost of the console's preview, against one pass over the documents.

    python -m tests.benchmarks.preview [--documents 50000]

One pass is a bare walk over every field of every document, which is the least that finding references and fields
could take. Each timed preview has a filter that the engine has not seen before, as while an editor types.
"""

import argparse
import asyncio
import statistics
import sys
import time

from tests.benchmarks.corpus import movies
from vitrine.content.preview import contents, preview
from vitrine.content.view import Scope
from vitrine.settings.config import Limits
from vitrine.sources.file import FileSettings, FileSource

RUNS = 9
SAVED = Scope(groq_filter='_type in ["movie", "person", "genre"]', hidden_fields={"movie": ["budget"]})
CHANGES = {
    "untick a type": ('_type in ["movie", "genre", "unused{run}"]', SAVED.hidden_fields),
    "tick every type but one": ('_type != "company" && _id != "unused{run}"', SAVED.hidden_fields),
    "a condition on one type": ('_type == "movie" && vote_average > 5.{run}', SAVED.hidden_fields),
    "a condition on every document": ("length(coalesce(name, title, path)) > 8.{run}", SAVED.hidden_fields),
    "through a reference": ('_type != "movie" || poster->width > 1280.{run}', SAVED.hidden_fields),
    "hide fields at any depth": (SAVED.groq_filter + ' && _id != "unused{run}"', {"*": ["character", "gender"]}),
}


def walk(value):
    for item in value.values() if type(value) is dict else value:
        if type(item) is dict or type(item) is list:
            walk(item)


async def milliseconds(work):
    started = time.process_time()
    await work
    return (time.process_time() - started) * 1000


def report(name, cost, target, note=""):
    print(f"  {name:32}{cost:8.1f} ms {cost / target:6.2f} passes  {'met' if cost <= target else 'MISSED'}  {note}")
    return cost <= target


async def measure(count):
    path = movies(count)
    source = FileSource(FileSettings(file=path), Limits(), None)
    async with source.open(Scope(), None) as view:
        documents = await view.query("*")

    async def one_pass():
        walk(documents)

    target = statistics.median([await milliseconds(one_pass()) for _ in range(RUNS)])
    inventory = await milliseconds(contents(source, "published", None))
    print(f"{count:,} documents, CPU time. Target: one pass, {target:.0f} ms")
    met = report("inventory, once a source", inventory, target)
    for name, (groq_filter, hidden_fields) in CHANGES.items():
        scopes = [Scope(groq_filter=groq_filter.format(run=run), hidden_fields=hidden_fields) for run in range(RUNS)]
        times = [await milliseconds(preview(source, SAVED, scope, None, Limits().query_seconds)) for scope in scopes]
        met &= report(name, statistics.median(times), target, f"(first {times[0]:.0f} ms)")
    return met


if __name__ == "__main__":
    options = argparse.ArgumentParser(description=__doc__)
    options.add_argument("--documents", type=int, default=50_000)
    sys.exit(not asyncio.run(measure(options.parse_args().documents)))
