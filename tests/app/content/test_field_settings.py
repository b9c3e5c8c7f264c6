"""`visibleFields`, and hidden paths that end in a filter, as an agent and an operator meet them."""

import pytest

from tests.app.jobs.exporting import exporter
from tests.app.search.semantic.test_search import NEAREST, embedder  # noqa: F401
from tests.serving import Site
from vitrine.runtime.errors import UserError
from vitrine.service.gateway import Gateway
from vitrine.settings.config import load_settings

BIO = [
    {"language": "de", "text": "Mathematikerin", "photo": {"_ref": "image-de"}},
    {"language": "en", "text": "Mathematician", "photo": {"_ref": "image-en"}},
]
ADA = {"_id": "ada", "_type": "author", "name": "Ada", "email": "ada@example.com", "bio": BIO, "desk": {"_ref": "d"}}
OTHERS = [
    {"_id": "d", "_type": "desk", "room": "12"},
    *({"_id": name, "_type": "sanity.imageAsset"} for name in ("image-de", "image-en")),
]
GERMAN = {
    "visibleFields": {"author": ["name", "bio.text", "bio.photo"]},
    "hiddenFields": {"*": ['bio[language != "de"]']},
}


def test_only_the_listed_fields_and_the_german_items_show_even_after_a_field_is_added(tmp_path):
    site = Site(tmp_path, [ADA, *OTHERS], GERMAN)
    bio = [{"text": "Mathematikerin", "photo": {"_ref": "image-de"}}]
    with site.in_process() as agent:
        for added in ({}, {"salary": 9, "bio": [item | {"salary": 9} for item in BIO]}):
            site.write_documents([ADA | added, *OTHERS])
            assert agent.query("*[_id == 'ada'][0]") == {"_id": "ada", "_type": "author", "name": "Ada", "bio": bio}
            assert agent.query("*._id") == ["ada", "d", "image-de"]
            assert agent.query("*[references('d') || bio[].text match 'mathematician']") == []
            schema = agent.text("schema_explorer", {"type": "author"})
            assert "name" in schema
            assert not any(name in schema for name in ("email", "salary", "language"))


def test_an_export_has_only_what_shows_and_is_withdrawn_when_the_list_changes(tmp_path):
    site = Site(tmp_path, [ADA, *OTHERS], GERMAN | {"exports": True})
    with exporter(site) as agent:
        result = agent.export("*[_type == 'author']{email, 'texts': bio[].text}")
        assert agent.rows(result) == [{"email": None, "texts": ["Mathematikerin"]}]
        site.write_endpoint("default", **GERMAN | {"exports": True, "visibleFields": {"author": ["name"]}})
        assert not agent.get(result["url"]).is_success


def test_semantic_search_embeds_only_what_shows(tmp_path, embedder):  # noqa: F811
    with Site(tmp_path, [ADA], GERMAN | {"semanticSearch": True}).in_process() as agent:
        agent.query(NEAREST, {"q": "question"})
    assert " ".join(embedder.seen).split() == ["Ada", "Mathematikerin", "question"]


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"visibleFields": {"Author": ["name"]}}, "Did you mean `author`"),
        ({"visibleFields": {"author": ["nmae"]}}, "Did you mean `name`"),
        ({"visibleFields": {"author": ["text"]}}, "Did you mean `bio.text`"),
        ({"visibleFields": {"author": ["desk", "desk.room"]}}, "Did you mean `desk: [room]`"),
        ({"visibleFields": {"*": ["name"]}}, "the name of one type"),
        ({"visibleFields": {"author, desk": ["name"]}}, "the name of one type"),
        ({"visibleFields": {"author": None}}, "must be a list"),
        ({"visibleFields": {"author": ['bio[language == "de"]']}}, "takes no filter"),
        ({"instructions": "Be brief.\n visibleFields:"}, "visibleFields is indented"),
        ({"hiddenFields": {"author": ['bios[language == "en"]']}}, "Did you mean `bio`"),
        ({"hiddenFields": {"author": ['bio[langauge == "en"]']}}, "Did you mean `language`"),
        ({"hiddenFields": {"*": ['bio[Language == "en"]']}}, "Did you mean `language`"),
        ({"hiddenFields": {"author": ['photo[_ref == "x"]']}}, "Did you mean `bio.photo`"),
        ({"hiddenFields": {"author": ['bio[language = "en"]']}}, "does not parse"),
        ({"hiddenFields": {"author": ['bio[language == "en"].text']}}, "the last part of a path"),
        ({"hiddenFields": {"author": ["bio[a][b]"]}}, "does not parse"),
        ({"hiddenFields": {"author": ["bio[a // or\t|| b]"]}}, "does not parse"),
        ({"hiddenFields": {"author": ["bio[ ]"]}}, "does not parse"),
        ({"hiddenFields": {"author": ["bio[0]"]}}, "not a position or a name"),
        ({"hiddenFields": {"author": ['bio["en"]']}}, "not a position or a name"),
        ({"hiddenFields": {"author": ['bio["language" == "en"]']}}, "true or false of one item"),
        ({"hiddenFields": {"author": ["bio[count(text)]"]}}, "true or false of one item"),
        ({"hiddenFields": {"author": ["bio[language != $claims.language]"]}}, "cannot use $claims"),
        ({"hiddenFields": {"author": ["bio[photo->private]"]}}, "cannot use ->"),
        ({"hiddenFields": {"author": ["bio[language != ^.language]"]}}, "cannot use ^"),
        ({"hiddenFields": {"author": ["bio[from > now()]"]}}, "cannot use now()"),
    ],
)
def test_a_slip_closes_the_endpoint_and_the_log_names_the_cause(tmp_path, caplog, settings, cause):
    with Site(tmp_path, [ADA, *OTHERS], settings).in_process() as agent:
        assert agent.post("tools/list").status_code == 503
    assert cause in caplog.text


@pytest.mark.parametrize("key", GERMAN)
def test_live_sanity_refuses_both(tmp_path, key):
    site = Site(tmp_path, sources={"content": {"sanity": "abc.production", "apiUrl": "http://127.0.0.1:9"}})
    site.write_endpoint("default", **{key: GERMAN[key]})
    text = (tmp_path / "endpoints/default.yaml").read_text()
    with pytest.raises(UserError, match=f"cannot guarantee {key}"):
        Gateway(load_settings(site.config)).endpoints.validate("default", text, "default.yaml")
