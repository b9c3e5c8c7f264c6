import sqlite3
import time
from contextlib import closing

import httpx
import pytest

from tests.databases import wait_until
from tests.serving import TOKEN, Agent, Site
from vitrine.auth.caller import OPERATOR
from vitrine.database.tables import audit_records
from vitrine.observability import audit
from vitrine.observability.audit import AuditLog
from vitrine.runtime.errors import Unavailable

DOCUMENTS = [{"_id": "a", "_type": "post", "title": "Confidential"}]


def stored(site):
    with closing(sqlite3.connect(site.folder / ".vitrine" / "vitrine.db")) as connection:
        connection.row_factory = sqlite3.Row
        return [dict(row) for row in connection.execute("SELECT * FROM audit_records ORDER BY id")]


async def queries(database):
    return [row.query for row in await database.read(lambda c: c.execute(audit_records.select().order_by("id")).all())]


def note(log, query):
    with log.call(OPERATOR, "shop", "1", "groq_query", {"query": query}) as call:
        call.answered(1, False)


def test_every_call_is_recorded_by_shutdown_with_no_content_and_no_secret(tmp_path):
    site = Site(tmp_path, DOCUMENTS)
    with site.serve() as server:
        server.agent.query("*[_id != $id]", {"id": "a private parameter"})
        server.agent.query('*[_id == "b"]')
        server.agent.query('*[_type == "post"]{titel}')
        server.agent.call("groq_query", {"query": "*["})
        server.agent.post("tools/call", {"name": "made_up"})
    records = stored(site)
    assert [(record["tool"], record["query"], record["rows"], record["outcome"]) for record in records] == [
        ("groq_query", "*[_id != $id]", 1, "ok"),
        ("groq_query", '*[_id == "b"]', 0, "empty"),
        ("groq_query", '*[_type == "post"]{titel}', 1, "warning"),
        ("groq_query", "*[", None, "error"),
        ("(unknown)", None, None, "error"),
    ]
    assert {(record["caller"], record["endpoint"]) for record in records} == {("config:agent", "default")}
    assert not any(text in str(records) for text in ("Confidential", "private", TOKEN))


def test_records_are_written_while_serving_and_name_the_endpoints_version(tmp_path):
    site = Site(tmp_path, DOCUMENTS)
    with site.in_process() as agent:
        agent.http.get("/readyz")
        agent.query("1")
        site.write_endpoint("default", title="Edited")
        agent.query("2")
        wait_until(lambda: len(stored(site)) == 2, "the audit records")
    assert len({record["endpoint_version"] for record in stored(site)}) == 2


@pytest.mark.anyio
async def test_any_query_text_can_be_stored(database):
    log = AuditLog(database, 30)
    for query in ("nul\x00", "x" * 100_000, {"not": "text"}):
        note(log, query)
    await log.close()
    assert await queries(database) == ["nul\ufffd", "x" * audit.MAX_QUERY_CHARACTERS, None]


def test_a_client_that_hangs_up_cancels_its_query(tmp_path):
    site = Site(
        tmp_path, [{"_id": f"n{n}", "_type": "number", "n": n} for n in range(3000)], limits={"querySeconds": 60}
    )
    endless = "count(*[count(*[count(*[n * ^.n == ^.^.n + 0.5]) > 0]) > 0])"
    with site.serve() as server:
        server.agent.query("1")
        with pytest.raises(httpx.ReadTimeout), httpx.Client(base_url=server.url, timeout=1) as impatient:
            Agent(impatient).query(endless)
    assert [record["outcome"] for record in stored(site)] == ["ok", "cancelled"]


@pytest.mark.anyio
async def test_a_bounded_number_of_records_wait_out_an_outage(database, monkeypatch, caplog):
    async def away(_):
        raise Unavailable("away")

    monkeypatch.setattr(audit, "MAX_WAITING_RECORDS", 3)
    monkeypatch.setattr(audit, "BATCH_RECORDS", 2)
    log = AuditLog(database, 30)
    with monkeypatch.context() as outage:
        outage.setattr(database, "run", away)
        for query in "abcd":
            note(log, query)
            await log.flush()
    await log.close()
    assert await queries(database) == ["a", "b", "c"]
    assert caplog.text.count("Audit records wait") == 1


@pytest.mark.anyio
async def test_records_past_their_retention_are_deleted(database, monkeypatch):
    monkeypatch.setattr(audit, "BATCH_RECORDS", 2)
    log = AuditLog(database, days=2)
    for days in (5, 4, 3, 1):
        with monkeypatch.context() as past:
            past.setattr(time, "time_ns", lambda days=days: int((time.time() - days * 86_400) * 1e9))
            note(log, f"{days} days ago")
    await log.flush()
    await log.prune()
    assert await queries(database) == ["1 days ago"]
