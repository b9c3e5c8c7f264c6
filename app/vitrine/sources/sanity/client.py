"""The Content Lake's HTTP API: query, export and listen.

Sanity's errors quote the query, and ours holds the endpoint's filter. So an agent is told only the status and what it
means, and Sanity's own words go to the operator.
"""

import asyncio
import logging
import random
import time
from collections.abc import AsyncGenerator, AsyncIterator, Iterator, Mapping
from contextlib import asynccontextmanager, contextmanager, suppress
from email.utils import parsedate_to_datetime
from itertools import count
from urllib.parse import urlencode

import httpx
import orjson

from vitrine.runtime.errors import Unavailable, UserError
from vitrine_groq import Json, LimitError, QueryError

API_VERSION = "v2025-02-19"
MAX_GET_LENGTH = 11_264  # where @sanity/client turns to POST
MAX_REPLY_BYTES = 64 * 2**20
MAX_RETRIES = 3
RETRIED_STATUSES = frozenset({429, 502, 503})
FIRST_RETRY_SECONDS = 0.1
CONNECT_SECONDS = 5
EXPORT_SILENCE_SECONDS = 180
LISTENER_SILENCE_SECONDS = 45

_MAX_ERROR_BYTES = 2**20
_LASTING_STATUSES = {
    400: "refused the request",
    401: "did not accept the source's token",
    402: "has blocked the project, which is over its plan's quota or has an unpaid bill. See sanity.io/manage",
    403: "does not let the source's token read this dataset",
    404: "has no such project or dataset",
}

log = logging.getLogger("vitrine")


class Refused(Unavailable):
    """A failure that trying again will not mend."""

    status: int | None = None


class Silent(Unavailable):
    """Nothing arrived in time."""


class Client:
    def __init__(self, target: str, token: str | None, api_url: str | None = None) -> None:
        project, _, self._dataset = target.partition(".")
        self._token = token
        self._http = httpx.AsyncClient(
            base_url=_base_url(f"https://{project}.api.sanity.io" if api_url is None else api_url),
            headers={"User-Agent": "vitrine"} | ({"Authorization": f"Bearer {token}"} if token else {}),
        )

    async def aclose(self) -> None:
        await self._http.aclose()

    async def query(self, query: str, params: Mapping[str, Json], perspective: str, seconds: float) -> Json:
        """`seconds` covers everything: connecting, retries and the whole reply."""
        try:
            async with asyncio.timeout(seconds):
                with self._reported():
                    async with self._reply(self._query_request(query, params, perspective, seconds), seconds) as reply:
                        body = await _read(reply, MAX_REPLY_BYTES)
        except (TimeoutError, Silent):
            raise Unavailable(f"Sanity did not answer within {seconds:g} seconds. Try a narrower query.") from None
        except Refused as refusal:
            if refusal.status != 400:
                raise
            log.warning("Sanity refused a query: %s", refusal.detail)
            raise QueryError("Sanity refused the query (400). It may use GROQ that the Content Lake lacks.") from None
        if len(body) > MAX_REPLY_BYTES:
            raise LimitError(f"The result is over {MAX_REPLY_BYTES / 2**20:g} MB. Slice it, or select fewer fields.")
        try:
            return orjson.loads(body)["result"]
        except (orjson.JSONDecodeError, KeyError, TypeError):
            raise Unavailable("Sanity's reply was cut short, or is not a query's result.") from None

    def export(self) -> AsyncGenerator[bytes, None]:
        """Every document, drafts and versions too, as NDJSON."""
        return self._stream("export", {}, "application/x-ndjson", EXPORT_SILENCE_SECONDS)

    def listen(self) -> AsyncGenerator[bytes, None]:
        """Server-sent events for every document. Without includeAllVersions, Sanity leaves some versions out."""
        options = {"query": "*", "includeResult": "true", "includeMutations": "false", "includeAllVersions": "true"}
        return self._stream("listen", options, "text/event-stream", LISTENER_SILENCE_SECONDS)

    def _query_request(self, query: str, params: Mapping[str, Json], perspective: str, seconds: float) -> httpx.Request:
        path, options = f"query/{self._dataset}", {"perspective": perspective, "returnQuery": "false"}
        try:
            fields = {"query": query} | {f"${name}": orjson.dumps(value).decode() for name, value in params.items()}
        except orjson.JSONEncodeError:
            raise QueryError("A parameter's value is not one that JSON can carry.") from None
        if len(urlencode(fields)) < MAX_GET_LENGTH:
            return self._http.build_request("GET", path, params=fields | options, timeout=_timeout(seconds))
        body = {"query": query, "params": dict(params)}
        return self._http.build_request("POST", path, params=options, json=body, timeout=_timeout(seconds))

    async def _stream(
        self, api: str, options: dict[str, str], accept: str, silence: float
    ) -> AsyncGenerator[bytes, None]:
        request = self._http.build_request(
            "GET", f"{api}/{self._dataset}", params=options, headers={"Accept": accept}, timeout=_timeout(silence)
        )
        with self._reported():
            async with self._reply(request, silence) as reply:
                async for chunk in reply.aiter_bytes():
                    yield chunk

    @asynccontextmanager
    async def _reply(self, request: httpx.Request, patience: float) -> AsyncIterator[httpx.Response]:
        """A 200 whose body is yet to be read. It never waits for a retry past `patience` seconds."""
        deadline = time.monotonic() + patience
        for retries in count():
            reply = await self._http.send(request, stream=True)
            try:
                if reply.status_code == 200:
                    yield reply
                    return
                failure = self._failure(reply.status_code, await _read(reply, _MAX_ERROR_BYTES))
            finally:
                await reply.aclose()
            delay = max(_retry_after(reply), FIRST_RETRY_SECONDS * 2**retries * random.uniform(1, 1.5))
            if reply.status_code not in RETRIED_STATUSES or retries == MAX_RETRIES:
                raise failure
            if time.monotonic() + delay >= deadline:
                raise failure
            await asyncio.sleep(delay)

    def _failure(self, status: int, body: bytes) -> Unavailable:
        failure: Unavailable
        if status in _LASTING_STATUSES:
            failure = Refused(f"Sanity {_LASTING_STATUSES[status]} ({status}).")
            failure.status = status
        else:
            what = "is limiting requests" if status == 429 else "failed"
            failure = Unavailable(f"Sanity {what} ({status}). Try again later.")
        failure.detail = self.redacted(describe_error(body))
        return failure

    @contextmanager
    def _reported(self) -> Iterator[None]:
        try:
            yield
        except httpx.HTTPError as error:
            silent = isinstance(error, httpx.ReadTimeout)
            failure = Silent("Sanity fell silent.") if silent else Unavailable("The connection to Sanity failed.")
            failure.detail = self.redacted(f"{type(error).__name__}: {error}")
            raise failure from None

    def redacted(self, text: str) -> str:
        return " ".join((text.replace(self._token, "[token]") if self._token else text).split())[:300]


def describe_error(body: bytes) -> str:
    """Sanity has `{error: {description}}`, `{error, message}`, and `{reason}` for a listener that it ends."""
    try:
        fields = orjson.loads(body)
    except orjson.JSONDecodeError:
        fields = None
    match fields:
        case {"error": {"description": str(text)}} | {"message": str(text)} | {"reason": str(text)}:
            return text
    return body.decode(errors="replace")


def _base_url(api_url: str) -> httpx.URL:
    with suppress(httpx.InvalidURL, UnicodeError):
        url = httpx.URL(f"{api_url.rstrip('/')}/{API_VERSION}/data")
        if url.scheme in ("http", "https") and url.host and 0 <= (url.port or 0) <= 65535:
            return url
    raise UserError("The address of Sanity's API must be https://HOST or http://HOST, with a port of at most 65535.")


def _timeout(seconds: float) -> httpx.Timeout:
    return httpx.Timeout(seconds, connect=CONNECT_SECONDS)


async def _read(reply: httpx.Response, limit: int) -> bytes:
    """Stops as soon as it has more than `limit` bytes."""
    body = bytearray()
    async for chunk in reply.aiter_bytes():
        body += chunk
        if len(body) > limit:
            break
    return bytes(body)


def _retry_after(reply: httpx.Response) -> float:
    header = reply.headers.get("Retry-After", "")
    try:
        return float(header) if header[:1].isdigit() else parsedate_to_datetime(header).timestamp() - time.time()
    except (ValueError, OverflowError):
        return 0
