import time
from types import SimpleNamespace

import pytest

from tests.app.auth.oauth.issuer import LoopbackIssuer
from tests.app.jobs.exporting import PRODUCTS, exporter, order, shop, sql
from tests.app.sources.sanity.lake import running_lake
from tests.databases import wait_until
from tests.serving import TOKEN, vitrine

BY_TENANT = {"groqFilter": "tenant == $claims.tenant"}


def tokens(**changes):
    return [{"name": "agent", "secret": TOKEN, "endpoints": ["*"], "claims": {"tenant": "acme"}} | changes]


def test_a_job_sees_exactly_its_callers_view(tmp_path):
    draft = PRODUCTS[1] | {"_id": "drafts.p01", "title": "Draft"}
    endpoint = BY_TENANT | {"hiddenFields": {"*": ["cost"]}, "allowPerspectives": ["drafts"], "linkResolver": "_id"}
    url = {"groqFilter": '_id < "p05"', "perspective": "drafts"}
    query = '*{..., "all": count(*)}'
    with exporter(shop(tmp_path, endpoint, [*PRODUCTS, draft], tokens=tokens())) as agent:
        rows = agent.rows(agent.at(**url).export(query))
        assert rows == agent.agent.query(query, **url)
    assert [(row["title"], row["all"], row["_url"], "cost" in row) for row in rows] == [
        ("Draft", 2, "p01", False),
        ("Item 3", 2, "p03", False),
    ]


def test_so_does_a_job_on_a_live_sanity_source(tmp_path):
    with running_lake() as lake:
        lake.control(documents=PRODUCTS)
        with exporter(shop(tmp_path, BY_TENANT, tokens=tokens(), sources={"content": lake.source()})) as agent:
            assert agent.rows(agent.export("* | order(_id)")) == PRODUCTS[1::2]


def test_a_narrower_url_does_not_reach_a_wider_job(site, agent):
    site.write_endpoint("second", exports=True)
    narrow = agent.at(groqFilter="cost < 2")
    wide_job, narrow_job = agent.submit(), narrow.submit()
    assert agent.result(narrow_job)["rows"] == narrow.result(narrow_job)["rows"] == 2
    for outsider, job_id in (
        (narrow, wide_job),
        (agent.at(groqFilter="cost < 1"), narrow_job),
        (agent.at("second"), wide_job),
    ):
        assert "There is no job" in outsider.refusal("jobs_result", job_id=job_id)


@pytest.mark.parametrize(
    "change",
    [
        {"groqFilter": "cost < 5"},
        {"hiddenFields": {"product": ["cost"]}},
        {"perspective": "drafts"},
        {"linkResolver": "title"},
    ],
)
def test_a_change_of_scope_withdraws_all_that_the_job_found(site, agent, change):
    arguments = order()
    job_id = agent.submit(**arguments)
    url = agent.result(job_id)["url"]
    site.write_endpoint("default", exports=True, **change)
    assert agent.get(url).status_code == 410

    events = agent.ask("jobs_events", job_id=job_id)["events"]
    status = agent.status(job_id)
    assert "withdrawn" in status["error"]
    assert (status["status"], status["rows"], status["bytes"]) == ("failed", 0, 0)
    assert [event["message"] for event in events] == [status["error"]]
    assert agent.result(job_id) == {"status": "failed", "error": status["error"]}
    assert agent.ask("groq_export", **arguments)["status"] == "failed"
    assert sql(site, "SELECT * FROM job_chunks") == []


def test_a_link_that_has_answered_410_stays_gone_when_the_scope_is_restored(site, agent):
    url = agent.export()["url"]
    for change in ({"groqFilter": "cost < 5"}, {}):
        site.write_endpoint("default", exports=True, **change)
        assert agent.get(url).status_code == 410


@pytest.mark.parametrize("change", [{"exports": True, "groqFilter": "cost < 5"}, {"exports": False}])
def test_a_withdrawn_file_is_erased_though_nobody_asks_and_other_files_stay(site, monkeypatch, change):
    monkeypatch.setattr("vitrine.jobs.manager.POLL_SECONDS", 0.05)
    site.write_endpoint("second", exports=True)
    with exporter(site) as agent:
        url, other_url = agent.export()["url"], agent.at("second").export()["url"]
        site.write_endpoint("second", exports=True, title="Renamed")
        site.write_endpoint("default", **change)
        wait_until(lambda: len(sql(site, "SELECT * FROM job_chunks")) < 2, "the file to be erased")
        site.write_endpoint("default", exports=True)
        assert (agent.get(url).status_code, agent.get(other_url).status_code) == (410, 200)


def test_a_change_of_scope_withdraws_an_error_too(tmp_path):
    site = shop(tmp_path, limits={"storedExportBytes": 100})
    with exporter(site) as agent:
        job_id = agent.submit()
        assert "stored bytes" in agent.result(job_id)["error"]
        site.write_endpoint("default", exports=True, groqFilter="cost == 1")
        assert "stored bytes" not in str([agent.result(job_id), agent.ask("jobs_events", job_id=job_id)])


def test_a_change_of_scope_stops_a_running_job(site, agent, gate):
    job_id = agent.started()
    wait_until(lambda: gate.inside, "the first rows")
    site.write_endpoint("default", exports=True, groqFilter="cost < 5")
    wait_until(lambda: not gate.inside, "the work to stop")
    assert "withdrawn" in agent.result(job_id)["error"]


def test_what_else_happens_to_an_endpoint(site, agent):
    url = agent.export()["url"]
    site.write_documents([])
    for settings, status in [
        ({"exports": True, "title": "Renamed", "instructions": "Be brief."}, 200),
        ({"exports": True, "groqFilter": "(("}, 503),
        ({"exports": True}, 200),
        ({"exports": False}, 410),
    ]:
        site.write_endpoint("default", **settings)
        assert agent.get(url).status_code == status
    (site.folder / "endpoints" / "default.yaml").unlink()
    assert agent.get(url).status_code == 410


@pytest.mark.parametrize(
    ("settings", "status"),
    [
        ({"tokens": tokens(claims={"tenant": "acme", "unread": 1})}, 200),
        ({"tokens": tokens(claims={"tenant": "other"})}, 410),
        ({"tokens": tokens(claims={})}, 410),
        ({"tokens": tokens(secret="rotated-secret-for-tests")}, 410),
        ({"tokens": tokens(endpoints=["second"])}, 410),
        ({"tokens": []}, 410),
        ({"tokens": tokens(), "sources": {"content": {"file": "another.ndjson"}}}, 410),
    ],
)
def test_what_the_operator_changes(tmp_path, settings, status):
    with exporter(shop(tmp_path, BY_TENANT, tokens=tokens())) as agent:
        url = agent.export()["url"]
    with exporter(shop(tmp_path, BY_TENANT, **settings)) as agent:
        assert agent.get(url).status_code == status


def test_revoking_a_stored_token(tmp_path, database_url):
    site = shop(tmp_path, database=database_url)
    secret = vitrine("token", "create", "bot", "--endpoint", "default", "--config", site.config).stdout.strip()
    with exporter(site) as agent:
        url = agent.at(token=secret).export()["url"]
        assert agent.get(url).status_code == 200
        vitrine("token", "revoke", "bot", "--config", site.config, check=True)
        assert agent.get(url).status_code == 410


def test_a_link_ends_with_its_jwt_and_a_refreshed_one_keeps_the_job(tmp_path, monkeypatch):
    public, now = "http://127.0.0.1", int(time.time())
    with LoopbackIssuer() as issuer:
        site = shop(tmp_path, BY_TENANT, publicUrl=public, oauth={"issuer": issuer.url})
        with exporter(site) as agent:

            def holder(**claims):
                return agent.at(token=issuer.token(aud=public, scope="endpoint:default", **claims))

            job_id = holder(exp=now + 600).submit()
            result = holder(exp=now + 600).result(job_id)
            assert {row["tenant"] for row in agent.rows(result)} == {"acme"}

            monkeypatch.setattr("vitrine.auth.oauth.provider.time", SimpleNamespace(time=lambda: now + 900))
            assert agent.get(result["url"]).status_code == 410
            assert len(agent.rows(holder(exp=now + 1800).result(job_id))) == 10
            assert "There is no job" in holder(exp=now + 1800, sub="user-2").refusal("jobs_status", job_id=job_id)

            assert "withdrawn" in holder(exp=now + 1800, tenant="other").result(job_id)["error"]
            assert agent.get(result["url"]).status_code == 410
