"""The Contentful connector and export files, against the stand-in and against mocked replies."""

import asyncio
import json
import re
from contextlib import aclosing

import pytest
from pydantic import ValidationError

from tests import needs
from tests.app.connectors.memory_cms import mirrored
from tests.cms.contentful.spaces import in_english, shop_space
from tests.cms.contentful.stand_in import Space, StandIn, field
from tests.databases import wait_until
from tests.serving import Site
from vitrine.connectors import contentful
from vitrine.connectors.contentful import ContentfulApi, ContentfulConnector, ContentfulSettings
from vitrine.connectors.sync import Observer, Sync
from vitrine.database.database import Database
from vitrine.sources.api_client import Refused
from vitrine.sources.files import read_documents

pytestmark = pytest.mark.anyio

MOCKED = {
    "contentful": "space1.release.2",
    "token": "delivery",
    "previewToken": "preview",
    "apiUrl": "http://127.0.0.1:9",
}


@pytest.fixture
def shop():
    with StandIn(shop_space()) as stand_in:
        yield stand_in


@pytest.fixture
def sync(tmp_path):
    """Runs one round, and gives the mirror's documents by id."""
    database = Database(f"sqlite:///{tmp_path}/vitrine.db")

    async def sync(stand_in, **more):
        settings = ContentfulSettings.model_validate(stand_in.settings(**more))
        await Sync(lambda: ContentfulConnector(settings), database, "mirror", Observer("shop"), 60).once()
        return mirrored(database)

    yield sync
    database.engine.dispose()


def exported(tmp_path, export):
    (tmp_path / "export.json").write_text(json.dumps(export, indent=2))
    return {document["_id"]: document for document in read_documents(tmp_path / "export.json")}


async def test_an_entry_becomes_a_document_of_plain_values(shop, sync):
    documents = await sync(shop)
    cup = documents["entry:cup%2Ev2:en-US"]
    assert re.fullmatch(r"2026-01-01T00:00:\d\d\.\d+Z", cup.pop("_createdAt")) and cup.pop("_updatedAt")
    assert cup == {
        "_id": "entry:cup%2Ev2:en-US",
        "_type": "product",
        "_tags": ["sale"],
        "language": "en-US",
        "language_": "Latin",
        "title": "Cup",
        "note": "Fragile",
        "size": "S",
        "onSale": "2026-02-28T22:30:00Z",
        "madeOn": "2025-12-24",
        "place": {"_type": "geopoint", "lat": 52.5, "lng": 13.4},
        "extra": {"glaze": ["blue"]},
        "maker": {"_type": "reference", "_ref": "entry:ada:en-US"},
        "photos": [{"_type": "reference", "_ref": "_asset:cup%2Ev2:en-US"}],
        "elsewhere": {"_type": "resourceLink", "linkType": "Contentful:Entry", "urn": "crn:contentful:::a"},
        "story": [{"_type": "reference", "_ref": "entry:new:en-US", "_key": "b0"}],
    }
    assert {id for id, each in documents.items() if "UNSEEN" in json.dumps(each)} == {
        f"drafts.entry:new:{locale}" for locale in ("en-US", "de", "de-CH")
    }


def test_an_agent_gets_fallbacks_references_within_the_locale_and_the_declared_schema(shop, tmp_path):
    query = """*[_type == "product"] | order(language) {
        "row": [language, title, note, size, maker->name, photos[0]->alt, photos[0]->url]
    }.row"""
    url = "https://images.example.com/cup.png"
    with Site(tmp_path, sources={"content": shop.settings()}).in_process() as agent:
        wait_until(lambda: not agent.call("groq_query", {"query": "1"})[1], "the first sync")
        assert agent.query(query) == [
            ["de", "Tasse", None, "S", "Adas", "Eine Tasse", url],
            ["de-CH", "Tasse", None, "S", "Adas", "Eine Tasse", url],
            ["en-US", "Cup", "Fragile", "S", "Ada's", "A cup", url],
            ["fr", None, None, "S", None, None, None],
        ]
        schema = agent.text("schema_explorer", {"type": "product"})
        assert "Something that the shop sells" in schema and "Cup size" in schema and "cost" not in schema
        assert "UNSEEN" not in json.dumps(agent.query("*{..., story[]->}"))


async def test_a_pending_change_is_a_draft_beside_the_published_text_until_it_is_published(shop, sync):
    def names(documents):
        return {
            id: each.get("name") for id, each in documents.items() if "entry:ada" in id and id.endswith(("de", "US"))
        }

    shop.space.edit("ada", {"name": {"en-US": "Ada's", "de": "Neu"}})
    published = {"entry:ada:en-US": "Ada's", "entry:ada:de": "Adas"}
    assert names(await sync(shop)) == published | {"drafts.entry:ada:de": "Neu"}
    shop.space.publish("ada")
    assert names(await sync(shop)) == published | {"entry:ada:de": "Neu"}
    shop.space.unpublish("ada")
    assert names(await sync(shop)) == {"drafts.entry:ada:en-US": "Ada's", "drafts.entry:ada:de": "Neu"}
    shop.space.archive("ada")
    assert names(await sync(shop)) == {}


async def test_without_a_preview_token_there_are_no_drafts(shop, sync):
    assert {id.split(":")[0] for id in await sync(shop, previewToken=None)} == {"entry", "_asset"}


async def test_a_field_or_locale_that_is_withdrawn_in_the_model_goes_from_every_entry(shop, sync):
    await sync(shop)
    shop.space.put_type("maker", field("name", "Symbol", omitted=True))
    shop.space.locales[2]["contentDeliveryApi"] = False
    stored = json.dumps(await sync(shop))
    assert "Tasse" in stored and "Adas" not in stored and "de-CH" not in stored


@pytest.mark.parametrize(("preview_token", "requests"), [({"previewToken": None}, 4), ({}, 6)])
async def test_an_idle_round_makes_few_requests(shop, sync, monkeypatch, preview_token, requests):
    monkeypatch.setattr("vitrine.connectors.listing.SETTLE_SECONDS", 0)
    for _ in range(3):
        shop.requests.clear()
        await sync(shop, **preview_token)
    assert len(shop.requests) == requests


async def test_listings_are_paged_and_replies_that_are_too_big_are_split(shop, sync):
    ids = [f"{number:064}" for number in range(contentful.PAGE_SIZE + 1)]
    shop.space.locales[1:] = []
    for id in ids:
        shop.space.create(id, "maker", in_english(name="x" * 256))
    shop.max_response_bytes = 40_000
    assert (await sync(shop, previewToken=None)).keys() >= {f"entry:{id}:en-US" for id in ids}


async def test_a_preview_token_that_stops_working_fails_the_round_and_deletes_nothing(shop, sync):
    before = await sync(shop)
    with pytest.raises(Refused, match="previewToken as a Content Preview API token"):
        await sync(shop, previewToken="revoked")
    with pytest.raises(Refused, match="no such space or environment"):
        await sync(shop, contentful="space1.staging")
    assert await sync(shop) == before


async def test_an_export_gives_the_same_documents_as_the_connector(shop, sync, tmp_path):
    documents = await sync(shop)
    assert exported(tmp_path, shop.space.export()) == documents
    published = {id: each for id, each in documents.items() if not id.startswith("drafts.")}
    shop.space.edit("ada", in_english(name="UNSEEN change"))
    assert exported(tmp_path, shop.space.export(delivered=True)) == published


async def test_so_does_a_real_export(sync):
    path = needs.shared("content/contentful/export.json")
    documents = {document["_id"]: document for document in read_documents(path)}
    with StandIn(Space.from_export(json.loads(path.read_text()))) as stand_in:
        assert await sync(stand_in) == documents
    post = documents["entry:31TNnjHlfaGUoMOwU0M2og:en-US"]
    assert (len(documents), post["title"], post["body"][0]["style"]) == (8, "Automate with webhooks", "h2")
    assert documents[post["author"]["_ref"]]["name"] == "John Doe"
    assert documents[post["heroImage"]["_ref"]]["url"].startswith("https://images.")


async def test_a_rate_limit_is_waited_out_for_as_long_as_contentful_says(httpx_mock, monkeypatch):
    async def sleep(seconds):
        waits.append(seconds)

    waits = []
    monkeypatch.setattr(asyncio, "sleep", sleep)
    httpx_mock.add_response(429, headers={"X-Contentful-RateLimit-Reset": "7"})
    httpx_mock.add_response(json={"total": 1, "items": [1]})
    async with aclosing(ContentfulApi(ContentfulSettings.model_validate(MOCKED), preview=True)) as api:
        assert await api.all_items("entries", {}) == [1]
    request = httpx_mock.get_requests()[-1]
    assert request.url.path == "/spaces/space1/environments/release.2/entries"
    assert (waits, request.headers["Authorization"]) == ([7], "Bearer preview")


@pytest.mark.parametrize(
    ("delivery", "preview"),
    [
        ("https://cdn.contentful.com", "https://preview.contentful.com"),
        ("https://cdn.eu.contentful.com", "https://preview.eu.contentful.com"),
        ("http://127.0.0.1:9", "http://127.0.0.1:9"),
    ],
)
def test_the_preview_apis_address_follows_from_the_delivery_apis(delivery, preview):
    assert contentful.preview_url(delivery) == preview


@pytest.mark.parametrize(
    ("setting", "cause"),
    [({"apiUrl": "https://preview.contentful.com"}, "served as published"), ({"contentful": "a"}, "SPACE.ENVIRONMENT")],
)
def test_a_mistaken_setting_is_refused(setting, cause):
    with pytest.raises(ValidationError, match=cause):
        ContentfulSettings.model_validate(MOCKED | setting)
