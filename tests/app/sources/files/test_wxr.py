import gzip
import io
import json

import pytest

from tests.serving import Site, vitrine
from tests.wxr import COMMENT, export, item
from vitrine.runtime.errors import UserError
from vitrine.sources.files import stream_documents

FILE = {"post_type": "attachment", "status": "inherit", "attachment_url": "https://tea.example/a.jpg"}


def read(text, **options):
    data = text if isinstance(text, bytes) else text.encode()
    return {each["_id"]: each for each in stream_documents(io.BytesIO(data), "export.xml", **options)}


def lines(content, *others, meta=None, **options):
    blocks = read(export(item(1, content, meta=meta), *others), **options)["post:1"]["content"]
    return [block.get("url") or "".join(span["text"] for span in block["children"]) for block in blocks]


def test_what_visitors_cannot_read_is_a_draft_or_nothing():
    found = read(
        export(
            item(20, post_parent=1, **FILE),
            item(21, post_parent=2, **FILE),
            item(22, post_parent=999, **FILE),
            item(1, more=COMMENT, meta={"_secret": "UNSEEN", "note": "UNSEEN", "_is_paid": "0"}),
            *(item(n, status=status) for n, status in enumerate(["draft", "private", "future", "pending", "pitch"], 2)),
            item(7, post_password="UNSEEN"),
            item(8, meta={"_members_access_role": "gold"}),
            item(9, "UNSEEN", status="trash"),
            item(10, "UNSEEN", status="auto-draft"),
            item(11, "UNSEEN", post_type="feedback"),
            *(item(1, "UNSEEN", post_type="nav_menu_item") for _ in range(2)),
        )
    )
    drafts = {*(f"drafts.post:{n}" for n in range(2, 9)), "drafts._asset:21", "drafts._asset:22"}
    assert found.keys() == {"author:1", "post:1", "_asset:20"} | drafts
    assert "UNSEEN" not in json.dumps(found)


def test_an_author_with_nothing_published_is_left_out():
    assert read(export(item(1, status="draft"))).keys() == {"drafts.post:1"}


def test_a_sites_own_types_terms_and_fields_are_served_once_named(caplog):
    venue = '<category domain="venue" nicename="hall">Hall</category>'
    text = export(item(1, "[note]Free[/note]", post_type="event", meta={"seats": 40, "cost": 9}, more=venue))
    assert read(text) == {} and "'event'" in caplog.text
    found = read(text, public_names=["event", "venue", "seats", "note"])
    event = found["event:1"]
    assert (event["meta"], event["content"][0]["children"][0]["text"]) == ({"seats": 40}, "Free")
    assert found[event["venue"][0]["_ref"]]["name"] == "Hall"


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("One\ntwo\r\n\r\nThree<br />\nfour", ["One\ntwo", "Three\nfour"]),
        ("<ul>\n<li>A</li>\n</ul>\nB<pre>c\n\n d</pre>", ["A", "B", "c\n\n d"]),
        ("""It's "hot" -- 6' by 2", 4x4... <code>--a 'b'</code>""", ["It’s “hot” — 6′ by 2″, 4×4… --a 'b'"]),
        ('"A 2" pipe" for "model 3"', ["“A 2″ pipe” for “model 3”"]),
        ("<!-- wp:paragraph --><p>One\n\nline</p><!-- /wp:paragraph -->", ["One line"]),
        ("A [sic] [1] [[gallery]] <code>[x y=1]</code>", ["A [sic] [1] [gallery] [x y=1]"]),
        ('It works [p = 0.05][form to = "UNSEEN"]', ["It works [p = 0.05]"]),
        ('A[members level="2"]UNSEEN[/members][form to="UNSEEN"]', ["A"]),
        ('A[members for="[gold]"]UNSEEN<!--more-->UNSEEN[/members]', ["A"]),
        (
            "<!-- wp:shortcode -->[vip]<!-- /wp:shortcode -->UNSEEN<!-- wp:shortcode -->[/vip]<!-- /wp:shortcode -->A",
            ["A"],
        ),
        ("[vc_row][vc_column_text]A[/vc_column_text][vc_column_text]B[/vc_column_text][/vc_row]", ["A", "B"]),
        ('[caption id="x"]<img src="/a.jpg"> A cup[/caption]', ["https://tea.example/a.jpg", "A cup"]),
        ("[embed]https://video.example/1[/embed]", ["https://video.example/1"]),
        ('[code lang="html"]<b>"a"</b>[/code]', ['<b>"a"</b>']),
        ("<p>A</p><!-- wp:jetpack/paywall /--><p>UNSEEN</p>", ["A"]),
        ('<!-- wp:group {"blockVisibility":{}} --><!-- wp:a -->UNSEEN<!-- /wp:a -->UNSEEN<!-- /wp:group -->B', ["B"]),
    ],
)
def test_stored_text_becomes_what_a_visitor_reads(content, expected):
    assert lines(content) == expected
    assert "UNSEEN" not in json.dumps(read(export(item(1, content))))


def test_a_warning_names_the_shortcodes_and_blocks_that_are_left_out(caplog):
    assert lines('A[price id=1]<!-- wp:quote {"userRoles":[]} -->B<!-- /wp:quote -->') == ["A"]
    assert "the shortcodes 'price'" in caplog.text and "of the kinds 'quote'" in caplog.text


@pytest.mark.parametrize(
    ("sign", "plugin"),
    [
        (item(2, post_type="memberpressrule"), "memberpress"),
        (item(2, meta={"_wc_memberships_force_public": "no"}), "woocommerce-memberships"),
        (item(2, "[swpm_login_form]", post_type="page"), "simple-membership"),
        (item(2, "<!-- wp:pmpro/checkout-page /-->", post_type="page"), "paid-memberships-pro"),
    ],
    ids=["type", "field", "shortcode", "block"],
)
def test_a_site_with_a_membership_plugin_is_refused_until_that_is_named(sign, plugin):
    with pytest.raises(UserError, match=f"^export.xml:8: .* --public-name {plugin},"):
        read(export(item(1), sign))
    assert "post:1" in read(export(item(1), sign), public_names=[plugin])


def test_writing_about_a_membership_plugin_is_no_sign_of_it():
    assert lines("MemberPress has [[mepr-login-form]] and <code>[mepr-account-form]</code>")


def test_patterns_galleries_and_footnotes_come_from_elsewhere_in_the_file():
    def use(ref):
        return f'<!-- wp:block {{"ref":{ref}}} /-->'

    others = [
        item(2, f"<p>Offer</p>{use(2)}", post_type="wp_block"),
        item(3, "UNSEEN", post_type="wp_block", status="draft"),
        item(4, "UNSEEN", status="private"),
        item(5, post_parent=1, **FILE),
    ]
    content = f"{use(2)}{use(3)}{use(4)}[gallery]<!-- wp:footnotes /-->"
    notes = {"footnotes": '[{"id": "a", "content": "A note"}]'}
    assert lines(content, *others, meta=notes) == ["Offer", "https://tea.example/a.jpg", "A note"]


def test_blemishes_of_real_exports_are_accepted():
    clean = export(item(1, "Tea"))
    assert read(gzip.compress(("\ufeff\n\n" + clean.replace("Tea", "T\x0bea")).encode())) == read(clean)


@pytest.mark.parametrize(
    ("text", "fault"),
    [
        ('<!DOCTYPE rss [<!ENTITY a SYSTEM "other.xml">]><rss>&a;</rss>', "1: has a DOCTYPE"),
        ("\n<html></html>", "2: is XML, but not a WordPress export"),
        ("<rss><channel><item/></channel></rss>", "1: is a feed with no wp:wxr_version"),
        (export(item(1))[:-30], "7: is cut short"),
        (export("<item>&nbsp;</item>"), "7: is not well-formed XML: undefined entity"),
        (export(item(1), item(1, status="draft")), "8: the item repeats the wp:post_id"),
        (export().replace("UTF-8", "Klingon"), "1: declares an encoding"),
    ],
    ids=range(7),
)
def test_a_bad_file_is_refused_with_its_line(text, fault):
    with pytest.raises(UserError, match=f"^export.xml:{fault}"):
        read(text)


def test_a_map_decides():
    mapping = '*[_type == "post"]{"_id": "note-" + slug, "_type": "note"}'
    assert read(export(item(1, post_name="tea")), mapping=mapping) == {"note-tea": {"_id": "note-tea", "_type": "note"}}


def test_a_file_source_and_an_import_from_a_pipe(tmp_path):
    text = export(item(1, post_type="event"))
    site = Site(tmp_path, sources={"content": {"file": "content.ndjson", "publicNames": ["event"]}})
    (tmp_path / "new").write_text(text)
    (tmp_path / "new").replace(tmp_path / "content.ndjson")
    with site.in_process() as agent:
        assert agent.query('*[_type == "event"].title') == ["Tea"]
    done = vitrine("import", "-", "--dataset", "old", "--public-name", "event", input=text, cwd=tmp_path)
    assert "Imported 2 documents" in done.stdout


def test_commands_that_take_a_file_take_its_public_names(tmp_path):
    (tmp_path / "export.xml").write_text(export(item(1, post_type="event")))
    named = ("export.xml", "--public-name", "event")
    assert json.loads(vitrine("query", "*[_type == 'event'].title", *named, cwd=tmp_path).stdout) == ["Tea"]
    vitrine("init", *named, cwd=tmp_path)
    assert '"event"' in (tmp_path / "endpoints/default.yaml").read_text()
