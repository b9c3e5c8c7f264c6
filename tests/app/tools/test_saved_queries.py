import json

import pytest

from tests.serving import Site

PRODUCTS = [{"_id": f"p{n:03}", "_type": "product", "sku": f"S{n}", "price": n, "cost": 1} for n in range(100)]
SAVED = {
    "find_product": {"description": "By SKU", "query": "*[sku == $sku][0]", "params": {"sku": "string"}},
    "under": {"description": "Cheap", "query": "*[price < $most]", "params": {"most": "number"}},
    "awkward": {
        "description": "Names that the tool's model has too",
        "query": "[$offset, $copy, $schema]",
        "params": {"offset": "integer", "copy": "array", "schema": "object"},
    },
}


@pytest.fixture(scope="module")
def agent(tmp_path_factory):
    endpoint = {"savedQueries": SAVED, "groqFilter": "price != 7", "hiddenFields": {"*": ["cost"]}}
    site = Site(tmp_path_factory.mktemp("saved"), PRODUCTS, endpoint, limits={"resultBytes": 2000})
    site.write_endpoint("clash", savedQueries={"groq_query": SAVED["under"]})
    with site.in_process() as agent:
        yield agent


def reply(agent, tool, **arguments):
    return json.loads(agent.text(tool, arguments))


def test_it_is_listed_with_typed_arguments(agent):
    (tool,) = (tool for tool in agent.post("tools/list").json()["result"]["tools"] if tool["name"] == "find_product")
    assert tool["description"] == "By SKU"
    assert (tool["inputSchema"]["properties"]["sku"], tool["inputSchema"]["required"]) == ({"type": "string"}, ["sku"])
    assert agent.call("under", {"most": "many"})[1]


def test_it_runs_under_the_same_view(agent):
    assert reply(agent, "find_product", sku="S1")["result"] == {
        "_id": "p001",
        "_type": "product",
        "sku": "S1",
        "price": 1,
    }
    assert reply(agent, "find_product", sku="S7")["result"] is None


def test_it_pages(agent):
    offset = reply(agent, "under", most=99.5)["meta"]["nextOffset"]
    assert reply(agent, "under", most=99.5, offset=offset)["result"][0]["price"] == offset + 1


def test_a_parameter_may_have_any_name(agent):
    assert reply(agent, "awkward", offset=1, copy="[2]", schema={"a": None})["result"] == [1, [2], {"a": None}]


def test_a_built_in_name_closes_the_endpoint(agent):
    assert agent.at("clash").post("tools/list").status_code == 503
