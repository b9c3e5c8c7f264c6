"""A misspelt name in a filter or a hidden field closes the endpoint."""

import asyncio

import pytest

from tests.app.console.editing import editing, shop
from tests.app.sources.sanity.lake import lake  # noqa: F401
from tests.serving import Site, vitrine
from tests.tooling import SAMPLES, Content, cases, sample
from vitrine.content.perspectives import Perspectives
from vitrine.content.schema import Inference
from vitrine.content.typos import find_typos
from vitrine.content.view import Scope
from vitrine.runtime.errors import EndpointClosed
from vitrine.settings.config import Limits
from vitrine.sources.local import LocalSource

DOCUMENTS = [
    {
        "_id": "kettle",
        "_type": "product",
        "status": "discontinued",
        "maker": {"_ref": "acme"},
        "title": {"en": "Kettle"},
        "variants": [{"_type": "variant", "cost": 9, "details": {"internalNotes": "Rusts"}}],
    },
    {"_id": "acme", "_type": "company", "active": False, "host": "acme.example"},
]


def typos(documents=DOCUMENTS, **scope):
    async def find():
        return await find_typos(await Content(documents).schema(), Scope(**scope))

    return [(typo.name, typo.meant) for typo in asyncio.run(find())]


@pytest.mark.parametrize(
    ("groq_filter", "name", "meant"),
    [
        ('staus != "discontinued"', "staus", "status"),
        ('_type == "product" && !defined(Status)', "Status", "status"),
        ('@["statsu"] != "x"', "statsu", "status"),
        ("maker->actiwe != false", "actiwe", "active"),
        ("count(variants[costs > 5]) == 0", "costs", "cost"),
        ('_type != "compan"', "compan", "company"),
        ('!(_type in ["Company", $claims.type])', "Company", "company"),
        ('"compamy" != maker->_type', "compamy", "company"),
        ('!("varient" in variants[]._type)', "varient", "variant"),
        ('!(_id in *[_type == "product"].makr._ref)', "makr", "maker"),
        ("count(*[references(^._id) && ^.activ]) == 0", "activ", "active"),
        ("maker.active != false", "active", "->active"),
    ],
)
def test_a_typo_in_the_filter(groq_filter, name, meant):
    assert typos(groq_filter=groq_filter) == [(name, meant)]
    assert typos(groq_filter=groq_filter, absent_names=[name]) == []


@pytest.mark.parametrize(
    ("hidden", "name", "meant"),
    [
        ({"Product": ["status"]}, "Product", "product"),
        ({"product": ["sttaus"]}, "sttaus", "status"),
        ({"product": ["variant.cost"]}, "variant", "variants"),
        ({"product": ["variants.cots"]}, "cots", "cost"),
        ({"*": ["internalnotes"]}, "internalnotes", "internalNotes"),
        ({"*": ["variants.detail"]}, "detail", "details"),
        ({"product": ["cost"]}, "cost", "variants.cost"),
        ({"*": ["variants.internalNotes"]}, "variants.internalNotes", "variants.details.internalNotes"),
        ({"product": ["maker.host"]}, "maker.host", "company: [host]"),
    ],
)
def test_a_typo_in_hidden_fields(hidden, name, meant):
    assert typos(hidden_fields=hidden) == [(name, meant)]
    assert typos(hidden_fields=hidden, absent_names=[name]) == []


@pytest.mark.parametrize(
    "scope",
    [
        {"groq_filter": '!defined(archivedAt) && _type != "memo"'},
        {"groq_filter": '_type == "product" && !defined(post)'},  # only a company has `host`
        {"groq_filter": "title.es != null && $claims.staus == 1"},
        {"hidden_fields": {"product": ["margin", "post", "id"], "memo": ["staus"], "*": ["cost", "type"]}},
        {"hidden_fields": {"product": ["variants.cost", "variants.costs"]}},
        {"hidden_fields": {"product": ["cost", "internalNotes", "variants"]}},  # hidden where they are, too
        {"hidden_fields": {"product": ["maker.host"], "company": ["host"]}},
        {"hidden_fields": {"product": ["seo.title", "offers.cost"], "company": ["internalNotes"]}},
    ],
)
def test_a_name_that_is_only_absent_is_no_typo(scope):
    assert typos(**scope) == []


@pytest.mark.parametrize("name", SAMPLES)
def test_no_real_sites_query_has_a_typo(name):
    queries = [case["query"] for case in cases(name) if case["name"].startswith(("site/", "studio/"))]
    assert queries
    for query in queries:
        assert typos(sample(name), groq_filter=query) == [], query


def test_an_endpoint_closes_when_the_real_field_arrives_and_tells_the_agent_nothing(tmp_path):
    site = Site(tmp_path, [{"_id": "a", "_type": "stage"}], {"hiddenFields": {"stage": ["discrod"]}})
    with site.in_process() as agent:
        assert agent.query("*._id") == ["a"]
        site.write_documents([{"_id": "a", "_type": "stage", "discord": "invite"}])
        for reply in agent.post("tools/list"), agent.post("tools/call", {"name": "initial_context"}):
            assert reply.status_code == 503 and "disc" not in reply.text
        checked = vitrine("check", "--config", site.config)
        assert checked.returncode == 1 and "default.yaml:" in checked.stdout and "`discord`" in checked.stdout
        site.write_endpoint("default", hiddenFields={"stage": ["discord"]})
        assert agent.query("*") == [{"_id": "a", "_type": "stage"}]


def test_each_view_is_checked_on_its_own_snapshot_and_a_write_costs_no_pass(monkeypatch):
    class Memory(LocalSource):
        perspectives = Perspectives([{"_id": str(number), "_type": "stage"} for number in range(50)])

        async def up_to_date(self, revisions):
            return self.perspectives

        async def catch_up(self):
            return self.perspectives

    async def count():
        async with source.open(Scope(hidden_fields={"stage": ["discrod"]}, absent_names=()), None) as view:
            return await view.query("count(*)")

    source, added, add = Memory(Limits()), [], Inference.add_all
    assert asyncio.run(count()) == 50
    monkeypatch.setattr(Inference, "add_all", lambda self, batch: added.extend(batch) or add(self, batch))
    source.perspectives.apply([{"_id": "new", "_type": "stage", "discord": "invite"}], [])
    with pytest.raises(EndpointClosed):
        asyncio.run(count())
    assert [document["_id"] for document in added] == ["new"]


def test_apply_and_the_console_refuse_a_typo(tmp_path):
    site, text = shop(tmp_path), "sources: [content]\nhiddenFields:\n  product: [cots]\n"
    (tmp_path / "new.yaml").write_text(text)
    applied = vitrine("endpoint", "apply", tmp_path / "new.yaml", "--config", site.config)
    assert applied.returncode == 1 and "new.yaml:3" in applied.stderr and "`cost`" in applied.stderr
    with editing(site) as (editor, _):
        page = editor.save(hide_everywhere="cots")
        assert page.status == 422 and "`cost`" in page.text("hiddenFields-fault")
        assert editor.save("/endpoints/default/yaml", text=text + "absentNames: [cots]\n").status == 303


def test_a_live_source_is_checked_too_and_a_field_that_the_sample_missed_is_no_typo(lake, tmp_path):  # noqa: F811
    products = [{"_id": f"p{number:02}", "_type": "product", "status": "sold"} for number in range(60)]
    lake.control(documents=[*products, {"_id": "rare", "_type": "product", "stats": 1}])
    site = Site(tmp_path, endpoint={"groqFilter": 'staus != "sold"'}, sources={"content": lake.source()})
    with site.in_process() as agent:
        assert agent.post("tools/list").status_code == 503
        site.write_endpoint("default", groqFilter="defined(stats)")
        assert agent.query("*._id") == ["rare"]
