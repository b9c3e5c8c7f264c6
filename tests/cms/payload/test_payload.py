"""config.mjs has the model. UNSEEN marks what must not show."""

import json
from types import SimpleNamespace

import pytest

from tests.cms.payload.driver import PayloadDriver
from tests.cms.suite import CmsSite, ConnectorSuite
from tests.databases import wait_until


def node(kind, *children, **more):
    return {"type": kind, "version": 1, **more} | ({"children": list(children)} if children else {})


def text(words):
    return node("text", text=words, format=0)


def add_entries(cms):
    """Page 1 is the home page, 2 its child, 3 a draft, 4 for members and 5 in the trash."""
    file = {"file": ("wing.txt", b"wing", "text/plain")}
    cms.api("POST", "media", files=file, data={"_payload": json.dumps({"alt": "A wing"})})
    cms.create("columnists", name="Desk", email="UNSEEN@example.com", password="UNSEEN", phone="UNSEEN")
    cms.create("memos", title="UNSEEN memo", senderEmail="UNSEEN@example.com")
    cms.create("notices", title="Closed on Monday")
    to_article = {"linkType": "internal", "doc": {"relationTo": "articles", "value": 2}}
    body = node(
        "root",
        node("paragraph", node("link", text("Read on"), fields=to_article)),
        node("table", node("tablerow", node("tablecell", node("paragraph", text("Cell")), headerState=1))),
        node("upload", relationTo="media", value=1, fields={}),
        node("relationship", relationTo="authors", value=4),
        node("block", fields={"blockType": "quote", "saying": "Lift", "source": 5}),
        node("block", fields={"blockType": "Code", "language": "python", "code": "print(1)"}),
        node("paragraph", node("inlineBlock", fields={"blockType": "counter", "source": 5})),
    )
    cms.create(
        "pages",
        slug="home",
        title="Home",
        summary="Welcome",
        _status="published",
        body={"root": body},
        rank=1,
        cover=1,
        owner=1,
        columnist=1,
        memo=1,
        editorsNote="UNSEEN",
        internal="UNSEEN",
        related=[{"relationTo": "articles", "value": 1}, {"relationTo": "authors", "value": 1}],
        seo={"description": "Start here", "topic": 1},
        links=[{"label": "First", "article": 1}],
        layout=[{"blockType": "quote", "saying": "Drag", "source": 1}, {"blockType": "counter", "source": 1}],
        settings={"columns": [1, None]},
    )
    cms.api("PATCH", "pages/1?locale=de", {"title": "Start", "_status": "published"})
    cms.create("pages", slug="about", title="About", parent=1, _status="published")
    cms.api("PATCH", "pages/2?draft=true", {"title": "UNSEEN change", "editorsNote": "UNSEEN", "_status": "draft"})
    cms.create("pages?draft=true", slug="draft", title="UNSEEN page", _status="draft")
    cms.create("pages", slug="members", title="UNSEEN offer", membersOnly=True, _status="published")
    cms.create("pages", slug="trash", title="UNSEEN old", _status="published")
    cms.api("PATCH", "pages/5", {"deletedAt": "2026-01-01T00:00:00Z"})
    cms.api("POST", "globals/masthead", {"motto": "Onwards", "editor": 2, "_status": "published"})
    cms.api("POST", "globals/masthead?draft=true", {"motto": "UNSEEN motto", "_status": "draft"})
    cms.api("POST", "globals/integrations", {"mailKey": "UNSEEN"})


@pytest.fixture(scope="module")
def cms():
    with PayloadDriver() as cms:
        add_entries(cms)
        yield cms


@pytest.fixture(scope="module")
def site(cms, tmp_path_factory):
    return CmsSite(tmp_path_factory.mktemp("site"), cms, syncSeconds=300).sync()


@pytest.fixture(scope="module")
def agent(site):
    with site.in_process() as agent:
        yield agent


def test_relations_are_told_from_numbers_of_the_same_value(cms, agent):
    query = """*[_id == "pages:1"][0]{
        rank, owner, settings, "memo": memo._ref, "columnist": columnist->name, "cover": cover->{url, alt},
        "related": related[]._ref, "topic": seo.topic._ref, "links": links[].article._ref,
        "layout": layout[]{_type, source}
    }"""
    assert agent.query(query) == {
        "rank": 1,
        "owner": None,
        "settings": {"columns": [1, None]},
        "memo": "private.memos:1",
        "columnist": "Desk",
        "cover": {"url": f"{cms.url}/api/media/file/wing.txt", "alt": "A wing"},
        "related": ["articles:1", "authors:1"],
        "topic": "categories:1",
        "links": ["articles:1"],
        "layout": [
            {"_type": "quote", "source": {"_type": "reference", "_ref": "authors:1"}},
            {"_type": "counter", "source": 1},
        ],
    }


def test_rich_text_keeps_what_is_embedded_in_it(agent):
    link, table, upload, relation, quote, code, inline = agent.query('*[_id == "pages:1"][0].body')
    assert link["markDefs"][0]["reference"]["_ref"] == "articles:2"
    assert (table["style"], code["style"], code["language"]) == ("table", "code", "python")
    assert (upload["asset"]["_ref"], relation["_ref"]) == ("_asset:media-1", "authors:4")
    assert (quote["_type"], quote["source"]["_ref"], inline["children"][0]["source"]) == ("quote", "authors:5", 5)


def test_each_locale_is_a_document_with_payloads_fallbacks(agent):
    query = '*[_type == "pages"] | order(_id) {"v": [_id, language, title, summary, parent._ref]}.v'
    assert agent.query(query) == [
        ["pages:1", "en", "Home", "Welcome", None],
        ["pages:1:de", "de", "Start", "Welcome", None],
        ["pages:2", "en", "About", None, "pages:1"],
        ["pages:2:de", "de", "About", None, "pages:1:de"],
    ]


def test_a_global_is_a_document(agent):
    assert agent.query('*[_type == "masthead"]{motto, "editor": editor._ref}') == [
        {"motto": "Onwards", "editor": "authors:2"}
    ]


def test_what_a_visitor_cannot_read_is_a_draft_or_private_or_not_stored(site):
    mirrored = site.mirrored()
    assert {key for key, each in mirrored.items() if "UNSEEN" in json.dumps(each) and "articles" not in key} == {
        *(f"drafts.pages:{page}{locale}" for page in (2, 3, 4) for locale in ("", ":de")),
        *("drafts.masthead:global", "private.memos:1"),
    }
    assert "editorsNote" not in mirrored["drafts.pages:2"]
    assert "users" not in {each["_type"] for each in mirrored.values()}


def test_a_key_that_only_reads_gives_the_same_mirror(cms, site, tmp_path):
    token = f"users API-Key {cms.ready['readToken']}"
    assert CmsSite(tmp_path, cms, token=token).sync().mirrored() == site.mirrored()


def test_no_token_gives_what_is_published(cms, site, tmp_path):
    expected = {key: each for key, each in site.mirrored().items() if "." not in key}
    for key in ("pages:1", "pages:1:de"):
        expected[key] |= {"owner": 1, "memo": 1}  # a visitor cannot tell these from numbers
    visitor = SimpleNamespace(source=lambda **more: {"payload": cms.url, **more})
    assert CmsSite(tmp_path, visitor).sync().mirrored() == expected


def test_changes_that_no_time_shows_are_caught(cms, tmp_path):
    author = cms.create("authors", slug="guest", name="Guest")
    page = cms.create("pages", slug="edited", layout=[{"blockType": "quote", "source": author}], _status="published")
    with CmsSite(tmp_path, cms, syncSeconds=0.3).sync().in_process() as agent:
        assert agent.query(f'*[_id == "pages:{page}"][0].layout[0].source->name') == "Guest"
        cms.api("DELETE", f"authors/{author}")
        wait_until(lambda: not agent.query(f'*[_id == "pages:{page}"][0].layout[0].source'), "the relation to go")
        cms.api("PATCH", "notices/1", {"title": "Open again"})  # in a collection with no timestamps
        wait_until(lambda: agent.query('*[_type == "notices"].title') == ["Open again"], "the notice to change")
        cms.api("DELETE", "pages/1")
        wait_until(lambda: not agent.query('count(*[language == "de"])'), "German to go with its last translation")


def test_the_documented_hook_starts_a_sync(cms, tmp_path):
    secret, settings = "the-secret-of-the-hook", cms.folder / "webhook.json"
    with CmsSite(tmp_path, cms, syncSeconds=300, webhookSecret=secret).serve() as server:
        count = 'count(*[name == "Announced"])'
        assert server.agent.query(count) == 0
        settings.write_text(json.dumps({"url": f"{server.url}/hooks/content", "secret": secret}))
        cms.create("authors", slug="announced", name="Announced")
        settings.unlink()
        wait_until(lambda: server.agent.query(count) == 1, "the webhook")


class TestPayload(ConnectorSuite):
    pass
