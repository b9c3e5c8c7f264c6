"""Real Chromium, signed in to the console."""

from contextlib import contextmanager
from urllib.parse import urlsplit

from tests import needs
from tests.app.console.editing import EDITOR_TOKEN

playwright = needs.module("playwright.sync_api")
expect = playwright.expect
expect.set_options(timeout=30_000)

DESK, PHONE = {"width": 1280, "height": 800}, {"width": 360, "height": 740}
IS_ON_TOP = """element => {
    const box = element.getBoundingClientRect();
    return element.contains(document.elementFromPoint(box.left + 5, box.top + 5));
}"""


@contextmanager
def chromium():
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=needs.program("chromium"))


@contextmanager
def tab(browser, url, **options):
    """Fails if a script throws, the page breaks its own security policy, or it asks anything of another host."""
    faults = []
    with browser.new_context(**options) as context:
        page = context.new_page()
        page.on("pageerror", faults.append)
        page.on("console", lambda message: "Content Security Policy" in message.text and faults.append(message.text))
        page.on("request", lambda request: urlsplit(request.url).hostname == "127.0.0.1" or faults.append(request.url))
        page.goto(url)
        expect(page.get_by_role("heading", name="Endpoints", exact=True)).to_be_visible()
        yield page
    assert not faults


def signed_in(browser, server, token=EDITOR_TOKEN, **options):
    return tab(browser, f"{server.url}/console/sign-in#token={token}", **options)


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def expect_in_sight(locator):
    """On the screen, and not behind the save bar."""
    expect(locator).to_be_in_viewport()
    assert locator.evaluate(IS_ON_TOP)


def tab_to(page, locator):
    """Reaches a control with the Tab key alone."""
    for _ in range(80):
        page.keyboard.press("Tab")
        if locator.evaluate("element => element === document.activeElement"):
            return
    raise AssertionError(f"Tab never reaches {locator}")


def asks_before_leaving(page):
    return page.evaluate("!dispatchEvent(new Event('beforeunload', {cancelable: true}))")
