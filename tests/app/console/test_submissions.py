"""A form that is sent twice takes effect once, and one that is refused keeps its entries."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.app.console.editing import Editor, Html, editing, shop
from tests.serving import ADMIN_TOKEN

NEW_TOKEN = {"name": "widget", "role": "agent", "endpoint": "default", "claims": "", "days": "30"}


@pytest.fixture
def admin(tmp_path):
    with editing(shop(tmp_path, endpoints="database"), ADMIN_TOKEN) as (admin, _):
        admin.post("/new", name="default", title="", source="content")
        yield admin


def sent_twice(admin, path, form):
    """Sends the form twice at once, as a double click does, and then again, as a reload does."""
    with ThreadPoolExecutor() as pool:
        responses = list(pool.map(lambda _: admin.request("POST", path, form), range(2)))
    responses.append(admin.request("POST", path, form))
    assert len({(each.status_code, each.headers.get("location"), each.text) for each in responses}) == 1
    return Html(responses[0])


def test_create_save_roll_back_delete_and_restore_each_take_effect_once(admin):
    new = admin.open("/new").forms["new"] | {"name": "fresh", "source": "content"}
    assert sent_twice(admin, "/new", new).status == 303
    here = "/endpoints/fresh"
    assert sent_twice(admin, here, admin.form(here) | {"title": "Second", "save": ""}).status == 303
    assert sent_twice(admin, f"{here}/history/1", admin.form(f"{here}/history/1") | {"save": ""}).status == 303
    delete = admin.open(f"{here}/yaml").forms["delete"] | {"confirmation": "fresh"}
    assert sent_twice(admin, f"{here}/delete", delete).status == 303
    assert sent_twice(admin, "/restore", admin.open("/deleted/fresh/3").forms["restore"]).status == 303
    assert admin.form(here)["seen"] == ["5"]


def test_a_token_that_is_asked_for_twice_shows_its_secret_both_times_and_the_database_never_holds_it(admin, tmp_path):
    secret = sent_twice(admin, "/tokens", admin.open("/tokens").forms["new-token"] | NEW_TOKEN).text("secret")
    assert secret.startswith("vitrine_")
    files = list((tmp_path / ".vitrine").glob("vitrine.db*"))
    assert files
    assert not any(secret.encode() in path.read_bytes() for path in files)


def test_a_refused_form_can_be_sent_again(admin):
    admin.post("/tokens", **NEW_TOKEN)
    form = admin.open("/tokens").forms["new-token"] | NEW_TOKEN
    assert admin.post("/tokens", **form).status == 422
    admin.post("/tokens/revoke", name="widget")
    assert admin.post("/tokens", **form).text("secret")


def test_revoking_from_a_stale_page_spares_the_replacement(admin):
    stale = admin.post("/tokens", **NEW_TOKEN).forms[None] | {"name": "widget"}
    admin.post("/tokens/revoke", name="widget")
    replacement = admin.post("/tokens", **NEW_TOKEN)
    assert admin.post("/tokens/revoke", **stale).status == 409
    assert "Revoke" in admin.open("/tokens").text("tokens").replace("Revoked", "")
    assert admin.post("/tokens/revoke", **replacement.forms[None], name="widget").status == 303


def test_without_scripts_an_edit_outlives_its_sign_in(admin):
    path, text = "/endpoints/default/yaml", "sources: [content]\r\ngroqFilter: _type in []\r\ntitle: Kept\r\n"
    form = admin.form(path) | {"text": text, "save": ""}
    admin.post("/sign-out")
    signed_out = admin.post(path, **form)
    again = Editor(admin.http, ADMIN_TOKEN)
    stale = again.post(path, **signed_out.forms["resend"])
    saved = again.post(path, **stale.forms["resend"])
    assert (signed_out.status, stale.status, saved.status) == (401, 403, 303)
    assert again.form(path)["text"] == [text]


def test_signing_out_from_the_page_of_an_earlier_sign_in_works(admin):
    assert admin.post("/sign-out", form_key="of an earlier sign-in").status == 303
    assert admin.open("").status == 303
