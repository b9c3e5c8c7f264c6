"""The console in real Chromium, against real gateways."""

import re

import pytest

from tests.app.console.editing import DOCUMENTS, copy_endpoints_to_the_database, shop
from tests.browser.browsing import expect, signed_in, tab
from tests.serving import ADMIN_TOKEN, serve, vitrine

MARKUP = "<img src=x onerror=\"document.title='run'\"><b>bold</b>"
PAGES = [
    *("", "/activity", "/sources", "/tokens", "/new"),
    *(
        f"/endpoints/default{tab}"
        for tab in ("", "/playground", "/connect", "/activity", "/history", "/history/1", "/yaml")
    ),
]
UNLABELLED = """() => [...document.querySelectorAll("input:not([type=hidden]), select, textarea, button, a")]
    .filter(control => !(control.labels?.[0] ?? control).textContent.trim()).map(control => control.outerHTML)"""


@pytest.fixture(scope="module")
def replicas(tmp_path_factory):
    marked = {"_id": "marked", "_type": "note", "title": MARKUP}
    site = shop(tmp_path_factory.mktemp("shop"), [*DOCUMENTS, marked], endpoints="database")
    copy_endpoints_to_the_database(site)
    with site.serve() as first, site.serve() as second:
        yield first, second


def test_an_editor_narrows_a_filter_another_replica_obeys_and_they_roll_back(browser, replicas):
    first, second = replicas
    everything = second.agent.query("*._id")
    with signed_in(browser, first) as page:
        page.get_by_role("link", name="default").click()
        expect(page.locator("#visible")).to_have_text("5 of 5 documents")
        expect(page.get_by_role("button", name="Save")).to_be_disabled()

        for kind in ("asset", "faq", "note"):
            page.get_by_role("checkbox", name=kind).uncheck()
        expect(page.locator("#visible")).to_have_text("2 of 5 documents")
        page.get_by_label("And only where").fill("tenant ==")
        expect(page.locator("#groqFilter-fault")).to_contain_text("^")
        expect(page.get_by_role("button", name="Save")).to_be_disabled()
        page.get_by_label("And only where").fill('tenant == "acme"')
        expect(page.locator("#hides")).to_contain_text("4 documents")
        expect(page.get_by_label("And only where")).to_be_focused()

        page.get_by_role("button", name="Include every asset").click()
        expect(page.locator("#cut-off")).to_contain_text("Kept out by the condition")
        page.get_by_label("And only where").fill('tenant == "acme" || _type == "asset"')
        expect(page.locator("#cut-off")).to_have_count(0)
        page.locator("#fields").get_by_text("product", exact=True).click()
        page.get_by_role("checkbox", name="cost").check()
        expect(page.locator("#hides")).to_contain_text("product.cost")
        assert second.agent.query("*._id") == everything

        page.get_by_role("button", name="Save").click()
        expect(page.locator("#saved")).to_be_visible()
        assert second.agent.query("*{_id, cost}") == [{"_id": "kettle", "cost": None}, {"_id": "photo", "cost": None}]

        page.goto(f"{second.url}/console/endpoints/default/history")  # the sign-in holds there too
        page.get_by_role("link", name="Roll back to version 1").click()
        expect(page.locator("#exposes")).to_contain_text("3 documents")
        page.get_by_role("button", name="Roll back").click()
        expect(page.locator("#saved")).to_be_visible()
    assert first.agent.query("*._id") == everything


def test_the_playground_runs_by_keyboard_and_markup_stays_text(browser, replicas):
    with signed_in(browser, replicas[0], permissions=["clipboard-read", "clipboard-write"]) as page:
        page.get_by_role("link", name="default").press("Enter")
        page.get_by_label("Title", exact=True).fill(MARKUP)
        expect(page.locator("#as-yaml")).to_contain_text("<b>bold</b>")
        expect(page.locator("#samples")).to_contain_text(MARKUP)
        expect(page.locator("main img, main b")).to_have_count(0)
        page.get_by_role("link", name="Discard").press("Enter")

        page.get_by_role("link", name="Playground").press("Enter")
        page.wait_for_url("**/playground")
        page.locator("[name='argument:query']").fill("*[_type == 'note'].title")
        page.keyboard.press("Control+Enter")
        expect(page.locator("#answer")).to_contain_text("<b>bold</b>")
        expect(page.locator("#size")).to_contain_text("bytes of 40,000")
        expect(page.locator("main img, main b")).to_have_count(0)

        page.get_by_role("link", name="Connect").press("Enter")
        page.wait_for_url("**/connect")
        page.get_by_role("button", name="Copy").first.press("Enter")
        expect(page.get_by_role("button", name="Copied")).to_be_visible()
        assert page.evaluate("navigator.clipboard.readText()") == f"{replicas[0].url}/mcp/default"


def test_every_page_fits_a_phone_and_labels_its_controls(browser, replicas):
    replicas[0].agent.call("groq_query", {"query": "*[" + "long" * 50})
    with signed_in(browser, replicas[0], ADMIN_TOKEN, viewport={"width": 360, "height": 740}) as page:
        for path in PAGES:
            assert page.goto(f"{replicas[0].url}/console{path}").status == 200
            assert page.evaluate("document.documentElement.scrollWidth") <= 360, path
            assert page.evaluate(UNLABELLED) == []


def test_the_link_that_the_demo_prints_signs_in_and_leaves_no_token_behind(browser):
    with serve() as demo:
        link = re.search(r"Console +(\S+)", demo.log.read_text())[1]
        with tab(browser, link) as page:
            assert page.url == f"{demo.url}/console"
            page.locator(".cards a").first.click()
            expect(page.locator("#visible")).to_contain_text("documents")


def test_an_admin_sees_what_a_deleted_endpoint_would_expose_and_restores_it(browser, tmp_path):
    site = shop(tmp_path)
    vitrine("endpoint", "delete", "default", "--config", site.config)
    with site.serve() as server, signed_in(browser, server, ADMIN_TOKEN) as page:
        page.get_by_role("link", name="Restore default").click()
        expect(page.locator("#exposes")).to_contain_text("Kettle")
        assert server.agent.post("tools/list").status_code == 403
        page.get_by_role("button", name="Restore").click()
        page.wait_for_url("**/endpoints/default")
        expect(page.locator("#visible")).to_have_text("4 of 4 documents")
        assert server.agent.query("count(*)") == 4
