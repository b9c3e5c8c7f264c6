"""The endpoint as its YAML: for the settings that the form lacks, and to mend a text that the form cannot show."""

from starlette.responses import Response

from app.console.draft import Draft, difference
from app.console.outlook import look_ahead
from app.console.page import Page


async def edit(page: Page) -> Response:
    stored = await page.read_endpoint()
    draft = Draft(page, stored, page.field("text") if page.is_post else stored.text)
    saving = "save" in page.form
    if saving and await draft.save():
        return page.go_to(f"/endpoints/{page.name}/yaml?saved")
    return page.show(
        "yaml.html",
        draft.refusal_status if saving else 200,
        draft=draft,
        difference=difference(stored.text, draft.text),
        outlook=await look_ahead(page, draft),
    )
