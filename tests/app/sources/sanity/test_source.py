import json

import pytest

from tests.serving import Site, vitrine
from vitrine.sources.sanity import sampling

DOCUMENTS = [
    {"_id": "ada", "_type": "person", "name": "Ada", "tenant": "acme"},
    {"_id": "bob", "_type": "person", "name": "Bob", "tenant": "other"},
    {"_id": "notes", "_type": "book", "tenant": "acme", "authors": [{"_ref": "ada"}, {"_ref": "bob"}]},
    {"_id": "plan", "_type": "memo", "tenant": "other", "salary": 1},
]
MANIFEST = [
    {"name": "person", "type": "document", "fields": [{"name": "name", "type": "string", "description": "As signed"}]},
    {"name": "memo", "type": "document", "fields": [{"name": "salary", "type": "number"}]},
]


@pytest.fixture
def site(lake, tmp_path):
    lake.control(documents=DOCUMENTS)
    return Site(tmp_path, endpoint={"groqFilter": 'tenant == "acme"'}, sources={"content": lake.source()})


def test_a_query_that_finds_what_it_asked_for_makes_one_request(lake, site):
    with site.in_process() as agent:
        agent.query("*._id")  # the first call in each minute also checks the filter's names
        before = lake.control()["query"]
        assert agent.query("*[_type == 'book'][0]{'names': authors[]->name}") == {"names": ["Ada", None]}
    assert lake.control()["query"] == before + 1


def test_an_empty_result_is_explained_from_a_sample(site):
    with site.in_process() as agent:
        meta = json.loads(agent.text("groq_query", {"query": "*[_type == 'persn']"}))["meta"]
    assert "person" in meta["warnings"][0]
    assert meta["executedQuery"] == "*[_type == 'persn']"


def test_nothing_is_kept_between_calls(lake, site):
    with site.in_process() as agent:
        assert "person" in agent.text("initial_context")
        lake.control(documents=DOCUMENTS[1:])
        assert agent.query("*._id") == ["notes"]
        assert "person" not in agent.text("initial_context")


def test_the_schema_tools_show_only_what_is_visible_with_the_deployed_descriptions(lake, site):
    deployed = {"_id": "_.schemas.default", "_type": "system.schema", "schema": json.dumps(MANIFEST)}
    lake.control(documents=[*DOCUMENTS, deployed])
    with site.in_process() as agent:
        shown = agent.text("initial_context") + agent.text("schema_explorer", {"type": "person"})
        items = agent.text("array_field_reader", {"mode": "range", "documentId": "notes", "field": "authors"})
    assert "As signed" in shown
    assert not any(hidden in shown for hidden in ("memo", "salary", "Bob", "system.schema"))
    assert json.loads(items)["meta"]["totalItems"] == 2


def test_a_declared_file_takes_the_place_of_the_deployed_schema(lake, tmp_path):
    lake.control(documents=[*DOCUMENTS, {"_id": "_.schemas.default", "_type": "system.schema", "schema": "{"}])
    (tmp_path / "schema.json").write_text(json.dumps(MANIFEST))
    for source, described in (lake.source(), False), (lake.source(schema="schema.json"), True):
        with Site(tmp_path, sources={"content": source}).in_process() as agent:
            assert ("As signed" in agent.text("schema_explorer", {"type": "person"})) is described


def test_a_sample_is_bounded_but_counts_and_reference_targets_are_right(lake, site):
    people = [{"_id": f"p{number:03}", "_type": "person", "tenant": "acme"} for number in range(321)]
    lake.control(documents=[*people, DOCUMENTS[2] | {"authors": [{"_ref": "p320"}]}])
    with site.in_process() as agent:
        assert "321" in agent.text("initial_context")
        assert "person" in agent.text("schema_explorer", {"type": "book"})


@pytest.mark.parametrize(
    ("setting", "advice"),
    [
        ({"hiddenFields": {"*": ["salary"]}}, "vitrine import sanity://"),
        ({"linkResolver": '"/" + _id'}, "vitrine import sanity://"),
        ({"semanticSearch": True}, "vitrine import sanity://"),
        ({"groqFilter": "a", "savedQueries": {"q": {"description": "d", "query": "* | score(a match 'b')"}}}, "score"),
    ],
)
def test_what_cannot_be_guaranteed_closes_the_endpoint(lake, site, setting, advice):
    site.write_endpoint("default", **setting)
    with site.in_process() as agent:
        assert agent.post("tools/list").status_code == 503
    assert lake.control()["query"] == 0
    checked = vitrine("check", "--config", site.config)
    assert checked.returncode == 1
    assert advice in " ".join((checked.stdout + checked.stderr).split())


@pytest.mark.parametrize("setting", [{"perspective": "drafts"}, {"allowPerspectives": ["spring"]}])
def test_unpublished_content_cannot_be_asked_for_without_a_token(lake, tmp_path, setting):
    source = {"sanity": "project.production", "apiUrl": lake.url}
    with Site(tmp_path, endpoint=setting, sources={"content": source}).in_process() as agent:
        assert agent.post("tools/list").status_code == 503


def test_the_cdn_is_refused(tmp_path):
    source = {"sanity": "project.production", "apiUrl": "https://project.apicdn.sanity.io"}
    with Site(tmp_path, sources={"content": source}).in_process() as agent:
        assert agent.post("tools/list").status_code == 503


def test_upstream_errors_reach_the_agent_without_the_filter(lake, site):
    with site.in_process() as agent:
        refused = agent.call("groq_query", {"query": "*[defined(geo(place))]"})  # which groq-js lacks
        lake.control(down=True)
        failed = agent.call("groq_query", {"query": "*"})
    for (text, is_error), status in (refused, "400"), (failed, "500"):
        assert is_error and status in text
        assert "tenant" not in text


def test_types_are_found_without_reading_every_document(lake, site, monkeypatch):
    monkeypatch.setattr(sampling, "TYPE_SEARCH_DOCUMENTS", 10)
    common = [{"_id": f"{kind}{n}", "_type": kind, "tenant": "acme"} for kind in ("event", "talk") for n in range(30)]
    lake.control(documents=[*common, *DOCUMENTS, {"_id": "zoo", "_type": "venue", "tenant": "acme"}])
    with site.in_process() as agent:
        shown = agent.text("initial_context")
    assert all(each in shown for each in ("book (1)", "event (30)", "person (1)", "talk (30)", "venue (1)"))
    searches = [query for query in lake.control()["queries"] if query.endswith("._type") and "acme" in query]
    assert len(searches) == 3 and all("[0..." in query for query in searches)
