"""The endpoint as its YAML: for the settings that the form lacks, and to mend a text that the form cannot show."""

from starlette.responses import Response

from vitrine.console.draft import Draft
from vitrine.console.page import Page
from vitrine.console.review import review


async def edit(page: Page) -> Response:
    stored = await page.read_endpoint()
    draft = Draft(page, stored, page.field("text") if page.is_post else stored.text)
    return await review(page, draft, "yaml.html", "/yaml")
