import json
import time
from types import SimpleNamespace

import pytest

from tests.app.jobs.exporting import HELD, exporter, order, shop, sql
from tests.serving import ADMIN_TOKEN

VERSION = "2026-07-28"
YES = {"action": "accept", "content": {"confirm": True}}


@pytest.fixture
def site(tmp_path):
    return shop(tmp_path, limits={"exportConfirmRows": 10, "exportConfirmBytes": 5000})


def call(agent, arguments, elicitation={"form": {}}, **retry):  # noqa: B006
    meta = {
        "io.modelcontextprotocol/protocolVersion": VERSION,
        "io.modelcontextprotocol/clientCapabilities": {"elicitation": elicitation} if elicitation else {},
    }
    agent.agent.http.headers.update(
        {"MCP-Protocol-Version": VERSION, "Mcp-Method": "tools/call", "Mcp-Name": "groq_export"}
    )
    params = {"name": "groq_export", "arguments": arguments, "_meta": meta} | retry
    return agent.agent.post("tools/call", params, **agent.url or {}).json()["result"]


def reply(asked, answer=YES):
    return {"requestState": asked["requestState"], "inputResponses": dict.fromkeys(asked["inputRequests"], answer)}


def question(asked):
    assert asked["resultType"] == "input_required"
    (request,) = asked["inputRequests"].values()
    assert request["method"] == "elicitation/create"
    return request["params"]["message"]


def job_id(result):
    return json.loads(result["content"][0]["text"])["job_id"]


def refusal(result):
    assert result["isError"]
    return result["content"][0]["text"]


def test_a_large_export_waits_for_the_persons_yes_once(site, agent):
    arguments = order("*[0...11]")
    asked = call(agent, arguments)
    assert "more than 10 rows" in question(asked) and "*[0...11]" in question(asked)
    assert sql(site, "SELECT id FROM jobs") == []
    made = job_id(call(agent, arguments, **reply(asked)))
    assert job_id(call(agent, arguments, **reply(asked))) == job_id(call(agent, arguments)) == made


def test_size_is_in_bytes_and_in_work_too(agent, gate, monkeypatch):
    assert "larger than 5,000 bytes" in question(call(agent, order("$text", params={"text": "x" * 5000})))
    monkeypatch.setattr("vitrine.jobs.confirmation.SIZING_SECONDS", 0.05)
    assert "too much work" in question(call(agent, order(HELD)))


def test_nobody_is_asked_about_a_small_export_or_without_a_form(agent):
    assert job_id(call(agent, order("*[0...10]")))
    assert job_id(call(agent, order(), elicitation=None))
    assert job_id(call(agent, order(), elicitation={"url": {}}))


def test_hidden_documents_do_not_count(tmp_path):
    with exporter(shop(tmp_path, {"groqFilter": "cost < 10"}, limits={"exportConfirmRows": 10})) as agent:
        assert job_id(call(agent, order()))


@pytest.mark.parametrize(
    "answer", [{"action": "decline"}, {"action": "cancel"}, {"action": "accept", "content": {"confirm": False}}]
)
def test_a_no_makes_no_job(site, agent, answer):
    arguments = order()
    assert "declined" in refusal(call(agent, arguments, **reply(call(agent, arguments), answer)))
    assert sql(site, "SELECT id FROM jobs") == []


def test_a_missing_answer_or_one_without_its_state_is_asked_for_again(agent):
    arguments = order()
    asked = call(agent, arguments)
    for retry in *({name: value} for name, value in reply(asked).items()), reply(asked, "yes"), reply(asked, {}):
        assert question(call(agent, arguments, **retry))


def test_a_state_holds_for_one_token_and_one_order_unaltered(site, agent):
    arguments = order()
    retry = reply(call(agent, arguments))
    state = retry["requestState"]
    site.write_endpoint("second", exports=True)
    attempts = [
        call(agent.at(token=ADMIN_TOKEN), arguments, **retry),
        call(agent.at("second"), arguments, **retry),
        call(agent.at(groqFilter="cost > 1"), arguments, **retry),
    ]
    for change in {"query": "*{title}"}, {"format": "csv"}, {"params": {"a": 1}}, {"idempotency_key": "other"}:
        attempts.append(call(agent, arguments | change, **retry))
    for altered in "", "é", state[:-1], state[:-1] + chr(ord(state[-1]) + 1), state[:50] + "_" + state[51:]:
        attempts.append(call(agent, arguments, **retry | {"requestState": altered}))
    assert all("requestState" in refusal(attempt) for attempt in attempts)
    assert sql(site, "SELECT id FROM jobs") == []


def test_a_state_expires(agent, monkeypatch):
    monkeypatch.setattr("vitrine.auth.keys.time", SimpleNamespace(time=lambda: time.time() - 901))
    arguments = order()
    assert "expired" in refusal(call(agent, arguments, **reply(call(agent, arguments))))
