import json
import time

import pytest

from tests.app.console.editing import DOCUMENTS, EDITOR_TOKEN, TOKENS, Editor, Html, editing, shop
from tests.serving import ADMIN_TOKEN, TOKEN
from vitrine.console import sign_ins
from vitrine.console.access import AdminPage, EditorPage, PublicPage
from vitrine.console.application import ROUTERS
from vitrine.console.guard import MAX_FORM_BYTES

MARKUP = "</textarea></pre></title>\"'><script>alert(1)</script><img src=x onerror=alert(1)><blink>"


ROUTES = [route for router in ROUTERS for route in router.routes]
AUDIENCES = {PublicPage: "anyone", EditorPage: "editor", AdminPage: "admin"}


def requests(audiences=("editor", "admin"), name="default"):
    return [
        (method, route.path.removeprefix("/console").format(name=name, deleted_name=name, version=1))
        for route in ROUTES
        for method in route.methods
        if AUDIENCES[route.endpoint.__annotations__["page"]] in audiences
    ]


def test_only_signing_in_and_out_and_oauth_consent_are_public():
    assert {path for _, path in requests(["anyone"])} == {"/sign-in", "/sign-out", "/authorize"}


def is_signed_in(editor):
    return editor.open("").status == 200


@pytest.fixture
def site(tmp_path):
    return shop(tmp_path)


def test_an_agents_token_opens_nothing(site):
    with editing(site, TOKEN) as (agent, _):
        assert agent.signing_in.status_code == 401
        assert not agent.cookie
        for method, path in requests():
            response = agent.request(method, path, Authorization=f"Bearer {TOKEN}", Cookie=f"vitrine_console={TOKEN}")
            assert response.status_code == 303
            assert response.headers["location"].startswith("/console/sign-in")


def test_an_editors_token_opens_nothing_of_another_endpoint_nor_tells_whether_it_exists(site):
    with editing(site) as (editor, agent):
        agent.at("other").call("groq_query", {"query": "*[_type == 'bonus']"})
        for name in ("other", "absent"):
            for method, path in requests(name=name):
                if name in path:
                    assert editor.request(method, path, {"form_key": editor.form_key}).status_code == 403, path
        assert "Salaries" not in editor.open("").source
        assert editor.open("/activity").text("calls") == "0"
        assert "bonus" in Editor(agent.http, ADMIN_TOKEN).open("/activity").text("troubles")


def test_an_editor_cannot_do_an_admins_work(site):
    with editing(site) as (editor, _):
        for method, path in requests(["admin"]):
            assert editor.request(method, path, {"form_key": editor.form_key}).status_code == 403, path


@pytest.mark.parametrize(
    "headers",
    [
        {"Origin": "https://elsewhere.example"},
        {"Origin": "https://partner.example"},
        {"Origin": "http://127.0.0.1:81"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "cross-site"},
        {"Sec-Fetch-Site": "same-site"},
    ],
)
def test_a_post_from_another_site_is_refused(tmp_path, headers):
    with editing(shop(tmp_path, allowedOrigins=["https://partner.example"]), ADMIN_TOKEN) as (admin, _):
        form = admin.form() | {"save": "", "title": "Changed", "token": ADMIN_TOKEN}
        for method, path in requests(["anyone", "editor", "admin"]):
            if method == "POST":
                assert admin.request("POST", path, form, **headers).status_code == 403, path
        assert admin.request("POST", "/endpoints/default", form, Origin="http://127.0.0.1").status_code == 303


def test_a_post_needs_the_key_of_its_own_sign_in(site):
    with editing(site) as (editor, agent):
        for key in ("", "é", Editor(agent.http).form_key):
            assert editor.save(title="Changed", form_key=key).status == 403


def test_a_revoked_token_ends_its_sign_in_on_every_replica(site):
    with editing(site, ADMIN_TOKEN) as (admin, _), site.in_process() as replica:
        made = admin.post("/tokens", name="ed", role="editor", endpoint="default", claims="", days="")
        editor = Editor(admin.http, made.text("secret"))
        editor.http = replica.http
        assert is_signed_in(editor)
        admin.post("/tokens/revoke", name="ed")
        assert not is_signed_in(editor)


@pytest.mark.parametrize("change", [{"secret": "rotated-secret-for-tests"}, {"role": "agent"}])
def test_a_configured_token_that_changes_ends_its_sign_in(tmp_path, change):
    with editing(shop(tmp_path)) as (editor, _):
        assert is_signed_in(editor)
    with shop(tmp_path, tokens=[TOKENS[1] | change]).in_process() as restarted:
        editor.http = restarted.http
        assert not is_signed_in(editor)


def test_signing_out_ends_that_sign_in_even_for_a_copy_of_its_cookie(site):
    with editing(site) as (editor, agent):
        elsewhere = Editor(agent.http)
        editor.post("/sign-out")
        assert not is_signed_in(editor)
        assert is_signed_in(elsewhere)


def test_a_sign_in_expires(site, monkeypatch):
    with editing(site) as (editor, _):
        later = time.time() + sign_ins.SIGN_IN_SECONDS + 1
        monkeypatch.setattr(time, "time", lambda: later)
        assert not is_signed_in(editor)


def test_the_cookie_is_kept_from_scripts_and_from_plain_http(site):
    with site.in_process() as agent:
        headers = {"Origin": "https://127.0.0.1"}
        signed = agent.http.post(
            "/console/sign-in", data={"token": EDITOR_TOKEN}, headers=headers, follow_redirects=False
        )
    cookie = signed.headers["set-cookie"]
    assert {"HttpOnly", "Secure", "SameSite=lax", "Path=/console"} <= set(cookie.split("; "))
    assert EDITOR_TOKEN not in cookie


def test_failed_sign_ins_are_limited_and_agents_go_on(tmp_path):
    with shop(tmp_path, limits={"failedSignInsPerMinute": 2}).in_process() as agent:
        tries = [Editor(agent.http, token).signing_in for token in ("a", "b", "c", EDITOR_TOKEN)]
        assert [response.status_code for response in tries] == [401, 401, 429, 429]
        assert int(tries[-1].headers["retry-after"]) > 0
        assert agent.query("count(*)") == 4


@pytest.mark.parametrize(
    ("wanted", "location"),
    [("/activity", "/console/activity"), ("//elsewhere.example", "/console"), ("/../mcp", "/console")],
)
def test_signing_in_leads_on_only_within_the_console(site, wanted, location):
    with site.in_process() as agent:
        signed = agent.http.post(
            f"/console/sign-in?next={wanted}", data={"token": EDITOR_TOKEN}, follow_redirects=False
        )
    assert signed.headers["location"] == location


def test_links_follow_the_path_of_the_public_url(tmp_path):
    with editing(shop(tmp_path, publicUrl="https://example.com/cms")) as (editor, _):
        page = editor.open("/endpoints/default/connect")
    links = [attributes["href"] for _, attributes in page.tags if attributes.get("href", "#main") != "#main"]
    assert all(link.startswith("/cms/console") for link in links)
    assert page.text("url") == "https://example.com/cms/mcp/default"


def test_markup_in_content_titles_and_queries_stays_text(tmp_path):
    marked = {"_id": MARKUP, "_type": MARKUP, "title": MARKUP, MARKUP: {"_ref": "photo"}}
    endpoint = {"title": MARKUP, "instructions": MARKUP, "groqFilter": f"_type != 'asset' && x != {json.dumps(MARKUP)}"}
    tokens = [TOKENS[0], TOKENS[2] | {"name": MARKUP, "claims": {MARKUP: 1}}]
    with editing(shop(tmp_path, [*DOCUMENTS, marked], endpoint, tokens=tokens), ADMIN_TOKEN) as (admin, agent):
        agent.call("groq_query", {"query": MARKUP})
        pages = [admin.open(path) for method, path in requests() if method == "GET"]
        pages += [
            admin.preview(condition=MARKUP),
            admin.preview(which_types="ticked", type=["faq"]),
            admin.preview("/endpoints/default/yaml", text=MARKUP),
            admin.run(query="*"),
            admin.run(query=MARKUP),
            admin.post("/new", name=MARKUP, title=MARKUP, source=MARKUP),
            admin.post("/tokens/revoke", name=MARKUP),
        ]
    for page in pages:
        assert MARKUP not in page.source
        assert not [tag for tag, attributes in page.tags if tag == "blink" or "onerror" in attributes]
        assert [attributes for tag, attributes in page.tags if tag == "script" and "src" not in attributes] == []
    assert sum("<script>alert(1)</script>" in page.text() for page in pages) >= 14


def test_every_answer_forbids_inline_code_framing_and_caching(site):
    with editing(site) as (editor, _):
        for path in ("", "/sign-in", "/tokens", "/endpoints/default"):
            headers = editor.request("GET", path).headers
            assert "default-src 'none'" in headers["content-security-policy"]
            assert "frame-ancestors 'none'" in headers["content-security-policy"]
            assert "unsafe" not in headers["content-security-policy"]
            assert headers["cache-control"] == "no-store"


@pytest.mark.parametrize(
    ("body", "status", "cause"),
    [(b"token=" + b"x" * MAX_FORM_BYTES, 413, "larger than"), (b"token=%ff", 400, "UTF-8"), (b"", 400, "lacks")],
    ids=["large", "not text", "empty"],
)
def test_a_bad_form_is_refused_with_its_cause(site, body, status, cause):
    with site.in_process() as agent:
        page = Html(agent.http.post("/console/sign-in", content=body))
    assert (page.status, cause in page.text()) == (status, True)
