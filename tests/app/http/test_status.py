"""What the front page, /readyz, /status and the metrics say of the sources."""

import asyncio
import threading
from types import SimpleNamespace

import pytest

from tests.databases import wait_until
from tests.serving import ADMIN_TOKEN, TOKEN, Site
from vitrine.sources.file import FileSource

DOCUMENTS = [{"_id": "a", "_type": "post"}, {"_id": "b", "_type": "post"}, {"_id": "drafts.c", "_type": "post"}]
ADMIN = {"Authorization": f"Bearer {ADMIN_TOKEN}"}


@pytest.fixture
def agent(tmp_path, monkeypatch):
    monkeypatch.setattr("vitrine.http.status.READY_CHECK_SECONDS", 0)
    sources = {"content": {"file": "content.ndjson"}, "payroll": {"file": "payroll.ndjson"}}
    with Site(tmp_path, DOCUMENTS, sources=sources).in_process() as agent:
        yield agent


def settled_states(agent):
    def read():
        states = {state["name"]: state for state in agent.http.get("/status", headers=ADMIN).json()["sources"]}
        return all(state["status"] != "loading" for state in states.values()) and states

    return wait_until(read, "the sources")


def test_an_admin_sees_each_sources_state(agent):
    content, payroll = settled_states(agent).values()
    assert (content["kind"], content["status"], content["documents"], content["fault"]) == ("file", "ok", 2, None)
    assert payroll["status"] == "down" and "payroll.ndjson: No such file" in payroll["fault"]
    metrics = agent.http.get("/metrics", headers=ADMIN).text
    assert 'vitrine_source_status{kind="file",source="payroll",status="down"} 1.0' in metrics
    assert 'vitrine_source_status{kind="file",source="payroll",status="ok"} 0.0' in metrics
    assert 'vitrine_source_documents{source="content"} 2.0' in metrics


def test_nobody_else_does(agent):
    assert agent.http.get("/status").status_code == 401
    assert agent.http.get("/status", headers={"Authorization": f"Bearer {TOKEN}"}).status_code == 403


def test_a_bad_source_leaves_the_replica_ready_and_is_not_named(agent, tmp_path):
    settled_states(agent)
    reply = agent.http.get("/readyz")
    assert (reply.status_code, reply.json()) == (200, {"ready": True, "degraded": True})
    (tmp_path / "payroll.ndjson").symlink_to("content.ndjson")
    wait_until(lambda: agent.http.get("/readyz").json() == {"ready": True}, "the mended source")


def test_anonymous_callers_neither_wait_for_a_slow_source_nor_keep_it_busy(agent, monkeypatch):
    clock, reads = SimpleNamespace(monotonic=lambda: len(ended) * 60), []
    ended, may_end = [], threading.Event()

    async def count_for_a_minute(source, revisions):
        reads.append(source)
        await asyncio.to_thread(may_end.wait, 60)
        ended.append(source)
        return 0

    monkeypatch.setattr("vitrine.http.status.READY_CHECK_SECONDS", 90)
    monkeypatch.setattr("vitrine.http.status.READY_WAIT_SECONDS", 0.01)
    monkeypatch.setattr("vitrine.service.source_states.time", clock)
    monkeypatch.setattr(FileSource, "count_published", count_for_a_minute)
    assert agent.http.get("/readyz").json() == {"ready": True}
    may_end.set()
    wait_until(lambda: len(ended) == 2, "both checks")
    assert [agent.http.get("/readyz").status_code for _ in range(3)] == [200] * 3
    assert len(reads) == 2


def test_the_front_page_says_where_to_go(agent):
    assert "/mcp/NAME" in agent.http.get("/").text
    browser = agent.http.get("/", headers={"Accept": "text/html,*/*"}, follow_redirects=False)
    assert (browser.status_code, browser.headers["Location"]) == (303, "/console")
    assert "/mcp/NAME" in agent.http.post("/mcp", json={}).json()["error"]["message"]
