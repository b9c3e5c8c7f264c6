import asyncio
import base64
import json

import httpx
import pytest

from tests.app.mcp.stub import CAPABILITIES, VERSION, Stub, message, older
from vitrine.mcp.dispatcher import MAX_BATCH
from vitrine.mcp.http import HttpTransport
from vitrine.mcp.messages import MAX_MESSAGE_BYTES
from vitrine.mcp.service import InvalidParams, Refusal

ALLOWED = "https://app.example.com"


class Server:
    def __init__(self):
        self.service = Stub()
        self.connections = 0
        self.allowance = 1000
        self.transport = HttpTransport(self.connect, lambda request: request.headers["origin"] == ALLOWED)

    async def connect(self, request):
        self.connections += 1
        if self.connections > self.allowance:
            raise Refusal(429, "Too many calls", headers={"Retry-After": "7"})
        if "bad" in request.query_params:
            raise InvalidParams("A bad URL parameter")
        return self.service

    def send(self, method="POST", url="/", **options):
        async def exchange():
            async with httpx.AsyncClient(transport=httpx.ASGITransport(self.transport), base_url="http://x") as client:
                return await client.request(method, url, **options)

        return asyncio.run(exchange())

    def post(self, body, headers=None):
        """Sends the headers that mirror the body, less those that `headers` sets to None."""
        mirrored = {
            "MCP-Protocol-Version": body["params"]["_meta"].get(VERSION, "2026-07-28"),
            "Mcp-Method": body["method"],
            "Mcp-Name": body["params"].get("name"),
        }
        return self.send(json=body, headers={k: v for k, v in (mirrored | (headers or {})).items() if v is not None})


@pytest.fixture
def server():
    return Server()


def refusal(response):
    return response.status_code, response.json()["error"]["code"]


def events(response):
    assert response.headers["content-type"] == "text/event-stream"
    return [json.loads(line[6:]) for line in response.text.split("\n") if line.startswith("data: ")]


@pytest.mark.parametrize("method", ["server/discover", "tools/list"])
def test_listings_are_never_cached(server, method):
    result = server.post(message(method)).json()["result"]
    assert (result["ttlMs"], result["cacheScope"], result["resultType"]) == (0, "private", "complete")
    assert result["_meta"]["io.modelcontextprotocol/serverInfo"]["title"] == "Stub"


def test_a_tool_answers_with_one_text_block(server):
    answer = server.post(message("tools/call", {"name": "echo", "arguments": {"text": "hé\n"}}, id="a")).json()
    assert answer["id"] == "a"
    assert answer["result"]["content"] == [{"type": "text", "text": "hé\n"}]
    assert answer["result"]["resultType"] == "complete"


@pytest.mark.parametrize("key", [VERSION, CAPABILITIES])
def test_meta_must_be_whole(server, key):
    body = message("tools/list")
    del body["params"]["_meta"][key]
    assert refusal(server.post(body)) == (400, -32602)


@pytest.mark.parametrize("header", ["MCP-Protocol-Version", "Mcp-Method", "Mcp-Name"])
@pytest.mark.parametrize("value", [None, "2025-11-25", "=?base64?!?="])
def test_headers_must_mirror_the_body(server, header, value):
    response = server.post(message("tools/call", {"name": "echo"}), {header: value})
    assert refusal(response) == (400, -32020)
    assert header in response.json()["error"]["message"]


def test_a_repeated_header_is_a_mismatch(server):
    headers = [("MCP-Protocol-Version", "2026-07-28"), ("Mcp-Method", "tools/call"), ("Mcp-Method", "tools/list")]
    assert refusal(server.send(json=message("tools/list"), headers=headers)) == (400, -32020)


def test_a_name_beyond_ascii_travels_as_base64(server):
    body = message("tools/call", {"name": "écho"})
    assert "result" in server.post(body, {"Mcp-Name": b"=?base64?%b?=" % base64.b64encode("écho".encode())}).json()
    assert refusal(server.post(body, {"Mcp-Name": "écho".encode()})) == (400, -32020)


def test_an_unsupported_version_is_told_the_supported_ones(server):
    in_meta = server.post(message("tools/list", meta={VERSION: "2099-01-01"}))
    in_header = server.send(json=older("tools/list"), headers={"MCP-Protocol-Version": "2099-01-01"})
    for response in (in_meta, in_header):
        assert refusal(response) == (400, -32022)
        assert response.json()["error"]["data"] == {
            "requested": "2099-01-01",
            "supported": ["2026-07-28", "2025-11-25", "2025-06-18", "2025-03-26"],
        }


@pytest.mark.parametrize("method", ["prompts/list", "ping", "initialize"])
def test_an_unknown_method_is_404(server, method):
    assert refusal(server.post(message(method))) == (404, -32601)


def test_an_unknown_method_is_200_for_older_clients(server):
    assert refusal(server.send(json=older("prompts/list"))) == (200, -32601)


def test_an_unknown_tool_or_bad_url_parameter_is_invalid_params(server):
    assert refusal(server.post(message("tools/call", {"name": "nothing"}))) == (200, -32602)
    assert refusal(server.send(url="/?bad", json=older("tools/list"))) == (200, -32602)
    assert refusal(server.send(url="/?bad", json={"jsonrpc": "2.0", "method": "any"})) == (400, -32602)


@pytest.mark.parametrize(
    ("body", "code"),
    [
        (b"", -32700),
        (b'{"jsonrpc": ', -32700),
        (b"\xff", -32700),
        (b"[" * 100_000, -32700),
        (b"7", -32600),
        (b"[]", -32600),
        (b'{"id": 1, "method": "ping"}', -32600),
        (b'{"jsonrpc": "2.0", "id": null, "method": "ping"}', -32600),
        (b'{"jsonrpc": "2.0", "id": true, "method": "ping"}', -32600),
        (b'{"jsonrpc": "2.0", "id": 1, "result": {}}', -32600),
        (b'{"jsonrpc": "2.0", "id": 1, "method": "ping", "params": []}', -32602),
        (b'{"jsonrpc": "2.0", "id": 1, "method": "ping", "params": {"_meta": 1}}', -32602),
        (b'{"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": []}}', -32602),
        (b'{"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": "echo", "arguments": 1}}', -32602),
    ],
    ids=lambda value: str(value)[:70],
)
def test_malformed_messages(server, body, code):
    assert refusal(server.send(content=body)) == (400, code)


def test_a_caller_is_refused_before_its_syntax_is_judged(server):
    server.allowance = 0
    assert server.send(content=b"{").status_code == 429
    response = server.send(json=older("ping", id=9))
    assert (response.json()["id"], response.headers["retry-after"]) == (9, "7")


def test_a_crash_keeps_its_cause_for_the_log(server, caplog):
    response = server.send(json=older("tools/call", {"name": "crash"}))
    assert refusal(response) == (500, -32603)
    assert "secret" not in response.text
    assert "a secret cause" in caplog.text


def test_a_notification_is_accepted(server):
    response = server.send(json={"jsonrpc": "2.0", "method": "notifications/initialized"})
    assert (response.status_code, response.content) == (202, b"")


@pytest.mark.parametrize("method", ["GET", "DELETE", "PUT", "OPTIONS"])
def test_only_post_is_allowed(server, method):
    response = server.send(method)
    assert (response.status_code, response.headers["allow"]) == (405, "POST")


@pytest.mark.parametrize(
    ("wanted", "agreed"),
    [("2025-03-26", "2025-03-26"), ("2025-06-18", "2025-06-18"), ("2026-07-28", "2025-11-25"), ([], "2025-11-25")],
)
def test_initialize_agrees_on_a_version_and_keeps_no_session(server, wanted, agreed):
    response = server.send(json=older("initialize", {"protocolVersion": wanted}))
    assert response.json()["result"]["protocolVersion"] == agreed
    assert response.json()["result"]["instructions"] == "Call echo."
    assert "mcp-session-id" not in response.headers


def test_a_body_may_have_exactly_the_limit(server):
    body = json.dumps(older("ping")).encode().ljust(MAX_MESSAGE_BYTES)
    assert server.send(content=body).json()["result"] == {}
    assert server.send(content=body + b" ").status_code == 413


def test_an_endless_body_is_refused_at_the_limit(server):
    async def endless():
        while True:
            yield b" " * 65536

    assert server.send(content=endless()).status_code == 413


def test_a_batch_answers_its_requests_in_order(server):
    batch = [older("ping", id=1), {"jsonrpc": "2.0", "method": "any"}, 7, older("tools/list", id=2)]
    first, bad, last = server.send(json=batch).json()
    assert (first["id"], bad["error"]["code"], last["result"]["tools"][0]["name"]) == (1, -32600, "echo")
    assert server.send(json=[batch[1]]).status_code == 202


def test_a_batch_is_bounded_and_only_for_the_revision_that_has_them(server):
    assert len(server.send(json=[older("ping")] * MAX_BATCH).json()) == MAX_BATCH
    assert refusal(server.send(json=[older("ping")] * (MAX_BATCH + 1))) == (400, -32600)
    assert refusal(server.send(json=[older("ping")], headers={"MCP-Protocol-Version": "2025-06-18"})) == (400, -32600)


def test_each_member_of_a_batch_counts_against_the_rate_limit(server):
    server.allowance = 2
    response = server.send(json=[older("ping", id=id) for id in range(4)])
    assert ["result" in answer for answer in response.json()] == [True, True, False, False]
    assert response.headers["retry-after"] == "7"
    assert server.send(json=[older("ping")]).status_code == 429


@pytest.mark.parametrize(
    ("accept", "kind"),
    [
        ("application/json, text/event-stream", "application/json"),
        ("*/*", "application/json"),
        ("text/html", "application/json"),
        ("text/event-stream", "text/event-stream"),
        ("text/event-stream;q=0.5, application/json; q=0", "text/event-stream"),
    ],
)
def test_json_unless_the_client_takes_only_events(server, accept, kind):
    assert server.post(message("tools/list"), {"Accept": accept}).headers["content-type"] == kind


def test_progress_streams_and_only_advances(server):
    body = message("tools/call", {"name": "count"}, meta={"progressToken": 0})
    *progress, answer = events(server.post(body))
    assert [event["params"] for event in progress] == [
        {"progressToken": 0, "progress": step, "total": 2, "message": f"step {step}"} for step in (1, 2)
    ]
    assert answer["result"]["content"][0]["text"] == "counted"
    assert server.post(body, {"Accept": "application/json"}).json() == answer


def test_a_refusal_keeps_its_status_where_a_stream_was_wanted(server):
    assert refusal(server.post(message("nothing"), {"Accept": "text/event-stream"})) == (404, -32601)


def test_a_tool_asks_for_input_and_gets_it_on_the_next_request(server):
    meta = {CAPABILITIES: {"elicitation": {}}}
    asked = server.post(message("tools/call", {"name": "ask"}, meta=meta)).json()["result"]
    assert (asked["resultType"], list(asked["inputRequests"])) == ("input_required", ["sure"])
    retry = {"name": "ask", "requestState": asked["requestState"], "inputResponses": {"sure": {"action": "accept"}}}
    assert server.post(message("tools/call", retry, meta=meta)).json()["result"]["content"][0]["text"] == "state accept"


@pytest.mark.parametrize("capabilities", [{}, {"elicitation": {"url": {}}}, {"elicitation": True}])
def test_a_client_that_shows_no_forms_is_not_asked(server, capabilities):
    body = message("tools/call", {"name": "ask"}, meta={CAPABILITIES: capabilities})
    assert server.post(body).json()["result"]["isError"]


def test_a_foreign_origin_is_refused_before_anything_else(server):
    for method in ("POST", "OPTIONS"):
        response = server.send(method, json=older("ping"), headers={"Origin": "https://elsewhere.example"})
        assert response.status_code == 403
        assert "access-control-allow-origin" not in response.headers
    assert server.connections == 0


def test_an_allowed_origin_may_read_answers_and_refusals(server):
    preflight = server.send("OPTIONS", headers={"Origin": ALLOWED, "Access-Control-Request-Headers": "authorization"})
    assert preflight.is_success
    assert preflight.headers["access-control-allow-headers"] == "authorization"
    server.allowance = 0
    response = server.send(json=older("ping"), headers={"Origin": ALLOWED})
    assert (response.status_code, response.headers["access-control-allow-origin"]) == (429, ALLOWED)


def start_call(server, tool):
    """The request's task, the queue that feeds it, and what it sent."""
    incoming, sent = asyncio.Queue(), []
    incoming.put_nowait({"type": "http.request", "body": json.dumps(older("tools/call", {"name": tool})).encode()})

    async def send(event):
        sent.append(event)

    scope = {"type": "http", "method": "POST", "headers": [], "query_string": b""}
    return server.transport(scope, incoming.get, send), incoming, sent


def test_hanging_up_cancels_the_call(server):
    async def disconnect():
        call, incoming, sent = start_call(server, "wait")
        task = asyncio.create_task(call)
        await server.service.waiting.wait()
        incoming.put_nowait({"type": "http.disconnect"})
        await task
        return sent

    assert asyncio.run(disconnect()) == []
    assert server.service.cancelled


def test_other_cancellations_are_not_swallowed(server):
    async def shut_down():
        task = asyncio.create_task(start_call(server, "wait")[0])
        await server.service.waiting.wait()
        task.cancel()
        await asyncio.wait([task])
        return task.cancelled()

    assert asyncio.run(shut_down())


def test_a_call_that_never_waits_starts_no_task(server):
    async def tasks_started():
        started, loop = [], asyncio.get_running_loop()
        loop.set_task_factory(lambda _, work, **options: started.append(work) or asyncio.Task(work, **options))
        call, _, sent = start_call(server, "echo")
        await call
        await asyncio.sleep(0)
        return list(started), sent[0]["status"]

    assert asyncio.run(tasks_started()) == ([], 200)
