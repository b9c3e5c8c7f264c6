"""The list of what agents could not find, and the playground that tries their calls again."""

import json

import pytest

from tests.app.console.editing import Editor, editing, shop
from tests.databases import wait_until
from tests.serving import ADMIN_TOKEN

ACTIVITY = "/endpoints/default/activity"
BY_TITLE = {"description": "By title", "query": "*[title == $title]", "params": {"title": "string"}}


def links(page, part):
    return [each["href"] for tag, each in page.tags if tag == "a" and part in each["href"]]


def tried(editor):
    (link,) = links(editor.open(ACTIVITY), "?call=")
    return editor.open(link.removeprefix("/console"))


def test_the_list_shows_arguments_and_refusals_and_leaves_the_playground_out(tmp_path):
    site = shop(tmp_path, endpoint={"savedQueries": {"by_title": BY_TITLE}})
    with editing(site) as (editor, agent):
        agent.query("*[title match $q]", {"q": "sofa"})
        for _ in range(2):
            agent.text("by_title", {"title": "Gift cards"})
        editor.run(query="*[title == 'My own try']")
        site.write_endpoint("default", groqFilter="tenant == $claims.missing")
        agent.post("tools/list")
        page = editor.open(ACTIVITY)
    listed = page.text("troubles")
    expected = [
        '{"title": "Gift cards"} by_title · 2 times · config:agent',
        '{"params": {"q": "sofa"}}',
        "lacks a claim",
    ]
    assert sorted(expected, key=listed.index) == expected
    assert "My own try" not in listed
    assert (page.text("calls"), page.text("errors")) == ("4", "1")


def test_searches_and_fetches_that_found_nothing_come_first(tmp_path):
    with editing(shop(tmp_path)) as (editor, agent):
        for _ in range(3):
            agent.query("*[title == 'Sofa']")
        agent.call("fetch", {"id": "warranty"})
        for words in ("Gift vouchers", "gift vouchers", "kettle"):
            agent.text("search", {"query": words})
        listed = editor.open(ACTIVITY).text("troubles")
    expected = ["No results gift vouchers search · 2 times", 'No results {"id": "warranty"} fetch', "Sofa"]
    assert sorted(expected, key=listed.index) == expected
    assert "kettle" not in listed


def test_the_list_is_paged_and_filtered(tmp_path):
    with editing(shop(tmp_path)) as (editor, agent):
        for n in range(60):
            agent.query("*[title == $title]", {"title": f"absent {n}"})
        agent.at(token=ADMIN_TOKEN).call("schema_explorer", {"tpye": "faq"})
        first = editor.open(ACTIVITY)
        second = editor.open(ACTIVITY + links(first, "start=50")[0])
        filtered = [
            editor.open(f"{ACTIVITY}?{each}")
            for each in ("outcome=error", "tool=schema_explorer", "caller=config:admin")
        ]
    assert (first.text("pages"), second.text("pages")) == ("1 to 50 of 61 Next", "51 to 61 of 61 Previous")
    assert all(f'"absent {n}"' in first.text("troubles") + second.text("troubles") for n in range(60))
    for page in filtered:
        assert ("tpye" in page.text("troubles"), "absent" in page.text("troubles")) == (True, False)


def test_try_it_runs_the_call_with_its_arguments_perspective_url_filter_and_claims(tmp_path):
    endpoint = {"allowPerspectives": ["drafts"], "groqFilter": "tenant == $claims.tenant || !defined(tenant)"}
    with editing(shop(tmp_path, endpoint=endpoint)) as (editor, agent):
        call = {"query": "*[_type == $type]{title, titel}", "params": {"type": "product"}}
        answer = agent.text("groq_query", call, perspective="drafts", groqFilter="title != 'Kettle'")
        page = tried(editor)
        again = editor.post("/endpoints/default/playground?tool=groq_query", **page.forms["playground"])
    assert [row["title"] for row in json.loads(answer)["result"]] == ["Toaster"]
    assert json.loads(page.text("answer")) == json.loads(again.text("answer")) == json.loads(answer)


def test_a_calls_arguments_are_only_for_those_who_may_see_its_endpoint(tmp_path):
    with editing(shop(tmp_path)) as (editor, agent):
        agent.at("other").query("*[name == $name]", {"name": "A private matter"})
        admin = Editor(agent.http, ADMIN_TOKEN)
        (link,) = links(admin.open("/activity"), "?call=")
        assert "A private matter" in admin.open(link.removeprefix("/console")).source
        elsewhere = editor.open(link.removeprefix("/console").replace("other", "default"))
        assert elsewhere.status == 404
        assert "A private matter" not in elsewhere.source + editor.open("/activity").source


def test_a_failed_export_is_listed_unless_it_was_the_editors_own(tmp_path):
    site = shop(tmp_path, endpoint={"exports": True}, limits={"storedExportBytes": 10})
    with editing(site) as (editor, agent):
        own = editor.run("groq_export", query="*{_id}", format="csv", idempotency_key="k")
        editor.run("jobs_wait", job_id=json.loads(own.text("answer"))["job_id"])
        call = {"query": "*[_type == $t]", "params": {"t": "product"}, "format": "ndjson", "idempotency_key": "k"}
        agent.text("groq_export", call)
        listed = wait_until(
            lambda: "(export)" in (text := editor.open(ACTIVITY).text("troubles")) and text, "the export"
        )
        form = tried(editor).forms["playground"]
    assert listed.startswith("Failed *[_type == $t]")
    assert (form["argument:params"], form["argument:format"]) == (['{"t": "product"}'], ["ndjson"])


@pytest.mark.parametrize(
    ("fields", "place", "cause"),
    [
        ({"query": "*["}, "argument:query", "^"),
        ({"query": "*", "params": "{oops"}, "argument:params", "JSON object"),
        ({"query": "*", "offset": "-1"}, "argument:offset", "offset"),
    ],
)
def test_the_playground_shows_an_error_at_its_field(tmp_path, fields, place, cause):
    with editing(shop(tmp_path)) as (editor, _):
        assert cause in editor.run(**fields).text(f"{place}-fault")
