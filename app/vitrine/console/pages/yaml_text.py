"""The endpoint as its YAML: for the settings that the form lacks, and to mend a text that the form cannot show."""

from fastapi import Response

from vitrine.console.access import EditorPage
from vitrine.console.draft import Draft
from vitrine.console.guard import console_router
from vitrine.console.merge import merged, outdated_base
from vitrine.console.review import review

router = console_router()


@router.get("/endpoints/{name}/yaml")
@router.post("/endpoints/{name}/yaml")
async def edit(page: EditorPage) -> Response:
    stored = await page.read_endpoint()
    text, base = page.field("text") if page.is_post else stored.text, outdated_base(page, stored)
    combined = merged(base, text, stored.text) if base else None
    if combined and "merge" in page.form:
        draft = Draft(page, stored, combined, is_merged=True)
    else:
        draft = Draft(page, stored, text)
    return await review(page, draft, "yaml.html", "/yaml", can_merge=combined is not None)
