"""Nothing here reaches the network: the resolver and httpx's transport are both replaced."""

import asyncio

import pytest
from pytest_httpx import IteratorStream

from tests.app.auth.oauth.signing_in import CALLBACK, OAuthClient, builtin_site
from vitrine.auth.oauth import client_documents
from vitrine.auth.oauth.client_documents import MAX_DOCUMENT_BYTES, ClientDocuments
from vitrine.auth.oauth.clients import InvalidClient

URL = "https://chat.example.com/client.json"
DOCUMENT = {"client_id": URL, "client_name": "Chat", "redirect_uris": [CALLBACK]}
PUBLIC_ADDRESS = "93.184.215.14"


@pytest.fixture(autouse=True)
def addresses(monkeypatch, httpx_mock):
    """What every name resolves to. `httpx_mock` fails a test that makes a request that it did not expect."""
    found = [PUBLIC_ADDRESS]

    async def resolve(host):
        return found

    monkeypatch.setattr(client_documents, "resolve", resolve)
    return found


def fetch(url=URL, documents=None):
    return asyncio.run((documents or ClientDocuments()).fetch(url))


def test_a_client_connects_by_its_document_which_is_fetched_once(tmp_path, httpx_mock):
    httpx_mock.add_response(json=DOCUMENT)
    with builtin_site(tmp_path).in_process() as agent:
        client = OAuthClient(agent, URL)
        assert "details come from chat.example.com" in client.ask().text
        assert client.ask(redirect_uri="https://other.example.com/callback").status_code == 400
        assert client.status(client.refresh(client.connect())) == 200


def test_fetches_are_counted_by_address(tmp_path, httpx_mock):
    httpx_mock.add_response(status_code=404)
    with builtin_site(tmp_path, limits={"registrationsPerMinute": 1}).in_process() as agent:
        assert [OAuthClient(agent, URL).ask().status_code for _ in range(2)] == [400, 429]


def test_the_request_goes_to_the_address_that_was_checked(httpx_mock):
    httpx_mock.add_response(json=DOCUMENT)
    assert fetch().name == "Chat"
    request = httpx_mock.get_request()
    assert str(request.url) == f"https://{PUBLIC_ADDRESS}/client.json"
    assert request.headers["host"] == request.extensions["sni_hostname"] == "chat.example.com"


@pytest.mark.parametrize(
    "address",
    [
        *("127.0.0.1", "0.0.0.0", "10.1.2.3", "172.16.0.1", "192.168.1.1", "100.64.0.1", "169.254.1.1", "224.0.0.1"),
        *("::1", "::", "fd00::1", "fe80::1", "ff02::1", "::ffff:10.1.2.3", "64:ff9b::a01:203", "2002:a01:203::"),
    ],
)
def test_a_name_with_any_private_address_is_not_contacted(addresses, httpx_mock, address):
    addresses.append(address)
    with pytest.raises(InvalidClient, match="public address"):
        fetch()
    assert not httpx_mock.get_requests()


@pytest.mark.parametrize(
    "url",
    [
        *("http://chat.example.com/c", "file:///client.json", "https://chat.example.com", "https://chat.example.com/"),
        *("https://localhost/c", "https://[::1]/c", "https://chat.example.com:8443/c", "https://a@chat.example.com/c"),
        *(f"{URL}#a", f"{URL}\n", "https://chat.example.com/a/../c", URL + "x" * 500),
    ],
    ids=lambda url: url[:40],
)
def test_an_id_that_is_not_a_plain_https_url_is_not_contacted(httpx_mock, url):
    with pytest.raises(InvalidClient, match="must be an https"):
        fetch(url)
    assert not httpx_mock.get_requests()


@pytest.mark.parametrize(
    ("response", "cause"),
    [
        ({"status_code": 302, "headers": {"Location": "https://other.example.com/c"}}, "answered 302"),
        ({"stream": IteratorStream(iter(lambda: b" " * 1000, None))}, f"larger than {MAX_DOCUMENT_BYTES:,}"),
        ({"text": "<html>"}, "not JSON"),
        ({"json": []}, "cannot be used"),
        ({"json": DOCUMENT | {"client_id": "https://other.example.com/c"}}, "another client_id"),
        ({"json": {"client_id": URL, "redirect_uris": [CALLBACK]}}, "no client_name"),
        ({"json": DOCUMENT | {"redirect_uris": []}}, "redirect_uris"),
        ({"json": DOCUMENT | {"token_endpoint_auth_method": "private_key_jwt"}}, "insists on"),
    ],
)
def test_a_bad_document_is_refused_with_its_cause(httpx_mock, response, cause):
    httpx_mock.add_response(**response)
    with pytest.raises(InvalidClient, match=cause):
        fetch()


def test_a_client_that_prefers_a_key_but_can_do_without_is_accepted(httpx_mock):
    methods = {"token_endpoint_auth_method": "private_key_jwt"}
    httpx_mock.add_response(
        json=DOCUMENT | methods | {"token_endpoint_auth_methods_supported": ["none", "private_key_jwt"]}
    )
    assert fetch().client_id == URL


def test_a_slow_host_is_given_up(httpx_mock, monkeypatch):
    async def never(request):
        await asyncio.Event().wait()

    monkeypatch.setattr(client_documents, "FETCH_SECONDS", 0.2)
    httpx_mock.add_callback(never, is_optional=True)
    with pytest.raises(InvalidClient, match="cannot be fetched"):
        fetch()


@pytest.mark.parametrize(
    ("cache_control", "kept"), [("", True), ("max-age=60", True), ("max-age=0", False), ("no-store", False)]
)
def test_cache_headers_are_respected(httpx_mock, cache_control, kept):
    httpx_mock.add_response(json=DOCUMENT, headers={"Cache-Control": cache_control})
    fetch(documents=(documents := ClientDocuments()))
    assert bool(documents.cached(URL)) == kept
