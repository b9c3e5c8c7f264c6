import json
import time
from datetime import UTC, datetime, timedelta

import pytest

from tests.serving import TOKEN, Site

STORED = [
    {"_id": "a", "_type": "post", "title": "published"},
    {"_id": "drafts.a", "_type": "post", "title": "draft"},
    {"_id": "versions.spring.a", "_type": "post", "title": "spring"},
    {"_id": "drafts.new", "_type": "post", "title": "new"},
    {"_id": "faq.dotted", "_type": "post", "title": "dotted"},
    {"_id": "versions.spring.faq.dotted", "_type": "post", "_system": {"delete": True}},
    {"_id": "_.groups.admin", "_type": "post"},
    {"_id": "secrets.mux", "_type": "post"},
    {"_id": "drafts.secrets.mux", "_type": "post"},
    {"_id": "group", "_type": "system.group"},
    {"_id": "drafts.preview", "_type": "sanity.previewUrlSecret"},
    {"_id": "bypass", "_type": "sanity.vercelProtectionBypass"},
]


@pytest.mark.parametrize(
    ("perspective", "expected"),
    [
        ("published", [["a", None], ["faq.dotted", None]]),
        ("drafts", [["a", "drafts.a"], ["faq.dotted", "faq.dotted"], ["new", "drafts.new"]]),
        ("spring,drafts", [["a", "versions.spring.a"], ["new", "drafts.new"]]),
        ("drafts,spring,published", [["a", "drafts.a"], ["new", "drafts.new"]]),
        ("spring", [["a", "versions.spring.a"]]),
        ("raw", [[key, None] for key in sorted(d["_id"] for d in STORED[:6])]),
    ],
)
def test_perspectives_and_secrets(tmp_path, perspective, expected):
    with Site(tmp_path, STORED, {"perspective": perspective, "privateIds": ["*"]}).in_process() as agent:
        assert agent.query('*{"pair": [_id, _originalId]}.pair') == expected


def test_a_caller_may_ask_only_for_an_allowed_perspective(tmp_path):
    with Site(tmp_path, STORED, {"allowPerspectives": ["spring"]}).in_process() as agent:
        assert agent.query("*.title", perspective="spring") == ["spring"]
        assert agent.post("tools/list", perspective="drafts").json()["error"]["code"] == -32602


def test_a_stack_is_allowed_as_a_whole_and_not_layer_by_layer(tmp_path):
    with Site(tmp_path, STORED, {"allowPerspectives": ["spring,drafts"]}).in_process() as agent:
        assert agent.query("*.title", perspective="spring,drafts") == ["spring", "new"]
        for asked in "drafts", "drafts,spring":
            assert agent.post("tools/list", perspective=asked).json()["error"]["code"] == -32602


def test_the_filter_sees_hidden_fields_and_the_callers_filter_does_not(tmp_path):
    documents = [{"_id": key, "_type": "post", "cost": cost} for key, cost in (("a", 1), ("b", 2), ("c", 3))]
    endpoint = {
        "groqFilter": "cost < 3",
        "hiddenFields": {"post": ["cost"]},
        "linkResolver": '"/" + coalesce(string(cost), _id)',
    }
    with Site(tmp_path, documents, endpoint).in_process() as agent:
        assert agent.query("*[0]") == {"_id": "a", "_type": "post", "_url": "/a"}
        assert agent.query("*._id", groqFilter="cost == 1") == []
        assert agent.query("*._id", groqFilter='_url == "/b" || _id == "c"') == ["b"]


def tenant_site(folder, **claims):
    documents = [{"_id": "ours", "tenant": "acme"}, {"_id": "theirs", "tenant": "other"}, {"_id": "nobodys"}]
    tokens = [{"name": "agent", "secret": TOKEN, "endpoints": ["default"], "claims": claims}]
    return Site(folder, documents, {"groqFilter": "tenant == $claims.org.tenant"}, tokens=tokens)


def test_claims_reach_the_filter_alone(tmp_path):
    with tenant_site(tmp_path, org={"tenant": "acme"}).in_process() as agent:
        assert agent.query("*._id") == ["ours"]
        for arguments in ({"query": "$claims"}, {"query": "*", "params": {"claims": {"org": {"tenant": "other"}}}}):
            text, failed = agent.call("groq_query", arguments)
            assert failed and "acme" not in text and "theirs" not in text
        assert agent.post("tools/list", groqFilter='$claims.org.tenant == "acme"').json()["error"]["code"] == -32602


@pytest.mark.parametrize("claims", [{}, {"org": {}}, {"org": {"tenant": None}}, {"org": "acme"}])
def test_a_token_without_the_claim_is_refused(tmp_path, claims):
    with tenant_site(tmp_path, **claims).in_process() as agent:
        assert agent.post("tools/list").status_code == 403


def test_a_filter_on_now_is_right_at_each_call(tmp_path):
    site = Site(tmp_path, endpoint={"groqFilter": "dateTime(until) > dateTime(now())"})
    with site.in_process() as agent:
        agent.query("*")
        until = datetime.now(UTC) + timedelta(seconds=1.5)
        site.write_documents([{"_id": "offer", "until": until.isoformat()}])
        early = agent.query("*._id")
        assert early == ["offer"] or datetime.now(UTC) > until
        time.sleep(max((until - datetime.now(UTC)).total_seconds(), 0) + 0.01)
        assert agent.query("*._id") == []


def test_the_filters_text_is_never_shown(tmp_path):
    with Site(tmp_path, STORED, {"groqFilter": 'title != "codename"'}).in_process() as agent:
        shown = [agent.text("initial_context"), agent.text("groq_query", {"query": "*"}), agent.post("tools/list").text]
        assert "codename" not in json.dumps(shown)
