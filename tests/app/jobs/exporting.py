"""A shop with exports, and an agent's side of the job tools."""

import json
import secrets
from contextlib import contextmanager
from dataclasses import dataclass

import sqlalchemy as sa

from tests.databases import wait_until
from tests.serving import Agent, Site
from vitrine.database.database import Database
from vitrine.settings.config import load_settings

PRODUCTS = [
    {"_id": f"p{n:02}", "_type": "product", "title": f"Item {n}", "tenant": "acme" if n % 2 else "other", "cost": n}
    for n in range(20)
]
HELD = "* // held"  # under the `gate` fixture, this stops after its first rows


def shop(folder, endpoint=None, documents=PRODUCTS, **settings):
    return Site(folder, documents, {"exports": True} | (endpoint or {}), **settings)


def sql(site, statement):
    database, reads = Database(load_settings(site.config).database), statement.startswith("SELECT")
    try:
        with database.snapshot() if reads else database.transaction() as connection:
            result = connection.execute(sa.text(statement))
            return result.all() if reads else None
    finally:
        database.engine.dispose()


@contextmanager
def exporter(site):
    with site.in_process() as agent:
        yield Exporter(agent)


@dataclass
class Exporter:
    agent: Agent
    url: dict | None = None

    def at(self, endpoint=None, token=None, **url):
        return Exporter(self.agent.at(endpoint, token), url)

    def ask(self, tool, **arguments):
        return json.loads(self.agent.text(tool, arguments, **self.url or {}))

    def refusal(self, tool, **arguments):
        text, failed = self.agent.call(tool, arguments, **self.url or {})
        assert failed, text
        return text

    def submit(self, query="*", **arguments):
        return self.ask("groq_export", **order(query, **arguments))["job_id"]

    def status(self, job_id):
        return self.ask("jobs_status", job_id=job_id)

    def started(self, query=HELD):
        job_id = self.submit(query)
        wait_until(lambda: self.status(job_id)["status"] == "running", "the job to start")
        return job_id

    def result(self, job_id):
        (job,) = self.ask("jobs_wait", job_id=job_id, include_results=True)["jobs"]
        return job["result"]

    def export(self, query="*", **arguments):
        return self.result(self.submit(query, **arguments))

    def get(self, url):
        return self.agent.http.get(url)

    def rows(self, result):
        return [json.loads(line) for line in self.get(result["url"]).raise_for_status().iter_lines()]


def order(query="*", **arguments):
    return {"query": query, "format": "ndjson", "idempotency_key": secrets.token_hex(8)} | arguments
