import json
import sqlite3
import time
from contextlib import closing

import httpx
import pytest

from tests.databases import wait_until
from tests.serving import TOKEN, Agent, Site
from vitrine.auth.authorization import authorize
from vitrine.auth.caller import OPERATOR
from vitrine.database.tables import audit_records
from vitrine.observability import audit
from vitrine.observability.audit import AuditLog
from vitrine.runtime.errors import Unavailable
from vitrine.settings.config import AuditSettings
from vitrine.settings.endpoint import Endpoint, EndpointSettings
from vitrine.settings.yaml_files import YamlFile

DOCUMENTS = [{"_id": "a", "_type": "post", "title": "Confidential"}]


def stored(site):
    with closing(sqlite3.connect(site.folder / ".vitrine" / "vitrine.db")) as connection:
        connection.row_factory = sqlite3.Row
        return [dict(row) for row in connection.execute("SELECT * FROM audit_records ORDER BY id")]


async def queries(database):
    return [row.query for row in await database.read(lambda c: c.execute(audit_records.select().order_by("id")).all())]


def note(log, query):
    endpoint = Endpoint("shop", "1", EndpointSettings(sources=["content"]), "content", (), YamlFile("", ""))
    with log.call(authorize(OPERATOR, endpoint, {}), "groq_query", {"query": query}) as call:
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


@pytest.mark.parametrize(
    ("setting", "kept", "queries"),
    [
        ({}, ["absent"], ["*[_id == $id]", "*[_id == $id]", None]),
        ({"arguments": "all"}, ["a", "absent", "Confidential"], ["*[_id == $id]", "*[_id == $id]", "Confidential"]),
        ({"arguments": "none"}, [], [None, None, None]),
    ],
)
def test_arguments_are_kept_as_the_setting_says(tmp_path, setting, kept, queries):
    saved = {"titled": {"description": "By title", "query": "*[title == $query]", "params": {"query": "string"}}}
    site = Site(tmp_path, DOCUMENTS, {"savedQueries": saved}, audit=setting)
    with site.in_process() as agent:
        agent.query("*[_id == $id]", {"id": "a"})
        agent.query("*[_id == $id]", {"id": "absent"})
        agent.text("titled", {"query": "Confidential"})
    arguments = [json.loads(record["arguments"]) for record in stored(site) if record["arguments"]]
    assert [each["params"]["id"] if "params" in each else each["query"] for each in arguments] == kept
    assert [record["query"] for record in stored(site)] == queries


def test_a_miss_keeps_what_shaped_its_view_and_arguments_are_bounded(tmp_path):
    tokens = [{"name": "agent", "secret": TOKEN, "endpoints": ["*"], "claims": {"tenant": "acme", "unread": "x"}}]
    endpoint = {"groqFilter": "tenant == $claims.tenant", "allowPerspectives": ["drafts"]}
    site = Site(tmp_path, DOCUMENTS, endpoint, tokens=tokens)
    with site.in_process() as agent:
        agent.query("*", perspective="drafts", groqFilter="defined(title)", instructions="Not recorded")
        agent.query("*[title == $long]", {"long": "é" * 100_000})
        agent.call("groq_query", {"query": "*[", "params": {"deep": json.loads("[" * 300 + "]" * 300)}})
    shaped, long, deep = stored(site)
    scope = {"perspective": "drafts", "groqFilter": "defined(title)", "claims": {"tenant": "acme"}}
    assert json.loads(shaped["scope"]) == scope
    assert long["arguments"].endswith("é…")
    assert len(long["arguments"].removesuffix("…").encode()) <= audit.MAX_ARGUMENT_BYTES
    assert deep["arguments"] == "…"


def test_counts_of_zero_and_objects_of_empty_lists_found_nothing(tmp_path):
    outcomes = {
        'count(*[_id == "b"])': "empty",
        '{"posts": *[_id == "b"], "more": {"total": count(*[_id == "b"]), "first": *[_id == "b"][0]}}': "empty",
        '{"posts": *[_id == "b"], "total": count(*)}': "ok",
        '*[_id == "a"][0].stock': "ok",
        "count(*) > 5": "ok",
    }
    site = Site(tmp_path, [DOCUMENTS[0] | {"stock": 0}])
    with site.in_process() as agent:
        for query in outcomes:
            agent.query(query)
    assert {record["query"]: record["outcome"] for record in stored(site)} == outcomes


def test_a_known_caller_that_is_refused_is_recorded_and_a_stranger_is_not(tmp_path):
    site = Site(tmp_path, DOCUMENTS, {"groqFilter": "tenant == $claims.tenant"})
    site.write_endpoint("broken", groqFilter="secret ==")
    with site.in_process() as agent:
        callers = [agent, agent.at("broken"), agent.at("X" * 500), agent.at(token="wrong")]
        assert [each.post("tools/list").status_code for each in callers] == [403, 503, 403, 401]
    assert [(record["endpoint"], record["outcome"], record["refusal"][:30]) for record in stored(site)] == [
        ("default", "refused", "This token lacks a claim that "),
        ("broken", "refused", "This endpoint's settings canno"),
    ]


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
    log = AuditLog(database, AuditSettings())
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
    log = AuditLog(database, AuditSettings())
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
    log = AuditLog(database, AuditSettings(retentionDays=2))
    for days in (5, 4, 3, 1):
        with monkeypatch.context() as past:
            past.setattr(time, "time_ns", lambda days=days: int((time.time() - days * 86_400) * 1e9))
            note(log, f"{days} days ago")
    await log.flush()
    await log.prune()
    assert await queries(database) == ["1 days ago"]
