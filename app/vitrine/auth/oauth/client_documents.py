"""Fetches the metadata document of a client whose id is a URL.

A stranger chooses that URL, so only a public HTTPS address is ever contacted, briefly, and no redirect is followed.
"""

import asyncio
import re
import socket
from ipaddress import IPv6Address, IPv6Network, ip_address

import httpx
import orjson
from cachetools import TLRUCache

from vitrine.auth.oauth.clients import Client, InvalidClient

FETCH_SECONDS = 5
MAX_DOCUMENT_BYTES = 16_384
MAX_URL_CHARACTERS = 500
MAX_CONCURRENT_FETCHES = 4
CACHED_DOCUMENTS = 256
DEFAULT_CACHE_SECONDS = 300
MAX_CACHE_SECONDS = 3600

_URL = re.compile(r"https://[a-z0-9-]{1,63}(\.[a-z0-9-]{1,63})+/[\w\-.~%!$&'()*+,;=:@/]+(\?[\w\-.~%&=]*)?", re.ASCII)
# Outside this block are addresses that stand for an IPv4 one, which may be private.
_GLOBAL_IPV6 = IPv6Network("2000::/3")


class ClientDocuments:
    def __init__(self) -> None:
        self._cache: TLRUCache[str, tuple[Client, int]] = TLRUCache(
            CACHED_DOCUMENTS, lambda _, entry, now: now + entry[1]
        )
        self._fetches = asyncio.Semaphore(MAX_CONCURRENT_FETCHES)

    def cached(self, url: str) -> Client | None:
        entry = self._cache.get(url)
        return entry[0] if entry else None

    async def fetch(self, url: str) -> Client:
        if len(url) > MAX_URL_CHARACTERS or not _URL.fullmatch(url) or re.search(r"/\.\.?(/|\?|$)", url):
            raise InvalidClient("A client's id must be an https:// URL with a path, and no port, user or fragment.")
        try:
            async with asyncio.timeout(FETCH_SECONDS), self._fetches:
                body, seconds = await _download(httpx.URL(url))
            metadata = orjson.loads(body)
        except orjson.JSONDecodeError:
            raise InvalidClient(f"The client's metadata at {url} is not JSON.") from None
        except (httpx.HTTPError, httpx.InvalidURL, OSError, UnicodeError):
            # One message, so that it does not tell which names exist on the gateway's own network.
            raise InvalidClient(f"The client's metadata at {url} cannot be fetched from a public address.") from None
        client = Client.from_metadata(metadata)
        if client.client_id != url:
            raise InvalidClient(f"The client's metadata at {url} gives another client_id.")
        if not client.client_name:
            raise InvalidClient(f"The client's metadata at {url} gives no client_name.")
        methods = metadata.get("token_endpoint_auth_methods_supported")
        if metadata.get("token_endpoint_auth_method", "none") != "none" and not (
            isinstance(methods, list) and "none" in methods
        ):
            raise InvalidClient("This client insists on a secret or a key. Only the method `none` is supported.")
        self._cache[url] = client, seconds
        return client


async def resolve(host: str) -> list[str]:
    found = await asyncio.get_running_loop().getaddrinfo(host, 443, type=socket.SOCK_STREAM)
    return [str(address[0]) for *_, address in found]


def _is_public(text: str) -> bool:
    address = ip_address(text)
    if isinstance(address, IPv6Address) and (address not in _GLOBAL_IPV6 or address.sixtofour or address.teredo):
        return False
    return address.is_global and not address.is_multicast


async def _download(url: httpx.URL) -> tuple[bytes, int]:
    """The body, and for how many seconds it may be cached."""
    host = url.raw_host.decode()
    addresses = await resolve(host)
    if not addresses or not all(map(_is_public, addresses)):
        raise ConnectionRefusedError
    # Connects to the address that was checked, since a second lookup could give another. The certificate is still
    # verified against the name.
    pinned = url.copy_with(host=addresses[0])
    headers = {"Host": host, "Accept": "application/json", "Accept-Encoding": "identity", "User-Agent": "vitrine"}
    async with (
        await asyncio.to_thread(httpx.AsyncClient) as http,  # which reads the system's certificates
        http.stream("GET", pinned, headers=headers, extensions={"sni_hostname": host}) as response,
    ):
        if response.status_code != 200:
            raise InvalidClient(f"The client's metadata at {url} answered {response.status_code}.")
        body = b""
        async for chunk in response.aiter_raw():
            body += chunk
            if len(body) > MAX_DOCUMENT_BYTES:
                raise InvalidClient(f"The client's metadata at {url} is larger than {MAX_DOCUMENT_BYTES:,} bytes.")
    return body, _cache_seconds(response.headers.get("cache-control", "").lower())


def _cache_seconds(cache_control: str) -> int:
    if "no-store" in cache_control or "no-cache" in cache_control:
        return 0
    max_age = re.search(r"\bmax-age=(\d{1,10})", cache_control)
    return min(int(max_age[1]), MAX_CACHE_SECONDS) if max_age else DEFAULT_CACHE_SECONDS
