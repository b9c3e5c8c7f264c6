"""One set of behaviour for a file, a dataset in SQLite and a dataset in PostgreSQL."""

import json

import pytest

from tests.serving import Site
from vitrine.database.database import Database
from vitrine.sources.importing import import_documents

ADA = {"_id": "ada", "_type": "person", "name": "Ada"}
NOTES = {"_id": "notes", "_type": "book", "title": "Notes", "author": {"_ref": "ada"}, "cost": 3}


@pytest.fixture(params=["file", "sqlite", "postgresql"])
def shelf(request, tmp_path):
    """A site whose `write_documents` replaces the content of its source, whichever kind that is."""
    if request.param == "file":
        yield Site(tmp_path)
        return
    url = request.getfixturevalue("postgres_url") if request.param == "postgresql" else f"sqlite:///{tmp_path}/db"
    site, database = Site(tmp_path, database=url, sources={"content": {"dataset": "shelf"}}), Database(url)
    site.write_documents = lambda documents: import_documents(database, "shelf", documents, replace=True)
    yield site
    database.engine.dispose()


def test_the_next_call_sees_each_addition_change_and_deletion(shelf):
    with shelf.in_process() as agent:
        for documents in [], [ADA], [ADA, NOTES], [ADA | {"name": "Eda"}, NOTES], [NOTES], []:
            shelf.write_documents(documents)
            assert agent.query("*") == documents


def test_values_come_back_as_they_were_written(shelf):
    document = {"_id": "é\\\t'\"%s", "z": "a\0b\n\\u0000 😀", "a": [1.5, 2**53, 1e300, None, True], "\0": {}}
    shelf.write_documents([])
    with shelf.in_process() as agent:
        assert agent.query("*") == []
        shelf.write_documents([document])
        assert list(agent.query("*[0]").items()) == list(document.items())
    with shelf.in_process() as agent:
        assert list(agent.query("*[0]").items()) == list(document.items())


def test_documents_are_in_the_order_of_their_ids(shelf):
    shelf.write_documents([{"_id": id} for id in ["b", "é", "B", "a-1", "a1"]])
    with shelf.in_process() as agent:
        assert agent.query("*._id") == ["B", "a-1", "a1", "b", "é"]


def test_a_draft_is_shown_only_in_its_perspective_until_it_is_published(shelf):
    shelf.write_endpoint("default", allowPerspectives=["drafts"])
    with shelf.in_process() as agent:
        for documents, published, drafts in [
            ([ADA], ["Ada"], ["Ada"]),
            ([ADA, ADA | {"_id": "drafts.ada", "name": "Eda"}], ["Ada"], ["Eda"]),
            ([ADA | {"name": "Eda"}], ["Eda"], ["Eda"]),
            ([ADA | {"_id": "drafts.ada"}], [], ["Ada"]),
        ]:
            shelf.write_documents(documents)
            assert (agent.query("*.name"), agent.query("*.name", perspective="drafts")) == (published, drafts)


def test_a_change_to_one_document_can_hide_another(shelf):
    shelf.write_endpoint("default", groqFilter='author->name == "Ada"', hiddenFields={"book": ["cost"]})
    with shelf.in_process() as agent:
        shelf.write_documents([ADA, NOTES])
        assert agent.query("*{title, cost}") == [{"title": "Notes", "cost": None}]
        shelf.write_documents([ADA | {"name": "Eda"}, NOTES])
        assert agent.query("*") == []


def test_the_schema_follows_the_content(shelf):
    with shelf.in_process() as agent:
        shelf.write_documents([ADA | {"nickname": "A"}])
        assert "nickname" in agent.text("initial_context")
        shelf.write_documents([ADA])
        assert "nickname" not in agent.text("initial_context")


def test_a_search_finds_a_document_that_fetch_then_reads(shelf):
    shelf.write_endpoint("default", hiddenFields={"book": ["cost"]})
    shelf.write_documents([ADA, NOTES])
    with shelf.in_process() as agent:
        (found,) = json.loads(agent.text("search", {"query": "note"}))["results"]
        assert found.pop("references") == {"author": "Ada"}
        assert found == {"id": "notes", "title": "Notes", "type": "book", "snippet": "- author: [Ada](ada)"}
        assert json.loads(agent.text("fetch", {"id": found["id"]}))["text"] == found["snippet"]
