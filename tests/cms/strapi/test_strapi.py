import base64

import pytest

from tests.cms.strapi.driver import HOOK_SECRET, StrapiDriver
from tests.cms.suite import CmsSite, ConnectorSuite
from tests.databases import wait_until

PIXEL = base64.b64decode("R0lGODlhAQABAIAAAAAAAP///yH5BAEAAAAALAAAAAABAAEAAAIBRAA7")


@pytest.fixture(scope="module")
def cms():
    with StrapiDriver() as cms:
        yield cms


def upload(cms, name):
    files = {"files": (name, PIXEL, "image/gif"), "fileInfo": (None, '{"alternativeText": "A pixel"}')}
    return cms.api("POST", "upload", files=files)[0]


@pytest.fixture(scope="module")
def pages(cms):
    """The key of a page that has every kind of field. It is published in English, and has a German draft."""
    file = upload(cms, "pixel.gif")
    author = cms.api("GET", "authors", **{"filters[slug]": "author-0"})["data"][0]
    quote = {"text": "Lift", "by": author["documentId"]}
    parent = cms.create("pages", {"title": "Parent"})
    cms.api("PUT", f"pages/{parent}", {"title": "Eltern"}, locale="de")
    fields = {
        "title": "About",
        "layout": "wide",
        "visits": "12",
        "settings": {"columns": [1, 2]},
        "notes": "UNSEEN note",
        "reviewer": "UNSEEN reviewer",
        "contact": "unseen@example.com",
        "passcode": "UNSEEN-passcode",
        "seo": {"metaTitle": "About us", "image": file["id"], "keywordBudget": "UNSEEN budget"},
        "sections": [
            {"__component": "shared.prose", "markdown": f"## Team\n\n[Jobs](/jobs) <!-- UNSEEN -->![]({file['url']})"},
            {"__component": "shared.gallery", "files": [file["id"]], "quotes": [quote]},
        ],
        "parent": parent,
        "memo": cms.create("memos", {"text": "UNSEEN memo"}),
        "related": [{"__type": "api::author.author", "id": author["id"]}],
    }
    about = cms.create("pages", fields)
    cms.api("PUT", f"pages/{about}", {"title": "UNSEEN Über uns", "parent": parent}, locale="de", status="draft")
    cms.api("PUT", "homepage", {"headline": "Welcome", "featured": about})
    cms.api("PUT", "homepage", {"headline": "Willkommen", "featured": parent}, locale="de")
    cms.api("PUT", "homepage", {"headline": "UNSEEN welcome"}, status="draft")
    return about


@pytest.fixture(scope="module")
def site(cms, pages, tmp_path_factory):
    site = CmsSite(tmp_path_factory.mktemp("site"), cms).sync()
    site.write_endpoint("drafts", perspective="drafts")
    site.write_endpoint("staff", groqFilter='_type in ["page", "memo"]')
    return site


@pytest.fixture(scope="module")
def agent(site):
    with site.in_process() as agent:
        yield agent


def test_every_kind_of_field(cms, agent):
    page = agent.query("""*[title == "About"][0]{
        language, layout, visits, settings, "parent": parent->title, "related": related[]->slug,
        seo{_type, metaTitle, "image": image->{_type, alt, url, width}}, "sections": sections[]._type,
        "text": pt::text(sections[0].markdown), "link": sections[0].markdown[1].markDefs[0].href,
        "picture": sections[0].markdown[2].url, "files": sections[1].files[]->filename,
        "quoted": sections[1].quotes[0].by->slug
    }""")
    url = page["picture"]
    assert url.startswith(f"{cms.url}/uploads/pixel_")
    image = {"_type": "cms.asset", "alt": "A pixel", "url": url, "width": 1}
    assert page == {
        "language": "en",
        "layout": "wide",
        "visits": 12,
        "settings": {"columns": [1, 2]},
        "parent": "Parent",
        "related": ["author-0"],
        "seo": {"_type": "shared.seo", "metaTitle": "About us", "image": image},
        "sections": ["shared.prose", "shared.gallery"],
        "text": "Team\n\nJobs",
        "link": "/jobs",
        "picture": url,
        "files": ["pixel.gif"],
        "quoted": "author-0",
    }


def test_private_fields_and_accounts_are_never_stored(site, pages):
    mirrored = site.mirrored()
    assert not {"notes", "reviewer", "contact", "passcode", "owner", "createdBy"} & mirrored[f"page:{pages}:en"].keys()
    assert "UNSEEN" not in str(mirrored[f"page:{pages}:en"])
    types = {"article", "author", "category", "page", "homepage", "memo", "cms.asset"}
    assert {document["_type"] for document in mirrored.values()} == types


def test_a_type_that_the_public_role_may_not_read_shows_only_where_it_is_listed(site, agent):
    query = '[count(*[_type == "memo"]), *[title == "About"][0].memo->text]'
    assert agent.query(query) == [0, None]
    assert agent.at("staff").query(query) == [1, "UNSEEN memo"]


def test_each_locale_is_a_document_whose_references_stay_within_it(agent):
    query = '*[_type == "homepage"] | order(language){"v": [language, headline, featured->title]}.v'
    assert agent.query(query) == [["de", "Willkommen", "Eltern"], ["en", "Welcome", "About"]]


def test_only_drafts_that_differ_are_stored_and_only_a_drafts_endpoint_shows_them(site, agent, pages):
    drafts = [id for id, each in site.mirrored().items() if id.startswith("drafts.") and each["_type"] == "page"]
    assert drafts == [f"drafts.page:{pages}:de"]
    query = """*[[title, headline] match "unseen" && _type != "article"]
        | order(_type){"v": coalesce(headline, parent->title)}.v"""
    assert agent.query(query) == []
    assert agent.at("drafts").query(query) == ["UNSEEN welcome", "Eltern"]


def test_the_models_descriptions_are_the_declared_schema(agent):
    schema = agent.text("schema_explorer", {"type": "page"})
    assert "A page of the site" in schema and "reviewer" not in schema


def test_the_least_rights_are_enough_and_leave_out_the_other_types(cms, site, pages, tmp_path):
    narrow = CmsSite(tmp_path, cms, token=cms.ready["readToken"]).sync().mirrored()
    everything = site.mirrored()
    del everything[f"page:{pages}:en"]["memo"]
    assert narrow == {id: each for id, each in everything.items() if each["_type"] != "memo"}


def test_a_discarded_draft_and_a_deleted_file_go_without_a_webhook(cms, tmp_path):
    file, article = upload(cms, "brief.gif"), cms.create_article("discarded", "Kept")
    cms.publish(article)
    cms.retitle(article, "Discarded")
    for number in range(6):  # so that neither is among the newest
        upload(cms, f"newer-{number}.gif")
        cms.create_article(f"later-{number}", "Later")
    site = CmsSite(tmp_path, cms).sync()
    doomed = {f"drafts.article:{article}", f"_asset:{file['documentId']}"}
    assert doomed <= site.mirrored().keys()
    cms.api("POST", f"articles/{article}/discard")
    cms.api("DELETE", f"upload/files/{file['id']}")
    assert not doomed & site.sync().mirrored().keys()


def test_a_link_in_a_draft_does_not_show_from_its_other_side(cms, tmp_path):
    category = cms.create_category("linked", "Linked")
    published, pending, draft = (cms.create_article(f"linked-{number}", "Linked") for number in range(3))
    cms.publish(pending)
    for article, status in {published: "published", pending: "draft", draft: "draft"}.items():
        cms.api("PUT", f"articles/{article}", {"categories": [category]}, status=status)
    links = CmsSite(tmp_path, cms).sync().mirrored()[f"category:{category}"]["articles"]
    assert [link["_ref"] for link in links] == [f"article:{published}"]


def test_strapis_own_webhook_brings_a_change(cms, tmp_path):
    site = CmsSite(tmp_path, cms, syncSeconds=3000, maxLagSeconds=6000, webhookSecret=HOOK_SECRET).sync()
    with site.serve(port=cms.gateway_port) as server:
        for name in ("First", "Second"):  # the gateway's first round could bring one by itself
            cms.create_category(name.lower(), name)
            wait_until(lambda name=name: server.agent.query("count(*[name == $name])", {"name": name}), "the change")


class TestStrapi(ConnectorSuite):
    pass
