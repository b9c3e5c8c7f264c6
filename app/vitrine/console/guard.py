"""What every request to the console passes before it reaches a page."""

import hmac
import logging
from pkgutil import resolve_name
from typing import Literal
from urllib.parse import parse_qsl, urlencode, urlsplit

from starlette.datastructures import FormData
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response

from vitrine.auth.rate_limits import TooMany
from vitrine.console import sign_ins
from vitrine.console.page import NotFound, Page
from vitrine.runtime.errors import Conflict, Forbidden, Unavailable, UserError, for_operator
from vitrine.service.gateway import Gateway
from vitrine.settings.endpoint import NAME, NAME_RULE

MAX_FORM_BYTES = 1 << 20

Audience = Literal["anyone", "editor", "admin"]

HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; style-src 'self'; script-src 'self'; img-src 'self'; connect-src 'self'; "
        "form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
    ),
    "Cache-Control": "no-store",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Referrer-Policy": "same-origin",  # under no-referrer, our own posts would have the Origin `null`
    "X-Content-Type-Options": "nosniff",
}

log = logging.getLogger(__name__)


class TooLarge(UserError):
    pass


STATUSES = {Forbidden: 403, NotFound: 404, Conflict: 409, TooLarge: 413, TooMany: 429, Unavailable: 503}


def status_of(problem: UserError) -> int:
    return next((status for kind, status in STATUSES.items() if isinstance(problem, kind)), 400)


async def guarded(gateway: Gateway, audience: Audience, handler: str, request: Request) -> Response:
    page = Page(gateway, request, gateway.database.revisions())
    try:
        response = await _answer(page, audience, handler)
    except UserError as problem:
        if isinstance(problem, Unavailable):
            log.error("The console cannot answer: %s", for_operator(problem))
        response = page.show("problem.html", status_of(problem), problem=problem, status=status_of(problem))
        if isinstance(problem, TooMany):
            response.headers["Retry-After"] = str(problem.retry_after)
    response.headers.update(HEADERS)
    return response


async def _answer(page: Page, audience: Audience, handler: str) -> Response:
    if page.is_post and not _comes_from_here(page):
        raise Forbidden("This form was sent from another site.")
    if audience != "anyone":
        page.editor = await sign_ins.signed_in(page.gateway, page.cookie, page.revisions) if page.cookie else None
        if page.editor is None:
            wanted = page.request.url.path.removeprefix("/console").rstrip("/")
            return page.go_to(f"/sign-in?{urlencode({'next': wanted})}" if wanted and not page.is_post else "/sign-in")
        if audience == "admin" and not page.is_admin:
            raise Forbidden("Only an admin may do this.")
        if page.name and not page.caller.has(page.name):
            raise Forbidden("Your token does not open an endpoint of that name.")
        if page.name and not NAME.fullmatch(page.name):
            raise NotFound(f"No endpoint can be served under that name: {NAME_RULE}.")
    if page.is_post:
        page.form = await _read_form(page.request)
        key = str(page.form.get("form_key", ""))
        if audience != "anyone" and not hmac.compare_digest(key.encode(), page.form_key.encode()):
            raise Forbidden("This form belongs to another sign-in. Load the page again.")
    response: Response = await resolve_name(f"vitrine.console.pages.{handler}")(page)
    return response


def _comes_from_here(page: Page) -> bool:
    """Browsers send Sec-Fetch-Site to secure origins and Origin to all. A request with neither is not a browser's."""
    headers = page.request.headers
    if site := headers.get("sec-fetch-site"):
        return site == "same-origin"
    if "origin" not in headers:
        return True
    hosts = [headers.get("host"), urlsplit(page.gateway.settings.public_url or "").netloc]
    return headers["origin"].partition("://")[2].lower() in [host.lower() for host in hosts if host]


async def _read_form(request: Request) -> FormData:
    body = bytearray()
    try:
        async for chunk in request.stream():
            body += chunk
            if len(body) > MAX_FORM_BYTES:
                raise TooLarge(f"The form is larger than {MAX_FORM_BYTES:,} bytes.")
        return FormData([*parse_qsl(body.decode(), keep_blank_values=True, errors="strict")])
    except UnicodeDecodeError:
        raise UserError("The form is not UTF-8 text.") from None
    except ClientDisconnect:
        raise UserError("The form did not arrive whole.") from None
