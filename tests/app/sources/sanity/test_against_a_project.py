"""A live source answers as a mirror of it does. These tests only read, and make their queries from the content.

They run against the stand-in, or, given VITRINE_TEST_SANITY=PROJECT.DATASET and SANITY_TOKEN, against that dataset.
"""

import json
import os
from contextlib import ExitStack

import pytest

from tests.app.sources.sanity.lake import running_lake
from tests.query import suite
from tests.query.chance import Chance
from tests.serving import Site, vitrine

PERSPECTIVES = ["published", "drafts", "raw", "spring,drafts"]
FILTERS = {
    "everything": None,
    "half": 'string::split(_id, "")[-1] in ["0", "2", "4", "6", "8", "a", "c", "e"]',
    "joined": "_type != (* | order(_id))[0]._type",
}


@pytest.fixture(scope="module")
def agent(tmp_path_factory):
    with ExitStack() as stack:
        if target := os.environ.get("VITRINE_TEST_SANITY"):
            live = {"sanity": target, "token": "${SANITY_TOKEN}"}
        else:
            lake = stack.enter_context(running_lake())
            documents = Chance(1).documents()[:15]
            ids = "both", "drafts.both", "versions.spring.both", "drafts.gone", "secrets.key"
            unpublishing = {"_id": "versions.spring.gone", "_type": "post", "_system": {"delete": True}}
            lake.control(documents=[*documents, unpublishing, *({"_id": id, "_type": "post"} for id in ids)])
            live = lake.source()
        sources = {"content": {"dataset": "copy"}, "live": live}
        site = Site(tmp_path_factory.mktemp("site"), sources=sources, limits={"resultBytes": 50_000_000})
        imported = vitrine("import", f"sanity://{live['sanity']}", "--dataset", "copy", "--config", site.config)
        assert imported.returncode == 0, imported.stderr
        for name, groq_filter in FILTERS.items():
            settings = {"allowPerspectives": PERSPECTIVES} | ({"groqFilter": groq_filter} if groq_filter else {})
            site.write_endpoint(f"{name}-live", sources=["live"], **settings)
            site.write_endpoint(f"{name}-copy", **settings)
        yield stack.enter_context(site.in_process())


@pytest.fixture(scope="module")
def queries(agent):
    found = {
        "count(*)",
        "array::unique(*._type) | order(@)",
        "* | order(_id)[0...50]{_id, _originalId}",
        "releases::all()",
    }
    for document in agent.at("everything-copy").query("*[0...2000]"):
        some = f"*[_type == {json.dumps(document['_type'])}] | order(_id)[0...10]"
        found.add(f'{some}{{_id, "cited": count(*[references(^._id)])}}')
        for name, value in document.items():
            is_array = isinstance(value, list) and len(value) > 0
            first = value[0] if is_array else value
            if isinstance(first, dict) and "_ref" in first and "_dataset" not in first:
                path = f"@[{json.dumps(name)}]{'[]' * is_array}"
                found.add(f'{some}{{"ids": {path}->_id, "to": {path}->{{_type, "from": ^._id}}}}')
    return sorted(found, key=lambda query: ("->" not in query and "^" in query, len(query), query))[:30]


@pytest.mark.parametrize("perspective", PERSPECTIVES)
@pytest.mark.parametrize("endpoint", FILTERS)
def test_queries_agree(agent, queries, endpoint, perspective):
    for query in queries:
        live, copy = (agent.at(f"{endpoint}-{side}").query(query, perspective=perspective) for side in ("live", "copy"))
        assert suite.same(live, copy), query


def test_a_callers_filter_agrees(agent):
    narrowing = "_id != (* | order(_id))[0]._id"
    live, copy = (agent.at(f"half-{side}").query("count(*)", groqFilter=narrowing) for side in ("live", "copy"))
    assert live == copy == max(0, agent.at("half-copy").query("count(*)") - 1)


def test_the_schema_tools_know_each_visible_type(agent):
    kind = agent.at("half-copy").query("*[0]._type")
    assert kind in agent.at("half-live").text("initial_context")
    assert kind in agent.at("half-live").text("schema_explorer", {"type": kind})
