"""Real gateways that share nothing but their settings and a database."""

import json
import signal
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import httpx2
import pytest
from mcp import Client
from mcp.client.streamable_http import streamable_http_client
from mcp.types import ElicitResult

from tests.app.jobs.exporting import PRODUCTS, Exporter, order, shop, sql
from tests.databases import wait_until
from tests.serving import TOKEN


def kill_mid_job(process, site):
    """It runs only for moments between looks, so that it cannot finish unseen."""

    def has_written():
        process.send_signal(signal.SIGCONT)
        time.sleep(0.03)
        process.send_signal(signal.SIGSTOP)
        return sql(site, "SELECT count(*) FROM job_chunks") != [(0,)]

    try:
        wait_until(has_written, "part of the file")
    finally:
        process.kill()


def test_a_job_outlives_its_gateway(tmp_path, database_url):
    documents = [{"_id": f"n{n:05}", "_type": "note"} for n in range(20_000)]
    site = shop(tmp_path, documents=documents, database=database_url)
    with site.serve() as first:
        job_id = Exporter(first.agent).submit('*{_id, "filler": $filler}', params={"filler": "x" * 1500})
        kill_mid_job(first.process, site)
    assert sql(site, "SELECT status FROM jobs") == [("running",)]

    with site.serve() as second:
        agent = Exporter(second.agent)
        result = agent.result(job_id)
        assert result["rows"] == len(documents)
        assert [row["_id"] for row in agent.rows(result)] == [document["_id"] for document in documents]
        events = agent.ask("jobs_events", job_id=job_id)["events"]
        assert [event["status"] for event in events] == ["queued", "running", "running", "completed"]


def test_fifty_submissions_with_one_key_make_one_job(tmp_path, database_url):
    site, arguments, together = shop(tmp_path, database=database_url), order(), threading.Barrier(50)

    def submit(server):
        together.wait()
        return Exporter(server.agent).submit(**arguments)

    with site.serve() as first, site.serve() as second, ThreadPoolExecutor(50) as threads:
        (job_id,) = set(threads.map(submit, [first, second] * 25))
        assert sql(site, "SELECT id FROM jobs") == [(job_id,)]
        result = Exporter(first.agent).result(job_id)
        assert Exporter(second.agent).rows({"url": result["url"].replace(first.url, second.url)}) == PRODUCTS


@pytest.mark.anyio
async def test_the_official_client_confirms_with_each_half_on_another_replica(tmp_path):
    site = shop(tmp_path, limits={"exportConfirmRows": 10})
    questions, halves = [], []

    async def confirm(context, params):
        questions.append(params.message)
        return ElicitResult(action="accept", content={"confirm": True})

    async def balance(request):
        if request.headers.get("mcp-name") == "groq_export":
            halves.append(second.url if b"requestState" in request.content else first.url)
            request.url = httpx2.URL(f"{halves[-1]}/mcp/default")

    with site.serve() as first, site.serve() as second:
        options = {"headers": {"Authorization": f"Bearer {TOKEN}"}, "event_hooks": {"request": [balance]}}
        async with httpx2.AsyncClient(timeout=120, **options) as http:
            transport = streamable_http_client(f"{first.url}/mcp/default", http_client=http)
            async with Client(transport, elicitation_callback=confirm) as client:
                submitted = json.loads((await client.call_tool("groq_export", order())).content[0].text)
                waited = await client.call_tool("jobs_wait", {"job_id": submitted["job_id"], "include_results": True})
        assert halves == [first.url, second.url]
        assert len(questions) == 1 and "more than 10 rows" in questions[0]
        assert Exporter(first.agent).rows(json.loads(waited.content[0].text)["jobs"][0]["result"]) == PRODUCTS
