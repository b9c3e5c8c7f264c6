"""Mixed calls from many clients through the balancer, while content and an endpoint change. Needs Linux.

    python -m tests.benchmarks.soak [--minutes 10] [--clients 64]

Each answer is checked: it is no older than the last write that finished before the call, shows no half of a
transaction, obeys the caller's own filter, and holds nothing hidden.
"""

import argparse
import json
import random
import sys
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import httpx
import psycopg

from tests.benchmarks.corpus import movies
from tests.benchmarks.exports import megabytes
from tests.serving import Agent
from tests.stack import stack

ACCOUNTS = 200
HIDDEN = "zzhidden"
UPSERT = (
    "INSERT INTO documents VALUES ('soak', %s, %s) ON CONFLICT (dataset, id) DO UPDATE SET document = excluded.document"
)
ENDPOINT = """
sources: [soak]
instructions: Edition {0}.
groqFilter: _type != "{1}" && _id != "edition-{0}"
hiddenFields: {{"*": [note], movie: [budget]}}
linkResolver: '"/{0}"'
"""


class Writer:
    """`generation` and `edition` count the finished writes of content and of the endpoint."""

    def __init__(self, running, connection):
        self._running, self._connection = running, connection
        self.generation = self.edition = 0
        self._write([(f"account-{n}", {"_type": "account", "n": n, "note": HIDDEN}) for n in range(ACCOUNTS)])
        self.write_content()
        self.write_endpoint()

    def write_content(self):
        value = {"_type": "pair", "generation": self.generation + 1, "note": HIDDEN, "to": {"_ref": "vault"}}
        churn = f"churn-{random.randrange(500)}", {"_type": "churn", "value": random.random(), "items": [1, 2]}
        self._write([("left", value), ("right", value), ("vault", {"_type": HIDDEN, "name": HIDDEN}), churn])
        self.generation += 1

    def write_endpoint(self):
        file = self._running.config.with_name("soak.yaml")
        file.write_text(ENDPOINT.format(self.edition + 1, HIDDEN))
        self._running.vitrine("endpoint", "apply", "--force", file)
        self.edition += 1

    def _write(self, documents):
        with self._connection.transaction():
            self._connection.cursor().executemany(UPSERT, [(key, json.dumps(value)) for key, value in documents])


def fresh_and_whole(agent, writer):
    generation, edition = writer.generation, writer.edition
    left, right = agent.query('*[_type == "pair"]{..., "to": to->}')
    assert left["generation"] == right["generation"] >= generation and int(left["_url"][1:]) >= edition
    assert left["to"] is None and "note" not in left


def own_filter(agent, writer):
    least = random.uniform(0, ACCOUNTS - 1)
    found = agent.query('*[_type == "account"] | order(n).n', groqFilter=f"n > {least}")
    assert found == list(range(int(least) + 1, ACCOUNTS))


def films(agent, writer):
    longer = random.randrange(90, 150)
    query = (
        '*[_type == "movie" && runtime > $n] | order(runtime desc)[0...5]{runtime, budget, "by": cast[0].person->name}'
    )
    rows = agent.query(query, {"n": longer})
    assert len(rows) == 5 and all(row["runtime"] > longer and row["budget"] is None and row["by"] for row in rows)


def search(agent, writer):
    assert agent.query('count(*[_type == "account" && note match $word])', {"word": HIDDEN}) == 0


def context(agent, writer):
    edition, text = writer.edition, agent.text("initial_context")
    assert HIDDEN not in text and int(text.partition("Edition ")[2].partition(".")[0]) >= edition


def schema(agent, writer):
    text = agent.text("schema_explorer", {"type": "movie"})
    assert "runtime" in text and "budget" not in text


def array(agent, writer):
    arguments = {"mode": "range", "documentId": f"movie-{random.randrange(100)}", "field": "cast"}
    assert json.loads(agent.text("array_field_reader", arguments))["items"]


MIX = {fresh_and_whole: 30, own_filter: 30, films: 15, search: 5, context: 5, schema: 5, array: 10}


def client(running, writer, deadline):
    outcomes = Counter()
    with httpx.Client(base_url=running.url, timeout=120, verify=False) as http:
        agent = Agent(http, "soak", running.tokens["admin"])
        while time.monotonic() < deadline:
            check = random.choices(list(MIX), list(MIX.values()))[0]
            try:
                check(agent, writer)
                outcomes["right"] += 1
            except Exception as error:
                outcomes[f"WRONG in {check.__name__}: {error!r}"[:200]] += 1
    return outcomes


def repeat(action, pause, deadline):
    while time.monotonic() < deadline:
        action()
        time.sleep(pause)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--minutes", type=float, default=10)
    parser.add_argument("--clients", type=int, default=64)
    parser.add_argument("--documents", type=int, default=50_000)
    options = parser.parse_args()
    sources = {"shop": {"dataset": "shop"}, "soak": {"dataset": "soak"}}
    with (
        stack(sources=sources, limits={"callsPerMinute": 10**6}) as running,
        psycopg.connect(running.owner_url, autocommit=True) as connection,
        ThreadPoolExecutor(options.clients + 2) as threads,
    ):
        running.vitrine("import", movies(options.documents), "--dataset", "soak")
        writer, deadline = Writer(running, connection), time.monotonic() + options.minutes * 60
        writers = [
            threads.submit(repeat, writer.write_content, 0.1, deadline),
            threads.submit(repeat, writer.write_endpoint, 10, deadline),
        ]
        clients = [threads.submit(client, running, writer, deadline) for _ in range(options.clients)]
        for tenth in range(1, 11):
            time.sleep(options.minutes * 6)
            resident = [f"{megabytes(gateway.process.pid, 'VmRSS'):.0f} MB" for gateway in running.gateways]
            print(f"{tenth * options.minutes / 10:5.1f} min   resident: {', '.join(resident)}", flush=True)
        outcomes = sum((each.result() for each in clients), Counter())
        for each in writers:
            each.result()
    print(f"{writer.generation:,} content edits, {writer.edition} endpoint edits")
    print(*(f"{count:9,} {outcome}" for outcome, count in outcomes.most_common(10)), sep="\n")
    sys.exit(set(outcomes) != {"right"})


if __name__ == "__main__":
    main()
