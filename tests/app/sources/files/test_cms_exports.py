import json
import tarfile

import pytest

from tests.cms.contentful.spaces import in_english, shop_space
from tests.cms.contentful.stand_in import link
from tests.serving import Site, vitrine
from vitrine.runtime.errors import UserError
from vitrine.sources.files import read_documents


@pytest.fixture
def read(tmp_path):
    def read(export, **options):
        (tmp_path / "export.json").write_text(json.dumps(export))
        return {document["_id"]: document for document in read_documents(tmp_path / "export.json", **options)}

    return read


def ada(export):
    return next(entry for entry in export["entries"] if entry["sys"]["id"] == "ada")


def test_a_contentful_export_is_imported_as_it_is(tmp_path):
    site = Site(tmp_path, sources={"content": {"dataset": "shop"}})
    (tmp_path / "space.json").write_text(json.dumps(shop_space().export(), indent=2))
    assert vitrine("import", tmp_path / "space.json", "--dataset", "shop", "--config", site.config).returncode == 0
    with site.in_process() as agent:
        assert agent.query('*[_type == "product" && language == "de"].maker->name') == ["Adas"]
        assert "UNSEEN" not in json.dumps(agent.query("*"))


def test_a_changed_entry_is_only_a_draft_and_the_operator_is_told(read, caplog):
    space = shop_space()
    space.edit("ada", in_english(name="New"))
    documents = read(space.export())
    assert documents["drafts.entry:ada:en-US"]["name"] == "New" and "entry:ada:en-US" not in documents
    assert "--delivery-token" in caplog.text


@pytest.mark.parametrize(
    ("sys", "published"),
    [
        ({}, False),
        ({"revision": 2}, True),
        ({"revision": 0}, False),
        ({"revision": 1, "firstPublishedAt": "2026-01-01T00:00:00Z"}, False),
        ({"firstPublishedAt": "1", "publishedAt": "2026-01-01T00:00:00Z", "updatedAt": "2026-01-02T00:00:00Z"}, False),
        ({"version": 4, "publishedVersion": 3}, True),
        ({"version": 4, "publishedVersion": 3, "fieldStatus": {"*": {"en-US": "published", "de": "changed"}}}, False),
    ],
)
def test_an_entry_is_published_only_if_the_export_shows_that_it_is(read, sys, published):
    export = shop_space().export()
    ada(export)["sys"] = {"type": "Entry", "id": "ada", "contentType": link("ContentType", "maker")} | sys
    assert ("entry:ada:en-US" in read(export)) is published


def test_private_tags_and_a_locale_that_is_not_yet_published_are_left_out(read):
    export = shop_space().export()
    ada(export)["sys"]["fieldStatus"] = {"*": {"en-US": "published", "de": "draft"}}
    ada(export)["metadata"]["tags"] = [link("Tag", "sale"), link("Tag", "overpriced")]
    maker = read(export)["entry:ada:de"]
    assert (maker["name"], maker["_tags"]) == ("Ada's", ["sale"])


def test_a_map_that_is_given_decides(read):
    documents = read(shop_space().export(), mapping='*[0].contentTypes[]{"_id": sys.id, name}')
    assert documents["maker"] == {"_id": "maker", "name": "Maker"} and len(documents) == 2


@pytest.mark.parametrize(
    ("export", "advice"),
    [
        ({"entries": [], "assets": []}, "without --content-only"),
        (shop_space().export() | {"entries": [{"fields": {}}]}, "not a whole Contentful export"),
        (shop_space().export() | {"contentTypes": shop_space().export()["contentTypes"][:1]}, "content type"),
        ({"db": [{"meta": {"exported_on": 1}, "data": {"posts": []}}]}, r"vitrine serve ghost\+https://"),
        ({"type": "api::article.article", "id": 1, "data": {"title": "A"}}, r"vitrine serve strapi\+https://"),
        ({"data": [{"id": 1, "documentId": "a"}], "meta": {"pagination": {}}}, r"vitrine serve strapi\+https://"),
    ],
)
def test_an_export_that_cannot_be_served_safely_is_refused_with_advice(read, export, advice):
    with pytest.raises(UserError, match=advice):
        read(export)


def test_a_strapi_archive_is_recognised_whether_or_not_it_is_encrypted(tmp_path):
    with tarfile.open(tmp_path / "export.tar.gz", "w:gz") as archive:
        archive.addfile(tarfile.TarInfo("entities/entities_00001.jsonl"))
    (tmp_path / "export.tar.gz.enc").write_bytes(bytes(range(256)))
    for name in "export.tar.gz", "export.tar.gz.enc":
        with pytest.raises(UserError, match="is a Strapi export"):
            list(read_documents(tmp_path / name))
