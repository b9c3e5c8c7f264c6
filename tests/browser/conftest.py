import pytest


@pytest.fixture(scope="module")
def browser():
    from tests.browser.browsing import chromium  # which skips the test where Playwright is missing

    with chromium() as browser:
        yield browser
