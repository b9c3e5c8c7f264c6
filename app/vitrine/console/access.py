"""Who may open a page. Each route takes its Page as one of these three dependencies."""

import hmac
from dataclasses import replace
from typing import Annotated

from fastapi import Depends, Request, Response

from vitrine.auth.callers import outdated_endpoints
from vitrine.console import sign_ins
from vitrine.console.page import NotFound, Page
from vitrine.console.submissions import Submission
from vitrine.runtime.errors import Forbidden
from vitrine.settings.endpoint_name import NAME, NAME_RULE


class SignInNeeded(Exception):
    pass


class AlreadyHandled(Exception):
    """The same form has been sent before, and got this response."""

    def __init__(self, response: Response) -> None:
        self.response = response


def check_form_key(page: Page) -> None:
    """Refuses a post that did not come from a page that was served to this sign-in."""
    if not hmac.compare_digest(str(page.form.get("form_key", "")).encode(), page.form_key.encode()):
        raise Forbidden("You have signed in again since this page was opened, so nothing was changed.")


async def _public(request: Request) -> Page:
    page: Page = request.state.page
    return page


PublicPage = Annotated[Page, Depends(_public)]


async def _for_editor(page: PublicPage) -> Page:
    """A route with a {name} also needs a token that opens that endpoint."""
    page.editor = await sign_ins.signed_in(page.gateway, page.cookie, page.revisions) if page.cookie else None
    if page.editor is None:
        raise SignInNeeded
    if page.is_post:
        check_form_key(page)
    if "submission" in page.form:
        submission = Submission(page.gateway.database, page.editor, page.request.url.path, page.form)
        if response := await submission.claim():
            raise AlreadyHandled(response)
        page.submission = submission
    page.outdated = await outdated_endpoints(page.editor, page.store)
    page.editor = replace(page.editor, endpoints=page.editor.endpoints - page.outdated)
    if page.name and not page.caller.has(page.name):
        raise Forbidden("Your token does not open an endpoint of that name.")
    if page.name and not NAME.fullmatch(page.name):
        raise NotFound(f"No endpoint can be served under that name: {NAME_RULE}.")
    return page


EditorPage = Annotated[Page, Depends(_for_editor)]


async def _for_admin(page: EditorPage) -> Page:
    if not page.is_admin:
        raise Forbidden("Only an admin may do this.")
    return page


AdminPage = Annotated[Page, Depends(_for_admin)]
