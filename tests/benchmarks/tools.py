"""Times the schema tools and a checked query through a real gateway: first call, later calls, and after a write.

python -m tests.benchmarks.tools [--documents 500000]
"""

import argparse
import json
from statistics import median
from tempfile import TemporaryDirectory
from time import perf_counter

from tests.benchmarks.corpus import movies
from tests.serving import Site
from vitrine.content.schema import Inference, Schema
from vitrine.sources.files import read_documents
from vitrine_groq import Budget

LATER_CALLS = 50
CALLS = {
    "initial_context": ("initial_context", {}),
    "schema_explorer movie": ("schema_explorer", {"type": "movie"}),
    "groq_query, a misspelt field": ("groq_query", {"query": '*[_type == "movie"][0...5]{titel, runtime}'}),
    "groq_query, first page of *": ("groq_query", {"query": "*"}),
}


def milliseconds(work, *arguments, **options):
    started = perf_counter()
    work(*arguments, **options)
    return (perf_counter() - started) * 1000


def through_a_gateway(corpus):
    print(f"{'':32}{'first call':>12}{'later calls':>14}{'bytes':>8}")
    with TemporaryDirectory() as folder:
        site = Site(folder, sources={"content": {"file": corpus}})
        with site.serve() as server:
            agent = server.agent
            for number, (name, call) in enumerate(CALLS.items()):
                # A View of its own for each, so that none finds the schema that another inferred. Reading a document
                # that is not there loads the source and makes the View, and leaves its schema alone.
                view = {"groqFilter": f'_id != "none-{number}"'}
                agent.call("array_field_reader", {"mode": "range", "documentId": "", "field": ""}, **view)
                first = milliseconds(agent.text, *call, **view)
                later = median(milliseconds(agent.text, *call, **view) for _ in range(LATER_CALLS))
                print(f"{name:32}{first:>9.0f} ms{later:>11.1f} ms{len(agent.text(*call, **view).encode()):>8}")


def after_a_write(corpus):
    inference = Inference()
    for document in read_documents(corpus):
        inference.add(document)

    def examine_every_field():
        schema = Schema(inference, None)
        schema.budget = Budget()
        for each in schema.documents:
            for name in each.names():
                each.field(name)

    def rewrite(film):
        inference.remove(film)
        inference.add(json.loads(json.dumps(film)))
        examine_every_field()

    whole = milliseconds(examine_every_field)
    films = list(inference.collections["movie"].documents.values())[:LATER_CALLS]
    changed = median(milliseconds(rewrite, film) for film in films)
    print(f"Examining every field: {whole:.0f} ms. Again after one film changes: {changed:.2f} ms.")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--documents", type=int, default=500_000)
    count = parser.parse_args().documents
    print(f"{count:,} documents. No target is set; later calls and a write should not grow with the content.")
    through_a_gateway(movies(count))
    after_a_write(movies(count))


if __name__ == "__main__":
    main()
