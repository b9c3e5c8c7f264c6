import asyncio
import json
import time
from email.utils import formatdate

import httpx
import pytest
from pytest_httpx import IteratorStream

from vitrine.runtime.errors import Unavailable
from vitrine.sources.sanity import client as client_module
from vitrine.sources.sanity.client import Client, api_url
from vitrine_groq import LimitError, QueryError

pytestmark = pytest.mark.anyio

TOKEN = "sk-upstream-token"
URL = "http://127.0.0.1:9"
QUERY = '*[tenant == "the filter"]'
TELLTALE = {"error": {"type": "queryParseError", "description": f"bad: {QUERY} with {TOKEN}", "query": QUERY}}


@pytest.fixture
async def ask():
    client = Client("abc123.production", TOKEN, URL)
    yield lambda query=QUERY, params=None, seconds=10: client.query(query, params or {}, "published", seconds)
    await client.aclose()


@pytest.fixture
def waits(monkeypatch):
    waited = []

    async def sleep(seconds):
        waited.append(seconds)

    monkeypatch.setattr(asyncio, "sleep", sleep)
    return waited


async def test_a_query_goes_to_the_api_with_a_pinned_version_and_its_perspective(httpx_mock, ask):
    httpx_mock.add_response(json={"result": [1]})
    assert await ask("*[a == $a]", {"a": "x&y"}) == [1]
    request = httpx_mock.get_request()
    assert api_url("abc123") == "https://abc123.api.sanity.io"
    assert str(request.url).startswith(f"{URL}/v2025-02-19/data/query/production?")
    assert dict(request.url.params) == {
        "query": "*[a == $a]",
        "$a": '"x&y"',
        "perspective": "published",
        "returnQuery": "false",
    }
    assert (request.method, request.headers["Authorization"]) == ("GET", f"Bearer {TOKEN}")


async def test_a_long_query_is_posted(httpx_mock, ask):
    httpx_mock.add_response(json={"result": None})
    params = {"ids": ["é" * 2000]}
    assert await ask("$ids", params) is None
    request = httpx_mock.get_request()
    assert (request.method, request.url.params["perspective"]) == ("POST", "published")
    assert json.loads(request.content) == {"query": "$ids", "params": params}


@pytest.mark.parametrize("status", [400, 401, 402, 403, 404, 500, 504])
async def test_an_error_is_not_retried_and_shows_neither_the_query_nor_the_token(httpx_mock, ask, caplog, status):
    httpx_mock.add_response(status, json=TELLTALE)
    with pytest.raises(QueryError if status == 400 else Unavailable, match=str(status)) as failure:
        await ask()
    for_the_operator = getattr(failure.value, "detail", caplog.text)
    assert "the filter" not in str(failure.value)
    assert "the filter" in for_the_operator
    assert TOKEN not in str(failure.value) + for_the_operator


async def test_a_blocked_project_is_explained(httpx_mock, ask):
    httpx_mock.add_response(402, json={"error": "Payment Required", "message": "API Requests quota limit reached"})
    with pytest.raises(Unavailable, match="over its plan's quota, or a bill is unpaid"):
        await ask()


async def test_a_redirect_to_another_host_is_not_followed(httpx_mock, ask):
    httpx_mock.add_response(301, headers={"Location": "http://127.0.0.2:9/elsewhere"})
    with pytest.raises(Unavailable, match="another address"):
        await ask()


@pytest.mark.parametrize("status", [429, 502, 503])
async def test_passing_failures_are_retried_a_few_times(httpx_mock, ask, waits, status):
    httpx_mock.add_response(status)
    httpx_mock.add_response(json={"result": 1})
    assert await ask() == 1
    httpx_mock.add_response(status, is_reusable=True)
    with pytest.raises(Unavailable, match=str(status)):
        await ask()
    assert len(httpx_mock.get_requests()) == 2 + 4
    assert waits[1] < waits[2] < waits[3]


@pytest.mark.parametrize(
    ("header", "least", "most"),
    [("3", 3, 3), (formatdate(1_000_006, usegmt=True), 6, 6), ("soon", 0.1, 0.2), ("1e", 0.1, 0.2)],
)
async def test_retry_after_is_honoured(httpx_mock, ask, waits, monkeypatch, header, least, most):
    monkeypatch.setattr(time, "time", lambda: 1_000_000)
    httpx_mock.add_response(429, headers={"Retry-After": header})
    httpx_mock.add_response(json={"result": 1})
    assert await ask() == 1
    assert least <= waits[0] <= most


async def test_a_retry_after_past_the_time_limit_fails_at_once(httpx_mock, ask, waits):
    httpx_mock.add_response(429, headers={"Retry-After": "3600"})
    with pytest.raises(Unavailable, match="429"):
        await ask()
    assert not waits


async def test_a_timeout(httpx_mock, ask):
    httpx_mock.add_exception(httpx.ReadTimeout("slow"))
    with pytest.raises(Unavailable, match="did not answer within 10 seconds"):
        await ask()


async def test_a_reply_that_trickles_for_ever_is_timed_out(httpx_mock, ask):
    class Trickle(httpx.AsyncByteStream):
        async def __aiter__(self):
            while True:
                await asyncio.sleep(0.01)
                yield b" "

    httpx_mock.add_response(stream=Trickle())
    with pytest.raises(Unavailable, match="did not answer"):
        await ask(seconds=0.3)


async def test_a_connection_cut_during_the_reply(httpx_mock, ask):
    def cut():
        yield b'{"result": [1, '
        raise httpx.RemoteProtocolError("peer closed connection")

    httpx_mock.add_response(stream=IteratorStream(cut()))
    with pytest.raises(Unavailable, match="connection to Sanity failed"):
        await ask()


@pytest.mark.parametrize("body", [b'{"result": [1, ', b"<html>", b"[]", b'{"ms": 1}', b""])
async def test_a_reply_that_is_cut_or_holds_no_result(httpx_mock, ask, body):
    httpx_mock.add_response(content=body)
    with pytest.raises(Unavailable, match="cut short"):
        await ask()


async def test_an_endless_reply_is_given_up_at_the_cap(httpx_mock, ask, monkeypatch):
    monkeypatch.setattr(client_module, "MAX_REPLY_BYTES", 2**20)
    httpx_mock.add_response(stream=IteratorStream(iter(lambda: b"1," * 1000, None)))
    with pytest.raises(LimitError, match="over 1 MB"):
        await ask()
