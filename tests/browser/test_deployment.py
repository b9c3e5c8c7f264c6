"""The console as it is deployed: two replicas on PostgreSQL with a limited role, behind HTTPS, below a path.

Each request goes to the other replica than the one before it, as the stack's balancer sends them in turn.
"""

import ssl
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests import needs
from tests.app.console.editing import Editor
from tests.browser.browsing import PHONE, asks_before_leaving, button, expect, tab
from tests.databases import free_port
from tests.stack import nginx, stack

HTTPS = """
server {{
    listen 127.0.0.1:{port} ssl;
    ssl_certificate {folder}/certificate.pem;
    ssl_certificate_key {folder}/key.pem;
    location /cms/ {{ proxy_pass {balancer}/; }}
    location / {{ return 404; }}
}}
"""
CATEGORIES = "count(*[_type == 'category'])"


@pytest.fixture(scope="module")
def deployed(tmp_path_factory):
    """The stack, with its `public_url`, and an agent of the endpoint `shop` at each replica."""
    folder, port = tmp_path_factory.mktemp("tls"), free_port()
    request = "req -x509 -newkey rsa:2048 -nodes -keyout key.pem -out certificate.pem -subj /CN=127.0.0.1"
    command = [needs.program("openssl"), *request.split(), "-addext", "subjectAltName=IP:127.0.0.1"]
    subprocess.run(command, cwd=folder, check=True, capture_output=True)
    trusted, url = ssl.create_default_context(cafile=folder / "certificate.pem"), f"https://127.0.0.1:{port}/cms"
    with (
        stack(publicUrl=url) as running,
        nginx(HTTPS.format(port=port, folder=folder, balancer=running.url), url, trusted),
    ):
        running.public_url = url
        running.agents = [gateway.agent.at("shop", running.tokens["agent"]) for gateway in running.gateways]
        yield running


def signed_in(browser, deployed, token=None, **options):
    link = f"{deployed.public_url}/console/sign-in#token={token or deployed.tokens['admin']}"
    return tab(browser, link, ignore_https_errors=True, base_url=f"{deployed.public_url}/console/", **options)


def test_a_sign_in_holds_on_both_replicas_stays_below_the_path_and_ends_on_both(browser, deployed):
    with signed_in(browser, deployed) as page:
        (cookie,) = page.context.cookies()
        assert (cookie["secure"], cookie["httpOnly"], cookie["path"]) == (True, True, "/cms/console")
        failures = []
        page.on("response", lambda response: response.status >= 400 and failures.append(response.url))
        for name in ("Shop assistant", "Playground", "History", "YAML", "Sources", "Tokens", "Activity"):
            with page.expect_navigation():
                page.get_by_role("link", name=name, exact=True).click()
        page.goto("endpoints/shop/connect")
        expect(page.locator("#url")).to_have_text(f"{deployed.public_url}/mcp/shop")
        assert not failures

        def statuses():
            headers = {"Cookie": f"{cookie['name']}={cookie['value']}"}
            return [agent.http.get("/console", headers=headers).status_code for agent in deployed.agents]

        assert statuses() == [200, 200]
        button(page, "Sign out").click()
        page.wait_for_url(f"{deployed.public_url}/console/sign-in")
        assert (statuses(), page.context.cookies()) == ([303, 303], [])


def test_revoking_a_token_ends_it_on_both_replicas_and_its_editor_keeps_their_text(browser, deployed):
    with signed_in(browser, deployed) as admin:
        admin.goto("tokens")
        admin.get_by_label("Name", exact=True).fill("leaver")
        admin.get_by_role("radio", name="Editor").check()
        admin.get_by_role("checkbox", name="shop").check()
        button(admin, "Create token").click()
        secret = admin.locator("#secret").text_content()
        with signed_in(browser, deployed, secret, viewport=PHONE) as editor:
            editor.goto("endpoints/shop")
            editor.get_by_label("Instructions").fill("Too late")
            admin.on("dialog", lambda dialog: dialog.accept())
            button(admin, "Revoke leaver").click()
            expect(admin.locator("#notices")).to_contain_text("Revoked")
            button(editor, "Save").click()
            expect(editor.locator("#failure")).to_contain_text("sign-in has ended")
            expect(editor.get_by_label("Instructions")).to_have_value("Too late")
    assert [agent.at(token=secret).post("tools/list").status_code for agent in deployed.agents] == [401, 401]
    assert "Too late" not in deployed.agent.text("initial_context")


def test_the_second_of_two_editors_is_refused_and_a_rollback_holds_on_both_replicas(browser, deployed):
    categories = deployed.agent.query(CATEGORIES)
    with signed_in(browser, deployed) as first, signed_in(browser, deployed) as second:
        for page in (first, second):
            page.goto("endpoints/shop")
        second.get_by_label("Title", exact=True).fill("Mine")
        expect(second.locator("#as-yaml")).to_contain_text("Mine")
        first.get_by_role("checkbox", name="category").uncheck()
        button(first, "Save").click()
        expect(first.locator("#saved")).to_be_visible()
        assert [agent.query(CATEGORIES) for agent in deployed.agents] == [0, 0]

        button(second, "Save").click()
        expect(second.locator("#conflict")).to_be_focused()
        expect(second.get_by_label("Title", exact=True)).to_have_value("Mine")
        assert asks_before_leaving(second)

        first.goto("endpoints/shop/history/1")
        expect(first.locator("#exposes")).to_contain_text(f"{categories} category")
        button(first, "Roll back").dblclick()
        expect(first.locator("#saved")).to_be_visible()
        expect(first.get_by_role("heading", name="Version")).to_have_text(["Version 3", "Version 2", "Version 1"])
    assert [agent.query(CATEGORIES) for agent in deployed.agents] == [categories] * 2


def test_a_form_that_reaches_both_replicas_at_once_takes_effect_once(deployed):
    here, there = (Editor(agent.http, deployed.tokens["admin"]) for agent in deployed.agents)
    there.cookie, there.form_key = here.cookie, here.form_key
    form = here.open("/tokens").forms["new-token"] | {"name": "twice", "endpoint": "shop"}
    with ThreadPoolExecutor() as pool:
        (secret,) = set(pool.map(lambda admin: admin.post("/tokens", **form).text("secret"), [here, there] * 2))
    assert deployed.agent.at(token=secret).query("count(*)") > 0


def test_activity_has_the_misses_of_both_replicas(browser, deployed):
    for agent in deployed.agents:
        agent.query("*[title == $title]", {"title": "Gift cards"})
        Editor(agent.http, deployed.tokens["admin"]).open("/activity")  # which writes that replica's waiting records
    with signed_in(browser, deployed) as page:
        page.goto("activity")
        row = page.locator("#troubles li", has_text="Gift cards")
        expect(row).to_contain_text("2 times")
        row.get_by_role("link", name="Try it").click()
        expect(page.locator("#answer")).to_contain_text('"resultCount": 0')
