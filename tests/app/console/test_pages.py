import json
import shutil

import pytest

from tests.app.console.editing import DOCUMENTS, TOKENS, Editor, editing, shop
from tests.app.sources.sanity.lake import running_lake
from tests.databases import wait_until
from tests.serving import ADMIN_TOKEN, vitrine
from vitrine.console.charts import Chart

NEW_TOKEN = {"name": "widget", "role": "agent", "endpoint": "default", "claims": "", "days": "30"}


@pytest.fixture
def site(tmp_path):
    return shop(tmp_path)


def test_a_new_endpoint_shows_nothing_and_can_be_deleted(site):
    with editing(site, ADMIN_TOKEN) as (admin, agent):
        assert admin.post("/new", name="fresh", title="Fresh", source="content").status == 303
        assert agent.at("fresh").query("count(*)") == 0
        seen = admin.form("/endpoints/fresh")["seen"]
        assert admin.post("/endpoints/fresh/delete", confirmation="wrong", seen=seen).status == 400
        assert admin.post("/endpoints/fresh/delete", confirmation="fresh", seen="older").status == 409
        assert admin.post("/endpoints/fresh/delete", confirmation="fresh", seen=seen).status == 303
        assert agent.at("fresh").post("tools/list").status_code == 403
        assert admin.open("/endpoints/fresh").status == 404


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"name": "../up"}, "lower-case letters"),
        ({"name": "other"}, "already"),
        ({"source": []}, "at least one source"),
        ({"source": ["content", "payroll"]}, "at most one dataset"),
    ],
)
def test_a_bad_new_endpoint_is_refused(site, change, cause):
    with editing(site, ADMIN_TOKEN) as (admin, _):
        assert cause in admin.post("/new", **({"name": "fresh", "title": "", "source": "content"} | change)).text()
    assert {path.stem for path in site.folder.rglob("*.yaml")} == {"vitrine", "default", "other"}


def test_the_playground_gives_the_agents_own_answer_and_its_size(site):
    site.write_endpoint("default", groqFilter='_type == "product"', hiddenFields={"*": ["cost"]})
    with editing(site) as (editor, agent):
        answer = agent.text("groq_query", {"query": "*[title != $not]", "params": {"not": "é"}, "offset": 1})
        page = editor.run(query="*[title != $not]", params='{"not": "é"}', offset="1")
        assert "Error" in editor.run(query="*[").text("size")
    assert json.loads(page.text("answer")) == json.loads(answer)
    assert page.text("size").startswith(f"{len(answer.encode())} bytes of 40,000")


def test_no_snippet_holds_the_editors_token(site):
    with editing(site) as (editor, _):
        page = editor.open("/endpoints/default/connect")
    assert json.loads(page.text("snippet-2"))["servers"]["default"]["url"] == "http://127.0.0.1/mcp/default"
    assert "OAuth, which is off" in page.text("hosted")
    assert json.loads(page.text("snippet-3"))["mcpServers"]["default"]["url"] == "http://127.0.0.1/mcp/default"
    assert "-secret" not in page.source


def test_activity_counts_calls_and_lists_those_that_need_a_look(site):
    with editing(site) as (editor, agent):
        for query in ("count(*)", "*[", "*[", '*[_type == "prodcut"]', '*[title == "Sofa"]'):
            agent.call("groq_query", {"query": query})
        pages = [editor.open(f"/endpoints/default/activity?period={period}") for period in ("hour", "month", "?")]
    for page in pages:
        assert (page.text("calls"), page.text("errors")) == ("5", "2")
        assert "Failed *[ groq_query · 2 times" in page.text("troubles")
        assert 'Warning *[_type == "prodcut"]' in page.text("troubles")
        assert 'No results *[title == "Sofa"]' in page.text("troubles")
        assert "count(*)" not in page.text("troubles")


@pytest.mark.parametrize(("highest", "top"), [(2, 2), (7, 8), (10, 10), (101, 200), (0.3, 0.4)])
def test_a_charts_scale_ends_on_a_round_number(highest, top):
    chart = Chart.up_to(highest, 10)
    assert chart.top == pytest.approx(top)
    assert chart.bar(0, top / 2)["height"] == "50.00%"


def test_a_new_token_is_shown_once_and_carries_its_claims(site):
    site.write_endpoint("default", groqFilter="tenant == $claims.tenant")
    with editing(site, ADMIN_TOKEN) as (admin, agent):
        secret = admin.post("/tokens", **NEW_TOKEN | {"claims": '{"tenant": "globex"}'}).text("secret")
        assert agent.at(token=secret).query("*._id") == ["lamp"]
        listed = admin.open("/tokens")
    assert 'widget Agent of default · claims tenant: "globex"' in listed.text("tokens")
    assert secret not in listed.source
    assert "-secret" not in listed.source


@pytest.mark.parametrize("change", [{"claims": "tenant"}, {"days": "-1"}, {"role": "root"}, {"endpoint": []}])
def test_a_bad_token_is_refused(site, change):
    with editing(site, ADMIN_TOKEN) as (admin, _):
        page = admin.post("/tokens", **NEW_TOKEN | change)
    assert (page.status, page.text("secret")) == (422, "")


def test_an_agents_token_needs_the_claims_that_its_endpoint_reads(site):
    site.write_endpoint("default", groqFilter="tenant == $claims.org.id")
    with editing(site, ADMIN_TOKEN) as (admin, _):
        for claims in ("", '{"org": {"name": "acme"}}'):
            assert "each of these claims: org.id" in admin.post("/tokens", **NEW_TOKEN | {"claims": claims}).text(
                "refused"
            )
        assert admin.post("/tokens", **NEW_TOKEN | {"role": "editor"}).text("secret")


def test_with_no_endpoints_folder_every_page_opens_and_the_first_endpoint_makes_it(site):
    stored = vitrine(
        "token", "create", "owner", "--role", "admin", "--endpoint", "*", "--config", site.config, check=True
    )
    shutil.rmtree(site.folder / "endpoints")
    with editing(site, stored.stdout.strip()) as (admin, agent):
        assert [admin.open(path).status for path in ("", "/activity", "/sources", "/tokens", "/new")] == [200] * 5
        assert "Creating the first endpoint makes it" in admin.open("").text("no-folder")
        assert admin.post("/new", name="default", title="", source="content").status == 303
        assert agent.query("count(*)") == 0


def test_an_editor_finds_their_deleted_endpoint_and_learns_who_can_restore_it(site):
    for name in ("default", "other"):
        vitrine("endpoint", "delete", name, "--config", site.config, check=True)
    with editing(site) as (editor, _):
        assert "An admin can restore it from the list" in editor.open("/endpoints/default").text("problem")
        listed = editor.open("").text("deleted")
    assert ("default" in listed, "other" in listed, "An admin can restore it" in listed) == (True, False, True)


def test_sources_show_their_size_and_fault_to_those_who_may_read_them(site):
    (site.folder / "payroll.ndjson").write_text("{broken")
    with editing(site) as (editor, agent):
        admin = Editor(agent.http, ADMIN_TOKEN)
        wait_until(lambda: "Loading" not in admin.open("/sources").text(), "the sources")
        own = editor.open("/sources")
        assert "Serving Kind file Size 4 published documents" in own.text("source-content")
        assert "payroll" not in own.source
        assert all(part in admin.open("/sources").text("source-payroll") for part in ("Down", "payroll.ndjson"))
        assert admin.post("/sources/sync", name="content").status == 404


def test_only_admins_are_told_that_the_settings_no_longer_load(site):
    with site.serve() as server:
        editor, admin = Editor(server.agent.http), Editor(server.agent.http, ADMIN_TOKEN)
        site.config.write_text(site.config.read_text() + "limts: {}\n")
        assert "limts" in wait_until(lambda: admin.open("").text("settings-fault"), "the reload")
        assert "limts" not in editor.open("").source


def test_an_admin_of_some_endpoints_reaches_no_others_through_tokens(tmp_path):
    with editing(shop(tmp_path, tokens=[TOKENS[1] | {"role": "admin"}, TOKENS[2]])) as (local, agent):
        Editor(agent.http, ADMIN_TOKEN).post("/tokens", **NEW_TOKEN | {"name": "wages", "endpoint": "other"})
        assert "wages" not in local.open("/tokens").source
        assert local.post("/tokens/revoke", name="wages").status == 403
        assert local.post("/tokens", **NEW_TOKEN | {"endpoint": "*"}).status == 403
        assert local.post("/new", name="more", title="", source="payroll").status == 403
        assert local.post("/tokens", **NEW_TOKEN).text("secret")


def test_an_endpoint_of_only_a_knowledge_base_is_previewed_saved_and_played(tmp_path):
    site = shop(tmp_path, endpoint={"sources": ["handbook"]}, sources={"handbook": {"knowledgeBase": "handbook"}})
    (tmp_path / "pages").mkdir()
    (tmp_path / "pages" / "returns.md").write_text("# Returns\n\nSend it back within thirty days.\n")
    vitrine("index", tmp_path / "pages", "--knowledge-base", "handbook", "--config", site.config, check=True)
    with editing(site) as (editor, agent):
        assert "handbook is served whole: 1 entry" in editor.open("/endpoints/default").text("preview")
        assert editor.save(instructions="Be brief.").status == 303
        assert "Be brief." in agent.text("initial_context")
        assert "returns" in editor.run("knowledge_base_search", knowledgeBase="handbook", query="send").text("answer")


def test_a_live_sanity_source_is_previewed_and_refuses_what_it_cannot_guarantee(tmp_path):
    with running_lake() as lake, editing(shop(tmp_path, sources={"content": lake.source()})) as (editor, agent):
        lake.control(documents=DOCUMENTS)
        page = editor.preview(which_types="ticked", type="product")
        assert page.text("visible") == "2 of 4 documents"
        assert "1 asset through product.image" in page.text("cut-off")
        assert "cannot guarantee" in editor.save(hide="product cost").text("hiddenFields-fault")
        editor.save(which_types="ticked", type="product")
        assert agent.query("*._id") == ["kettle", "lamp"]


def test_the_playground_starts_an_export(site):
    site.write_endpoint("default", exports=True)
    with editing(site) as (editor, _):
        assert "job_id" in editor.run("groq_export", query="*", format="ndjson", idempotency_key="k").text("answer")


def test_claims_nested_too_deep_are_taken_as_text(site):
    site.write_endpoint("default", groqFilter="tenant == $claims.tenant")
    with editing(site) as (editor, _):
        assert editor.preview(**{"claim:tenant": "[" * 1000 + "]" * 1000}).text("visible") == "0 of 4 documents"
