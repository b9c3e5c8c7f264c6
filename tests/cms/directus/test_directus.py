import json
import sqlite3
from contextlib import closing

import pytest

from tests.cms.directus import rich_model
from tests.cms.directus.driver import DirectusDriver, field
from tests.cms.suite import CmsSite, ConnectorSuite
from tests.databases import wait_until
from tests.serving import vitrine

SCHEMA = ("directus_collections", "directus_fields", "directus_relations")
MAGAZINE = ("articles", "authors", "categories", "articles_categories")


@pytest.fixture(scope="module")
def cms():
    with DirectusDriver() as cms:
        rich_model.add_model(cms)
        cms.image = rich_model.add_items(cms)
        yield cms


@pytest.fixture(scope="module")
def site(cms, tmp_path_factory):
    return CmsSite(tmp_path_factory.mktemp("site"), cms, syncSeconds=300).sync()


@pytest.fixture(scope="module")
def agent(site):
    with site.in_process() as agent:
        yield agent


def run_sql(cms, statement, *values):
    """Changes the content and writes no activity, as a flow with full access does too."""
    with closing(sqlite3.connect(cms.folder / "data.db", timeout=30)) as database, database:
        database.execute(statement, values)


def failure_of(site):
    done = vitrine("sync", "--once", "--config", site.config)
    assert done.returncode == 1
    return " ".join(done.stderr.split())


def test_each_translation_is_a_document_and_references_keep_to_its_language(agent):
    query = """*[slug in ["home", "about"]] | order(_id) {
        _id, language, title, "children": children[]._ref, "up": parent._ref
    }"""
    assert agent.query(query) == [
        {"_id": "pages:1:de", "language": "de", "title": "Start", "children": ["pages:2:en"], "up": None},
        {"_id": "pages:1:en", "language": "en", "title": "Home", "children": ["pages:2:en"], "up": None},
        {"_id": "pages:2:en", "language": "en", "title": "About", "children": [], "up": "pages:1:en"},
    ]


def test_blocks_and_junction_rows_are_part_of_their_page(cms, agent):
    home = agent.query('*[_id == "pages:1:en"][0]')
    text, gallery, article = home["blocks"]
    assert (text["_type"], text["text"][0]["style"]) == ("block_text", "h2")
    assert gallery["slides"][0]["image"] == home["cover"] == home["body"][2]["asset"]
    assert article == {"_key": "2", "_type": "reference", "_ref": "articles:1"}
    assert home["writers"] == [{"_key": "0", "_type": "reference", "_ref": "authors:3", "role": "photos"}]
    assert home["editor"] == {"_type": "directus_users", "first_name": "Desk"}
    assert home["settings"] == {"columns": [1, None]}
    assert agent.query('*[_id == "pages:1:en"][0]{"text": pt::text(body), "cover": cover->{url, alt}}') == {
        "text": "Hours\n\nNine & five",
        "cover": {"url": f"{cms.url}/assets/{cms.image}", "alt": "A wing"},
    }
    types = {"articles", "authors", "categories", "cms.asset", "jobs", "masthead", "notices", "pages"}
    assert set(agent.query("array::unique(*._type)")) == types


def test_singletons_statuses_and_notes_are_as_each_collection_defines_them(agent):
    assert agent.query('*[_type == "masthead"]{motto, "home": home->title}') == [{"motto": "Onwards", "home": "Home"}]
    assert agent.query('*[_type == "jobs"].title') == ["Welder"]
    assert "The last part of the address" in agent.text("schema_explorer", {"type": "pages"})


def test_secrets_are_never_stored_and_drafts_are_stored_apart(site):
    mirrored = site.mirrored()
    assert {key for key, each in mirrored.items() if "UNSEEN" in json.dumps(each) and "articles" not in key} == {
        *("drafts.pages:1:en", "drafts.pages:1:de"),  # which have a draft block
        *(
            "drafts.pages:2:de",
            "drafts.pages:3:en",
            "drafts.pages:3:de",
            "drafts.jobs:2",
            "drafts.masthead:1",
            "private.orders:1",
            "private.signups:1",
            "private.subscribers:1",
        ),
        mirrored["drafts.pages:3:en"]["cover"]["_ref"],
    }
    assert not {"pin", "door_code", "note", "contact_email"} & mirrored["drafts.pages:1:en"].keys()
    assert mirrored["drafts.masthead:1"]["motto"] == "UNSEEN motto"
    assert mirrored["drafts.articles:9"]["title"].startswith("UNSEEN change")


def test_changes_that_leave_the_page_untouched_are_caught(cms, tmp_path):
    author = cms.create("authors", slug="guest", name="Guest")
    blocks = [rich_model.text_block("Before")]
    page = cms.create("pages", slug="edited", status="published", blocks=blocks, writers=[{"authors_id": author}])
    with CmsSite(tmp_path, cms, syncSeconds=0.3).sync().in_process() as agent:

        def becomes(query, value):
            wait_until(lambda: agent.query(query) == value, f"{query} to be {value}")

        block = cms.api("GET", "items/block_text?filter[text][_eq]=Before")[0]["id"]
        cms.update("block_text", block, text="After")
        becomes('pt::text(*[slug == "edited"][0].blocks[0].text)', "After")
        cms.api("DELETE", f"items/authors/{author}")
        becomes('*[slug == "edited"][0].writers', [])
        cms.update("notices", 1, title="Open again")  # in a collection that logs no activity
        becomes('*[_type == "notices"].title', ["Open again"])
        run_sql(cms, "UPDATE pages SET status = 'draft' WHERE id = ?", page)
        becomes('count(*[slug == "edited"])', 0)


def test_a_block_withdrawn_by_sql_goes_and_a_scheduled_page_waits_for_its_time(cms, tmp_path):
    blocks = [rich_model.text_block("Recalled")]
    page = cms.create("pages", slug="later", status="published", published_at="2999-01-01T00:00:00Z", blocks=blocks)
    with CmsSite(tmp_path, cms, syncSeconds=0.3).sync().in_process() as agent:
        query = '*[slug == "later"]{"n": count(blocks)}.n'
        assert agent.query(query) == []
        run_sql(cms, "UPDATE pages SET published_at = 1000000000000 WHERE id = ?", page)
        wait_until(lambda: agent.query(query) == [1], "the page to appear")
        run_sql(cms, "UPDATE block_text SET status = 'draft' WHERE text = 'Recalled'")
        wait_until(lambda: agent.query(query) == [0], "the block to go")
    cms.api("DELETE", f"items/pages/{page}")


def test_a_token_that_loses_a_status_field_is_refused_but_the_field_may_be_deleted(cms, tmp_path):
    cms.add_collection("tips", field("title"), field("published", "boolean"), field("private", "boolean"))
    cms.create("tips", title="UNSEEN tip", published=True, private=True)
    token, permissions = cms.reader(*SCHEMA, "tips")
    site = CmsSite(tmp_path, cms, token=token).sync()
    cms.api("PATCH", f"permissions/{permissions['tips']}", {"fields": ["id", "title", "published"]})
    assert "Read on `tips.private`" in failure_of(site)
    assert list(site.mirrored()) == ["drafts.tips:1"]
    cms.api("PATCH", f"permissions/{permissions['tips']}", {"fields": ["*"]})
    cms.api("DELETE", "fields/tips/private")
    assert list(site.sync().mirrored()) == ["tips:1"]
    cms.api("DELETE", "collections/tips")


def test_what_the_public_role_may_read_decides_even_for_an_admin(cms, tmp_path):
    site = CmsSite(tmp_path, cms).sync()
    policy = cms.public_policy()
    permissions = [
        cms.grant(policy, "pages", ["id", "slug", "translations", "cover"], {"members_only": {"_null": True}}),
        cms.grant(policy, "pages_translations", where={"languages_code": {"_eq": "en"}}),
    ]
    try:
        mirrored = site.sync().mirrored()
    finally:
        cms.api("DELETE", "permissions", permissions)
    assert sorted(key for key in mirrored if "." not in key) == ["pages:1:en", "pages:2:en"]
    assert mirrored["pages:1:en"].keys() == {"_id", "_type", "language", "id", "slug", "title", "body"}
    assert {"drafts.pages:5", "drafts.pages:1:de", "private.articles:1"} <= mirrored.keys()
    assert [key for key in site.sync().mirrored() if "." not in key] == []  # now that the role may read nothing


def test_the_least_rights_are_enough_and_a_lost_one_is_named(cms, tmp_path, site):
    token, permissions = cms.reader(*SCHEMA, *MAGAZINE, "directus_activity", "directus_versions")
    cms.add_collection("brief", field("title"))
    cms.grant(cms.api("GET", f"permissions/{permissions['articles']}")["policy"], "brief")
    least = CmsSite(tmp_path, cms, token=token).sync()
    cms.api("DELETE", "collections/brief")
    mirrored = least.sync().mirrored()
    assert mirrored == {key: each for key, each in site.sync().mirrored().items() if each["_type"] in MAGAZINE}
    for lost in ("authors", "directus_relations"):
        policy = cms.api("GET", f"permissions/{permissions[lost]}")["policy"]
        cms.api("DELETE", f"permissions/{permissions[lost]}")
        assert f"Read on `{lost}`" in failure_of(least)
        cms.grant(policy, lost)
    assert least.mirrored() == mirrored


def test_without_the_activity_log_an_edit_that_has_no_time_is_caught(cms, tmp_path):
    token, _ = cms.reader(*SCHEMA, "jobs")
    site = CmsSite(tmp_path, cms, token=token).sync()
    cms.update("jobs", 1, title="Fitter")
    assert site.sync().mirrored()["jobs:1"]["title"] == "Fitter"


def test_a_token_that_cannot_tell_blocks_from_pages_is_refused(cms, tmp_path):
    token, _ = cms.reader(*SCHEMA, "pages", "pages_translations", "pages_writers", "pages_blocks", "gallery")
    assert "Read on each collection that `pages_blocks.item` refers to" in failure_of(
        CmsSite(tmp_path, cms, token=token)
    )


def test_the_documented_flow_starts_a_sync(cms, tmp_path):
    secret = "the-secret-of-the-flow"
    with CmsSite(tmp_path, cms, syncSeconds=300, webhookSecret=secret).serve() as server:
        trigger = {"type": "action", "scope": ["items.create", "items.update", "items.delete"], "collections": ["jobs"]}
        flow = cms.api("POST", "flows", {"name": "Vitrine", "trigger": "event", "options": trigger})["id"]
        call = {"method": "POST", "url": f"{server.url}/hooks/content"}
        call["headers"] = [{"header": "Authorization", "value": f"Bearer {secret}"}]
        operation = {"flow": flow, "key": "call", "type": "request", "position_x": 1, "position_y": 1, "options": call}
        cms.api("PATCH", f"flows/{flow}", {"operation": cms.api("POST", "operations", operation)["id"]})
        count = 'count(*[title == "Rigger"])'
        assert server.agent.query(count) == 0
        # Directus loads a new flow in the background, so the first edits may come too soon for it.
        wait_until(lambda: cms.update("jobs", 1, title="Rigger") or server.agent.query(count) == 1, "the webhook")
        cms.api("DELETE", f"flows/{flow}")


class TestDirectus(ConnectorSuite):
    pass
