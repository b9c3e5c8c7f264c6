"""The recipes of docs/other-cms.md, as they are printed there, on exports in each CMS's documented format."""

import json
import re

import pytest

from tests.needs import ROOT
from tests.serving import Site

CONTENTFUL, STRAPI = re.findall(r"```groq\n(.*?)```", (ROOT / "docs/other-cms.md").read_text(), re.DOTALL)


def link(kind, id):
    return {"sys": {"type": "Link", "linkType": kind, "id": id}}


def entry(id, content_type, versions, **fields):
    sys = {"type": "Entry", "id": id, "contentType": link("ContentType", content_type), **versions}
    return {"metadata": {"tags": []}, "sys": sys, "fields": {name: {"en-US": value} for name, value in fields.items()}}


PUBLISHED = {"version": 4, "publishedVersion": 3}
SPACE = {
    "entries": [
        entry("ada", "author", PUBLISHED, name="Ada"),
        entry(
            "live",
            "post",
            PUBLISHED,
            title="Live",
            author=link("Entry", "ada"),
            related=[link("Entry", "new"), link("Entry", "delivered")],
            image=link("Asset", "live"),
        ),
        entry("delivered", "post", {"revision": 2, "publishedVersion": 7}, title="From the Delivery API"),
        entry("new", "post", {"version": 1}, title="Never published"),
        entry("changed", "post", {"version": 5, "publishedVersion": 3}, title="Edited since"),
        entry("old", "post", {"version": 6, "archivedVersion": 5}, title="Archived"),
    ],
    "assets": [
        {
            "sys": {"type": "Asset", "id": "live", **PUBLISHED},
            "fields": {"title": {"en-US": "Cover"}, "file": {"en-US": {"url": "//images.example.com/cover.png"}}},
        }
    ],
}


def row(document_id, published=True, **fields):
    return {
        "id": 1,
        "documentId": document_id,
        "publishedAt": "2024-03-06T13:43:30.172Z" if published else None,
    } | fields


ADA = row("ada", name="Ada")
TEA = row("tea", name="Tea")
PAGES = [
    {"type": "articles", "data": [row("live", title="Live", author=ADA, categories=[TEA])]},
    {"type": "articles", "data": [row("live", False, title="Edited", author=None), row("new", False, title="New")]},
    {"type": "authors", "data": [ADA | {"articles": [row("live", title="Live")]}]},
    {"type": "categories", "data": [TEA]},
    {"type": "categories", "data": []},
]


@pytest.fixture
def serving(tmp_path):
    def serving(name, text, recipe, **endpoint):
        (tmp_path / name).write_text(text)
        sources = {"content": {"file": name, "map": "RECIPE"}}
        site = Site(tmp_path, endpoint={"allowPerspectives": ["drafts"], **endpoint}, sources=sources)
        site.config.write_text(site.config.read_text().replace("RECIPE", json.dumps(recipe)))
        return site.in_process()

    return serving


def test_contentful_keeps_new_changed_and_archived_entries_unpublished(serving):
    with serving("space.json", json.dumps(SPACE, indent=2), CONTENTFUL) as agent:
        assert agent.query('*[_type == "post"]._id') == ["delivered", "live"]
        assert agent.query('*[_type == "post"]._id', perspective="drafts") == ["changed", "delivered", "live", "new"]


def test_contentful_links_become_references(serving):
    with serving("space.json", json.dumps(SPACE, indent=2), CONTENTFUL) as agent:
        assert agent.query('*[_id == "live"][0]{"by": author->name, "see": related[]->title, "url": image->url}') == {
            "by": "Ada",
            "see": [None, "From the Delivery API"],
            "url": "https://images.example.com/cover.png",
        }
        assert agent.query('*[references("ada")]._id') == ["live"]


def test_strapi_drafts_lie_over_their_published_versions(serving):
    with serving("strapi.ndjson", "\n".join(map(json.dumps, PAGES)), STRAPI) as agent:
        assert agent.query('*[_type == "articles"].title') == ["Live"]
        assert agent.query('*[_type == "articles"].title', perspective="drafts") == ["Edited", "New"]


def test_strapi_relations_become_references_that_the_filter_governs(serving):
    with serving("strapi.ndjson", "\n".join(map(json.dumps, PAGES)), STRAPI, groqFilter='_type != "authors"') as agent:
        assert agent.query('*[_id == "live"][0].categories[]->name') == ["Tea"]
        assert agent.query('*[references("ada")]._id') == ["live"]
        assert "Ada" not in json.dumps(agent.query("*"))
