import json
import socket
from http.client import HTTPConnection
from types import SimpleNamespace
from urllib.parse import urlencode, urlsplit

import pytest

from tests.serving import TOKEN, Site
from tests.stack import balancer
from vitrine.http.protocol import MAX_HEAD_BYTES, _HeadWithBody


def initialize(url, **parameters):
    """With http.client, since httpx refuses to send a URL this long."""
    connection = HTTPConnection(urlsplit(url).netloc)
    client = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "test", "version": "1"}}
    body = json.dumps({"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": client})
    headers = {"Authorization": f"Bearer {TOKEN}", "Content-Type": "application/json"}
    try:
        connection.request("POST", f"/mcp/default?{urlencode(parameters)}", body, headers)
        return json.loads(connection.getresponse().read())
    finally:
        connection.close()


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with Site(tmp_path_factory.mktemp("site")).serve() as server:
        yield server


@pytest.mark.parametrize("text", ["字" * 9000, "😀" * 10_000], ids=["CJK", "emoji"])
def test_url_parameters_work_up_to_their_limits_in_any_script(server, text):
    reply = initialize(server.url, instructions=text, groqFilter=f'title != "{text[20:]}"')
    assert text in reply["result"]["instructions"]


def test_they_pass_through_the_balancer_too(server):
    with balancer([urlsplit(server.url).port] * 2) as url:
        text = "😀" * 10_000
        assert text in initialize(url, instructions=text, groqFilter=f'a != "{text[20:]}"')["result"]["instructions"]


def test_a_longer_parameter_is_refused_by_name(server):
    assert "longer than 10,000" in initialize(server.url, instructions="字" * 10_001)["error"]["message"]


@pytest.mark.parametrize("start", [b"GET /healthz?", b"GET /healthz HTTP/1.1\r\nCookie: "])
def test_a_head_without_an_end_is_refused(server, start):
    with socket.create_connection(("127.0.0.1", urlsplit(server.url).port), timeout=60) as connection:
        connection.sendall(start.ljust(MAX_HEAD_BYTES + 1, b"a"))
        assert b"URL and headers are longer than" in connection.makefile("rb").read()


@pytest.mark.parametrize(
    ("pieces", "writes"),
    [
        ([b"HTTP/1.1 200 OK\r\ncontent-length: 2\r\n\r\n", b"{}"], [[0, 1]]),
        ([b"HTTP/1.1 202 Accepted\r\ncontent-length: 0\r\n\r\n", b""], [[0, 1]]),
        ([b"HTTP/1.1 200 OK\r\ntransfer-encoding: chunked\r\n\r\n", b"\r\ncontent-length: "], [[0], [1]]),
    ],
    ids=["an answer", "no body", "a stream"],
)
def test_an_answers_head_goes_out_with_its_body_so_that_a_balancer_can_retry(pieces, writes):
    written = []
    transport = _HeadWithBody(SimpleNamespace(write=written.append))
    for piece in pieces:
        transport.write(piece)
    assert written == [b"".join(pieces[index] for index in indexes) for indexes in writes]
