"""What the preview panel shows: what an unsaved change to an endpoint would expose and hide."""

from vitrine.console.claims import claim_fields, with_claims
from vitrine.console.draft import Draft
from vitrine.console.page import Page
from vitrine.mcp.disconnect import CancelOnDisconnect
from vitrine.service.change_preview import ChangePreview, compare_endpoints


async def preview_change(page: Page, draft: Draft) -> ChangePreview:
    claims = claim_fields(page, draft.after, draft.before)
    effect = ChangePreview()
    if draft.after is not None:
        caller = with_claims(page.caller, claims)
        with CancelOnDisconnect(page.request.receive):  # the page hangs up on a preview at the next keystroke
            effect = await compare_endpoints(page.gateway, page.revisions, caller, draft.before, draft.after)
    effect.claims = claims
    return effect
