import json

import pytest

from tests.cms.ghost.driver import GhostDriver
from tests.cms.suite import CmsSite, ConnectorSuite, synced_agent
from tests.databases import wait_until
from tests.serving import vitrine


@pytest.fixture(scope="module")
def cms():
    with GhostDriver(30) as cms:
        yield cms


def lexical(*cards):
    return json.dumps({"root": {"type": "root", "version": 1, "children": [{"version": 1, **card} for card in cards]}})


def html(text, **more):
    return {"type": "html", "html": text, **more}


def published(site):
    return {key: each for key, each in site.mirrored().items() if not key.startswith("drafts.")}


@pytest.fixture(scope="module")
def showcase(cms):
    """A page with many kinds of card, and a post for each way of being kept from visitors."""
    photo, media = f"{cms.url}/content/images/a.png", f"{cms.url}/content/media"
    members = {"web": {"nonMember": False, "memberSegment": "status:-free"}, "email": {"memberSegment": ""}}
    stars = {"productTitle": "Kettle", "productDescription": "Quick", "productRatingEnabled": True}
    metadata = {"title": "Docs", "description": "Read", "publisher": "Acme", "author": "Staff", "icon": photo}
    body = lexical(
        {"type": "markdown", "markdown": "3. 10^5^ cycles, ~~$20~~"},
        {"type": "image", "src": photo, "alt": "A dot", "caption": "The <b>dot</b>", "width": 1, "height": 1},
        {"type": "codeblock", "code": "a < b", "language": "js"},
        {"type": "toggle", "heading": "Why?", "content": "<p>Because.</p>"},
        {"type": "audio", "src": f"{media}/a.mp3", "title": "Talk", "duration": 60},
        {"type": "video", "src": f"{media}/a.mp4", "caption": "Film", "width": 4, "height": 3},
        {"type": "product", "productStarRating": 4, **stars},
        {"type": "bookmark", "url": "https://example.com/", "metadata": metadata},
        {"type": "email", "html": "<p>UNSEEN in the newsletter</p>"},
        html("<p>UNSEEN card for members</p>", visibility=members),
        html("<p>End</p><script>UNSEEN()</script><!-- UNSEEN -->"),
    )
    secret = {"lexical": lexical(html("<p>UNSEEN</p>")), "title": "Withheld"}
    cms.add("posts", **secret, slug="members", status="published", visibility="members")
    cms.add("posts", **secret, slug="scheduled", status="scheduled", published_at="2099-01-01T00:00:00.000Z")
    cms.add("posts", **secret, slug="draft", tags=["UNSEEN project"])
    fields = {"feature_image": photo, "feature_image_alt": "Cover", "tags": ["#UNSEEN-internal", "Cards"]}
    return cms.add("pages", title="Cards & more", status="published", lexical=body, **fields)


def test_a_page_of_cards(cms, showcase, tmp_path):
    with synced_agent(tmp_path, cms) as agent:
        page = '*[_type == "page"][0]{title, "alt": feature_image->alt, "tags": array::compact(tags[]->name)}'
        assert agent.query(page) == {"title": "Cards & more", "alt": "Cover", "tags": ["Cards"]}
        arguments = {"mode": "range", "documentId": f"page:{showcase}", "field": "html", "format": "markdown"}
        items = [each["item"] for each in json.loads(agent.text("array_field_reader", arguments))["items"]]
    audio, video = (f"{cms.url}/content/media/a.{kind}" for kind in ("mp3", "mp4"))
    assert items == [
        "3. 10^5 cycles, ~~$20~~",
        f"![A dot]({cms.url}/content/images/a.png)",
        "The **dot**",
        "```js\na < b\n```",
        "#### Why?",
        "Because.",
        f"[{audio}]({audio})",
        "Talk",
        f"[{video}]({video})",
        "Film",
        "#### Kettle",
        "4/5 ★",
        "Quick",
        "[Docs](https://example.com/)",
        "[Read](https://example.com/)",
        "[Acme • Staff](https://example.com/)",
        "End",
    ]


def test_both_keys_publish_the_same_documents_and_the_admin_key_adds_drafts(cms, showcase, tmp_path):
    admin = CmsSite(tmp_path / "admin", cms).sync()
    content = CmsSite(tmp_path / "content", cms, token=cms.ready["readToken"]).sync()
    assert published(admin) == published(content)
    assert "UNSEEN" not in json.dumps(published(admin))
    drafts = {each.get("slug"): json.dumps(each) for key, each in admin.mirrored().items() if key.startswith("drafts.")}
    assert all("UNSEEN" in drafts[slug] for slug in ("paid", "members", "scheduled", "draft", "cards-more"))
    assert "/p/" not in drafts["draft"]


@pytest.mark.parametrize("key", ["readToken", "adminToken"])
def test_bulk_actions_are_followed_although_they_change_no_time(cms, key, tmp_path):
    post = cms.add("posts", title=key, status="published")
    for number in range(6):  # so that it is not among the newest
        cms.add("posts", title=f"Newer {number}", status="published")
    tag = cms.add("tags", name=f"For {key}")
    with synced_agent(tmp_path, cms, token=cms.ready[key], syncSeconds=0.5) as agent:
        tags = f'*[_id == "post:{post}"][0].tags[]->name'
        cms.set_articles(tag, [post])
        wait_until(lambda: agent.query(tags) == [f"For {key}"], "the tag")
        cms.bulk("access", [post], visibility="paid")
        wait_until(lambda: agent.query(tags) is None, "the paid post to go")


def test_a_signed_webhook_starts_a_sync(cms, tmp_path):
    secret = "a-long-secret-for-the-hook"
    with CmsSite(tmp_path, cms, syncSeconds=500, webhookSecret=secret).sync().serve() as server:
        hook = cms.add("webhooks", event="site.changed", target_url=f"{server.url}/hooks/content", secret=secret)
        for title in ("Prompt", "Prompt again"):  # The first may be found by the round that starts with the server.
            cms.add("posts", title=title, status="published")
            wait_until(lambda title=title: server.agent.query(f'count(*[title == "{title}"])') == 1, "the new post")
        cms.api("DELETE", f"webhooks/{hook}")


def test_a_private_site_is_served_only_on_request(cms, tmp_path):
    cms.set_private(True)
    try:
        for key in ("readToken", "adminToken"):
            site = CmsSite(tmp_path / key, cms, token=cms.ready[key])
            done = vitrine("sync", "--once", "--config", site.config)
            assert (done.returncode, site.mirrored()) == (1, {})
            assert "The Ghost site is private" in done.stderr
        assert published(CmsSite(tmp_path / "anyway", cms, servePrivateSite=True).sync())
    finally:
        cms.set_private(False)


class TestGhost(ConnectorSuite):
    pass
