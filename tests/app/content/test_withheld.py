"""Private ids and unused assets: what agents get, and what editors are told."""

import json
import time
from dataclasses import dataclass

import pytest

from tests.app.sources.sanity.lake import lake  # noqa: F401
from tests.serving import Site, vitrine
from vitrine.content.boundary import restricted
from vitrine.content.perspectives import Perspectives
from vitrine.content.view import Scope
from vitrine.runtime.errors import BadSetting
from vitrine.service.gateway import Gateway
from vitrine.settings.config import load_settings


def image(name):
    return {"asset": {"_ref": name}}


DOCUMENTS = [
    {"_id": "hello", "_type": "post", "hero": image("used"), "contract": image("scan"), "by": {"_ref": "user.1"}},
    {"_id": "drafts.soon", "_type": "post", "hero": image("teaser")},
    {"_id": "faq.1", "_type": "faq"},
    {"_id": "drafts.faq.2", "_type": "faq"},
    {"_id": "user.1", "_type": "subscriber", "avatar": image("face")},
    *({"_id": name, "_type": "sanity.imageAsset"} for name in ("used", "scan", "teaser", "face")),
]


@pytest.fixture(params=["file", "live"])
def site(request, tmp_path):
    if request.param == "file":
        return Site(tmp_path, DOCUMENTS)
    upstream = request.getfixturevalue("lake")
    upstream.control(documents=DOCUMENTS)
    return Site(tmp_path, sources={"content": upstream.source()})


def test_each_setting_shows_only_what_it_asks_for(site):
    with site.in_process() as agent:
        for settings, expected in [
            ({}, "hello scan used"),
            ({"privateIds": ["faq.*"]}, "faq.1 hello scan used"),
            ({"privateIds": ["user.1"]}, "face hello scan used user.1"),
            ({"privateIds": ["*"], "groqFilter": '_type != "subscriber"'}, "faq.1 hello scan used"),
            ({"groqFilter": '_type in ["faq", "post"]'}, "faq.1 hello"),
            ({"groqFilter": '_type == "faq" || defined(avatar) || _type == "sanity.imageAsset"'}, "faq.1"),
            ({"groqFilter": '!(_type == "faq")'}, "hello scan used"),
            (
                {"groqFilter": '!(_id in *[_type == "subscriber"].avatar.asset._ref)', "assets": "all"},
                "hello scan teaser used",
            ),
            ({"perspective": "drafts"}, "hello scan soon teaser used"),
            ({"perspective": "raw", "privateIds": ["faq.2"]}, "drafts.faq.2 drafts.soon hello scan teaser used"),
        ]:
            site.write_endpoint("default", **settings)
            assert sorted(agent.query("*._id")) == expected.split(), settings


def test_the_urls_filter_shows_nothing_more_and_takes_assets_away_with_their_users(site):
    with site.in_process() as agent:
        assert agent.query("*._id", groqFilter='_type == "subscriber"') == []
        assert agent.query("*._id", groqFilter='_id != "hello"') == []
        assert agent.query("*._id", groqFilter='_id == "hello" && !defined(by->)') == ["hello"]


def test_the_asset_of_a_hidden_field_is_hidden_from_the_link_resolver_too(tmp_path):
    resolver = 'coalesce({"_ref": "scan"}->_id, hero.asset->_id)'
    with Site(
        tmp_path, DOCUMENTS, {"hiddenFields": {"post": ["contract"]}, "linkResolver": resolver}
    ).in_process() as agent:
        assert agent.query("*{_id, _url}") == [{"_id": "hello", "_url": "used"}, {"_id": "used", "_url": None}]


def test_the_first_private_document_and_the_first_asset_are_withheld_as_they_arrive(tmp_path):
    site = Site(tmp_path, [{"_id": "a"}])
    with site.in_process() as agent:
        assert agent.query("*._id") == ["a"]
        site.write_documents([{"_id": "a"}, {"_id": "b.1"}, {"_id": "c", "_type": "cms.asset"}])
        assert agent.query("*._id") == ["a"]


def test_a_private_document_of_a_new_type_is_withheld_from_counts_too():
    perspectives = Perspectives([{"_id": "a", "_type": "post"}, {"_id": "user.1", "_type": "user"}])
    for written in [], [{"_id": "post.1", "_type": "post"}], [{"_id": "odd.1", "_type": ["post"]}, {"_id": "odd.2"}]:
        perspectives.apply(written, [])
        view = restricted(perspectives.dataset("raw"), Scope("raw", private_ids=()), None, perspectives.private_types)
        assert view.query('[count(*), count(*[_type == "post"]), count(*[_type == "user"])]') == [1, 1, 0]


def test_check_says_what_is_withheld_and_how_to_show_it(site):
    told = vitrine("check", "--config", site.config).stdout
    assert "2 documents (1 faq, 1 subscriber)" in told and 'privateIds: ["faq.*"]' in told
    assert "2 documents (2 sanity.imageAsset)" in told and "assets: all" in told


def test_serve_tells_the_operator_and_not_the_agent(tmp_path):
    with Site(tmp_path, DOCUMENTS).serve() as server:
        assert "subscriber" not in server.agent.text("initial_context")
        deadline = time.monotonic() + 60
        while "1 faq, 1 subscriber" not in server.log.read_text():
            assert time.monotonic() < deadline
            time.sleep(0.05)


def test_a_query_on_a_file_has_the_same_defaults(tmp_path):
    file = Site(tmp_path, DOCUMENTS).folder / "content.ndjson"
    plain = vitrine("query", "*._id", file)
    assert json.loads(plain.stdout) == ["hello", "scan", "used"]
    assert "1 faq, 1 subscriber" in plain.stderr and "--private-ids 'faq.*'" in plain.stderr
    whole = vitrine("query", "count(*)", file, "--private-ids", "*", "--all-assets")
    assert (json.loads(whole.stdout), whole.stderr) == (7, "")


def test_no_source_opens_a_scope_with_a_restriction_that_it_has_not_declared(site):
    @dataclass(frozen=True)
    class Tomorrow(Scope):
        max_age_days: int | None = None

    source = Gateway(load_settings(site.config)).sources["content"]
    source.open(Tomorrow(), None)
    with pytest.raises(BadSetting, match="cannot guarantee maxAgeDays"):
        source.open(Tomorrow(max_age_days=7), None)
