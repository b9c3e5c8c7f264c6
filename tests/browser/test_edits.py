"""In Chromium, at a desk's and a phone's width: no edit is lost or saved unseen, and errors are in sight."""

import json

import httpx
import pytest

from tests.app.console.editing import EDITOR_TOKEN, shop
from tests.browser.browsing import (
    DESK,
    PHONE,
    asks_before_leaving,
    button,
    expect,
    expect_in_sight,
    signed_in,
    tab_to,
)
from tests.serving import ADMIN_TOKEN

FORM = "/console/endpoints/default"


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    return shop(tmp_path_factory.mktemp("shop"), limits={"resultBytes": 1000})


@pytest.fixture(scope="module")
def server(site):
    with site.serve() as server:
        yield server


@pytest.fixture(params=[DESK, PHONE], ids=["desk", "phone"])
def page(request, browser, site, server):
    site.write_endpoint("default")
    with signed_in(browser, server, ADMIN_TOKEN, viewport=request.param, base_url=server.url) as page:
        yield page
        assert page.evaluate("document.documentElement.scrollWidth") <= request.param["width"]


def saved_text(site):
    return (site.folder / "endpoints" / "default.yaml").read_text()


def is_save(request):
    return "&save=" in (request.post_data or "")


def test_an_edit_outlives_the_network_the_sign_in_and_a_lost_answer(page, site):
    page.goto(FORM)
    page.get_by_label("Title", exact=True).fill("Kept")
    expect(page.locator("#as-yaml")).to_contain_text("Kept")
    page.context.set_offline(True)
    button(page, "Save").click()
    expect(page.locator("#failure")).to_contain_text("cannot be reached")
    expect_in_sight(page.locator("#failure"))
    page.context.set_offline(False)

    page.context.clear_cookies()
    page.keyboard.press("Enter")  # Save still has the focus
    with page.context.expect_page() as opened:
        page.get_by_role("link", name="Sign in, in a new tab").press("Enter")
    assert asks_before_leaving(page)
    opened.value.get_by_label("Token").fill(EDITOR_TOKEN)
    opened.value.keyboard.press("Enter")
    opened.value.wait_for_url("**/console")
    opened.value.close()

    def lose_the_answer(route):
        response = route.fetch()
        return route.abort() if response.status == 204 else route.fulfill(response=response)

    page.route(f"**{FORM}", lose_the_answer)
    button(page, "Save").click()
    expect(page.locator("#failure")).to_contain_text("cannot be reached")
    assert "title: Kept" in saved_text(site)
    page.unroute(f"**{FORM}")
    button(page, "Save").click()
    expect(page.locator("#saved")).to_be_visible()
    assert not asks_before_leaving(page)

    page.get_by_role("link", name="Connect").click()
    page.wait_for_url("**/connect")
    page.go_back()
    expect(page.get_by_label("Title", exact=True)).to_have_value("Kept")
    expect(page.locator("#saved")).to_have_count(0)


def test_a_widening_whose_preview_failed_is_shown_before_it_is_saved(page, server):
    page.goto(FORM)
    page.route(f"**{FORM}", lambda route: route.continue_() if is_save(route.request) else route.abort())
    page.get_by_label("Version of the content").select_option("drafts")
    expect(page.locator("#status")).to_have_text("Unsaved changesNot previewed")
    button(page, "Save").dblclick()
    expect(page.locator("#exposes")).to_contain_text("Toaster")
    expect_in_sight(page.locator("#exposes"))
    assert "toaster" not in server.agent.query("*._id")
    assert asks_before_leaving(page)

    page.unroute(f"**{FORM}")
    button(page, "Save").click()
    expect(page.locator("#saved")).to_be_visible()
    assert "toaster" in server.agent.query("*._id")


@pytest.mark.parametrize("tab", ["", "/yaml"])
def test_after_a_conflict_both_editors_changes_are_kept(page, site, tab):
    page.goto(FORM + tab)
    if tab:
        page.locator("#text").fill(saved_text(site) + "title: Mine\n")
    else:
        page.get_by_label("Title", exact=True).fill("Mine")
    site.write_endpoint("default", hiddenFields={"product": ["cost"]})
    page.keyboard.press("End")
    page.keyboard.type(" too" if not tab else "# too")
    expect(page.locator("#status")).to_contain_text("Changed by someone else")
    button(page, "Combine my changes with theirs").press("Enter")
    expect(page.locator("#preview-title")).to_be_focused()
    assert asks_before_leaving(page)
    button(page, "Save").click()
    expect(page.locator("#saved")).to_be_visible()
    assert ("title: Mine" in saved_text(site), "too" in saved_text(site), "- cost" in saved_text(site)) == (True,) * 3


def test_by_keyboard_a_type_is_unticked_saved_and_included_again(page, site):
    site.write_endpoint("default", groqFilter='_type in ["asset", "product"] && tenant != "globex"')
    page.goto(FORM)
    asset = page.get_by_role("checkbox", name="asset")
    tab_to(page, asset)
    page.keyboard.press("Space")
    expect(page.locator("#hides")).to_contain_text("1 asset")
    tab_to(page, button(page, "Save"))
    page.keyboard.press("Enter")
    expect(page.locator("#saved")).to_be_visible()

    tab_to(page, button(page, "Include every asset"))
    page.keyboard.press("Enter")
    expect(page.locator("#exposes")).to_contain_text("1 asset")
    expect(asset).to_be_checked()
    expect(page.get_by_role("checkbox", name="faq")).not_to_be_checked()
    expect(page.get_by_label("And only where")).to_have_value('tenant != "globex"')
    expect(page.locator("#saved")).to_have_count(0)


def test_errors_are_brought_to_their_field_and_line(page):
    page.goto(FORM)
    page.get_by_label("Other versions").fill("a/b")
    expect(page.get_by_label("Other versions")).to_have_attribute("aria-invalid", "true")
    expect_in_sight(page.locator("#fault"))
    page.get_by_role("link", name="Discard").click()
    expect(page.get_by_label("Other versions")).to_have_value("")

    page.goto(f"{FORM}/yaml")
    page.locator("#text").fill(
        "sources: [content]\n" + "# A comment.\n" * 60 + 'title: "Shop\n' + "exports: true\n" * 40
    )
    expect(page.locator("#fault")).to_contain_text('Line 62 title: "Shop')
    page.locator("#status a").press("Enter")
    expect(page.locator("#text")).to_be_focused()
    expect(page.locator("#line-numbers mark")).to_have_text("62")
    expect(page.locator("#line-numbers mark")).to_be_in_viewport()
    page.keyboard.type('"')
    assert 'title: "Shop"\n' in page.locator("#text").input_value()


def test_a_double_click_creates_and_deletes_once_and_keeps_a_tokens_secret(page, server):
    name = f"made-{page.viewport_size['width']}"
    page.goto("/console/new")
    page.get_by_label("Name").fill(name)
    button(page, "Create endpoint").click()
    expect(page.locator("#refused")).to_contain_text("at least one source")
    page.get_by_role("checkbox", name="content").check()
    button(page, "Create endpoint").dblclick()
    page.wait_for_url(f"**/endpoints/{name}")

    page.goto("/console/tokens")
    page.get_by_label("Name", exact=True).fill(name)
    page.get_by_role("checkbox", name=name).check()
    button(page, "Create token").dblclick()
    expect_in_sight(page.locator("#secret"))
    assert server.agent.at(name, page.locator("#secret").text_content()).query("count(*)") == 0
    page.reload()
    expect(page.locator("#secret, [role=alert]")).to_have_count(0)

    page.goto(f"/console/endpoints/{name}/yaml")
    page.get_by_label("Type its name").fill(name)
    button(page, "Delete").dblclick()
    page.get_by_role("link", name="Deleted endpoints").click()
    expect_in_sight(page.get_by_role("link", name=f"Restore {name}"))


def test_the_playground_remembers_pages_and_links_to_the_export(page, site):
    saved = {"description": "By tenant", "query": "*[defined(tenant) == $has]._id", "params": {"has": "boolean"}}
    site.write_endpoint("default", exports=True, allowPerspectives=["drafts"], savedQueries={"tenanted": saved})
    long = f"*[_type == 'product']{{title, 'padding': '{'x' * 300}'}}"
    query = page.locator("[name='argument:query']")

    def open_tool(name):
        page.get_by_role("link", name=name, exact=True).click()
        page.wait_for_url(f"**?tool={name}")

    page.goto(f"{FORM}/playground")
    query.fill("*[")
    button(page, "Run").click()
    expect(query).to_be_focused()
    expect_in_sight(page.locator("#fault"))
    query.fill(long)
    page.get_by_label("Version of the content").select_option("drafts")
    button(page, "Run").click()
    expect(page.locator("#answer")).not_to_contain_text("Toaster")
    button(page, "Next page").press("Enter")
    expect(page.locator("#answer")).to_contain_text("Toaster")

    open_tool("groq_export")
    expect(query).to_have_value(long)
    page.get_by_label("format").select_option("ndjson")
    button(page, "Run").click()
    expect(page.locator("#answer")).to_contain_text("job_id")
    open_tool("jobs_wait")
    page.get_by_label("include_results").select_option("true")
    button(page, "Run").click()
    link = page.get_by_role("link", name="Download the file").get_attribute("href")
    assert [json.loads(line)["title"] for line in httpx.get(link).text.splitlines()] == ["Kettle", "Lamp", "Toaster"]

    page.go_back()
    expect(query).to_have_value(long)
    expect(page.get_by_label("Version of the content")).to_have_value("drafts")
    open_tool("tenanted")
    page.get_by_label("has").select_option("false")
    button(page, "Run").click()
    expect(page.locator("#answer")).to_contain_text("photo")


def test_by_keyboard_an_editor_filters_the_activity_and_tries_a_miss(page, server):
    words = f"<b>gift {page.viewport_size['width']}</b>"
    server.agent.query("*[title == $q]", {"q": words}, groqFilter="defined(title)")
    page.goto(f"{FORM}/activity")
    tab_to(page, page.get_by_label("Outcome"))
    page.keyboard.press("ArrowDown")
    tab_to(page, button(page, "Filter"))
    page.keyboard.press("Enter")
    page.wait_for_url("**outcome=empty**")
    tab_to(page, page.locator("#troubles li", has_text=words).get_by_role("link", name="Try it"))
    page.keyboard.press("Enter")
    expect(page.locator("#answer")).to_contain_text('"resultCount": 0')
    expect(page.locator("[name='argument:params']")).to_have_value(json.dumps({"q": words}))
    expect(page.get_by_label("Filter in the URL")).to_have_value("defined(title)")
