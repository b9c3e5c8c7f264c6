"""The endpoint as its YAML: for the settings that the form lacks, and to mend a text that the form cannot show."""

from fastapi import Response

from vitrine.console.access import EditorPage
from vitrine.console.draft import Draft
from vitrine.console.guard import console_router
from vitrine.console.review import review

router = console_router()


@router.get("/endpoints/{name}/yaml")
@router.post("/endpoints/{name}/yaml")
async def edit(page: EditorPage) -> Response:
    stored = await page.read_endpoint()
    draft = Draft(page, stored, page.field("text") if page.is_post else stored.text)
    return await review(page, draft, "yaml.html", "/yaml")
