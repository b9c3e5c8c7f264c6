"""Webhooks from CMSs. One is only a signal to go and read the CMS: nothing in its body is used."""

from fastapi import APIRouter, Request, Response
from starlette.requests import ClientDisconnect

from vitrine.http.dependencies import CurrentGateway
from vitrine.mcp.service import Refusal
from vitrine.runtime.errors import Unavailable

MAX_WEBHOOK_BYTES = 8 * 2**20

router = APIRouter()


@router.post("/hooks/{name}")
async def webhook(name: str, request: Request, gateway: CurrentGateway) -> Response:
    body = await _read_body(request)
    source = gateway.syncs.sources.get(name)
    secret = source.settings.webhook_secret if source else None
    if not (source and secret and source.is_genuine_webhook(secret, request.headers, body)):
        # One answer for every cause, so that strangers cannot learn the sources' names.
        raise Refusal(401, "The secret is wrong, or no CMS source of this name has a webhookSecret.")
    try:
        await source.request_sync()
    except Unavailable as outage:
        raise Refusal(503, str(outage)) from None
    return Response(status_code=202)


async def _read_body(request: Request) -> bytes:
    """A CMS may sign it."""
    body = bytearray()
    try:
        async for chunk in request.stream():
            body += chunk
            if len(body) > MAX_WEBHOOK_BYTES:
                raise Refusal(413, f"A webhook's body may have at most {MAX_WEBHOOK_BYTES // 2**20} MiB.")
    except ClientDisconnect:
        raise Refusal(400, "The body did not arrive whole.") from None
    return bytes(body)
