"""The preview of a live Sanity source, against the stand-in for Sanity's API."""

from contextlib import ExitStack

from tests.app.console.editing import DOCUMENTS, shop
from tests.app.sources.sanity.lake import running_lake
from tests.browser.browsing import button, expect, signed_in


def test_a_live_source_is_previewed_as_it_changes_and_can_be_edited_while_it_is_down(browser, tmp_path):
    with ExitStack() as sanity:
        lake = sanity.enter_context(running_lake())
        lake.control(documents=DOCUMENTS)
        site = shop(tmp_path, endpoint={"groqFilter": '_type == "product"'}, sources={"content": lake.source()})
        with site.serve() as server, signed_in(browser, server) as page:
            page.get_by_role("link", name="default").click()
            expect(page.locator("#visible")).to_have_text("2 of 4 documents")
            expect(page.locator("#preview")).to_contain_text("This source is read live")

            lake.control(documents=[*DOCUMENTS, {"_id": "rug", "_type": "product", "title": "Rug"}])
            button(page, "Include every asset").click()
            expect(page.locator("#visible")).to_have_text("4 of 5 documents")
            page.get_by_label("Other versions").fill("drafts")
            expect(page.locator("#exposes")).to_contain_text("drafts: 1 asset, 1 product, such as photo, Toaster")
            page.get_by_label("Hide in every type").fill("cost")
            expect(page.locator("#hiddenFields-fault")).to_contain_text("cannot guarantee")
            page.get_by_label("Hide in every type").fill("")
            expect(page.locator("#status")).to_contain_text("Exposes more")
            button(page, "Save").click()
            expect(page.locator("#saved")).to_be_visible()
            assert "Toaster" in server.agent.query("*.title", perspective="drafts")

            sanity.close()
            page.get_by_label("And only where").fill("defined(title)")
            expect(page.locator("#preview")).to_contain_text("There is no preview")
            button(page, "Save").click()
            expect(page.locator("#saved")).to_be_visible()
    assert '["asset", "product"] && defined(title)' in (tmp_path / "endpoints" / "default.yaml").read_text()
