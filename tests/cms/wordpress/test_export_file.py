"""A WXR file from the real WordPress gives the documents that the connector does."""

import json

import pytest

from tests.cms.suite import CmsSite
from tests.cms.wordpress.driver import WordPressDriver
from tests.cms.wordpress.test_wordpress import BLOCKS, upload
from vitrine.sources.files import read_documents

CLASSIC = """She said "it's 6' 2" tall" -- or 1920x1080... in the '90s - 'really'.
A second line, and [sic] a remark. This sentence runs on for long enough that the excerpt, which WordPress cuts off
after its first fifty-five words, ends before the list of steps that comes next in the post, and says so at its end.

<h2>Steps</h2>
<ol>
<li>Rinse
twice</li>
<li>Run <code>tea --hot "now"</code></li>
</ol>
[caption id="attachment_%(id)d" width="1"]<img class="wp-image-%(id)d" src="%(source_url)s" alt="Dot" /> A dot[/caption]

<blockquote>One.

Two.</blockquote>
<pre>a

  b</pre>
Write [[gallery]] for a gallery.<br />
Done.<!-- UNSEEN note -->"""


@pytest.fixture(scope="module")
def cms():
    with WordPressDriver(12) as cms:
        yield cms


def exported(cms):
    cms.php("""
        require ABSPATH . 'wp-admin/includes/export.php';
        wp_set_current_user(1);
        ob_start(); export_wp(); file_put_contents('export.xml', ob_get_clean());""")
    return cms.folder / "export.xml"


def as_far_as_an_export_knows(document):
    """It lacks authors' profiles, terms' addresses, plugins' names for fields, and dates that a draft has not got."""
    lacking = {"author": ("slug", "description", "url", "_url"), "event": ("venue", "venues")}.get(
        document["_type"], ()
    )
    lacking += ("_url",) if document["_type"] in ("category", "post_tag", "venue") else ()
    lacking += ("date", "modified", "_createdAt", "_updatedAt") if document.get("status") == "draft" else ()
    return {name: value for name, value in document.items() if name not in lacking}


def test_an_export_gives_the_connectors_documents(cms, tmp_path):
    image = upload(cms, "dot", alt_text="One pixel", caption="A dot's caption")
    upload(cms, "unseen", post=cms.create_article("with-image", "UNSEEN with an image"))
    pattern = cms.save("blocks", title="Offer", content="<p>Two for one</p>", status="publish")
    blocks = BLOCKS.partition("<!-- wp:shortcode")[0] % image + f'<!-- wp:block {{"ref":{pattern}}} /-->'
    public = {"status": "publish", "meta": {"views": 3}}
    tags = [cms.save("tags", name=name) for name in ("Tea & cake", "Ale")]
    cms.save("posts", title="Q&A - it's on", content=CLASSIC % image, tags=tags, sticky=True, **public)
    cms.save("posts", title="Blocks", content=blocks, excerpt="It's short.", featured_media=image["id"], **public)
    cms.save("pages", title="Team", menu_order=2, parent=cms.save("pages", title="About", **public), **public)
    hall = cms.save("venues", name="Hall", description="Big", parent=cms.save("venues", name="Town"))
    cms.save("/calendar/v1/events", title="Fair", status="publish", venues=[hall], meta={"seats": 40})
    cms.api("DELETE", f"posts/{cms.save('posts', title='UNSEEN in the trash', **public)}")
    cms.save(
        "comments",
        post=cms.keys("article")[0],
        content="UNSEEN comment",
        author_name="Bo",
        author_email="UNSEEN@example.com",
    )
    cms.save("menu-items", title="UNSEEN menu item", url="https://example.com", menus=cms.save("menus", name="Top"))

    file = read_documents(exported(cms), public_names=["event", "venue", "views", "seats"])
    from_file = {each["_id"]: each for each in file}
    mirrored = CmsSite(tmp_path, cms).sync().mirrored()
    autosaves = {f"drafts.{key}" for key in mirrored}  # which an export does not have
    expected = {key: each for key, each in mirrored.items() if key not in autosaves}
    assert from_file.keys() == expected.keys()
    for key, document in expected.items():
        if document.get("meta") == {"views": 0} and "meta" not in from_file[key]:  # a plugin's default
            del document["meta"]
        assert as_far_as_an_export_knows(from_file[key]) == as_far_as_an_export_knows(document)
    assert "UNSEEN" not in json.dumps([each for key, each in from_file.items() if not key.startswith("drafts.")])
    assert "@example.com" not in json.dumps(from_file) and "UNSEEN-password" not in json.dumps(from_file)
