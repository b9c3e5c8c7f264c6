"""Makes documents of Ghost's posts, pages, tags and authors.

Ghost's model is fixed, and its Admin API mixes in e-mail addresses and settings, so only named fields are kept.
"""

import re
from collections.abc import Mapping
from typing import Any
from urllib.parse import urlsplit

from selectolax.lexbor import LexborHTMLParser

from vitrine.richtext.html import from_html, plain_text, remove
from vitrine.sources.cms_documents import asset, asset_reference, document, reference, utc
from vitrine_groq import Document

Row = Mapping[str, Any]

_SEO = ("meta_title", "meta_description", "og_title", "og_description", "twitter_title", "twitter_description")
_SOCIAL = ("facebook", "twitter", "threads", "bluesky", "mastodon", "tiktok", "youtube", "instagram", "linkedin")
_POST_FIELDS = ("title", "slug", "custom_excerpt", "featured", "visibility", "canonical_url", *_SEO)
_FIELDS = {
    "post": _POST_FIELDS,
    "page": _POST_FIELDS,
    "tag": ("name", "slug", "description", "visibility", "accent_color", "canonical_url", *_SEO),
    "author": ("name", "slug", "bio", "website", "location", *_SOCIAL, *_SEO),
}
_IMAGES = ("feature_image", "og_image", "twitter_image", "profile_image", "cover_image")

# A card that is shown only to some readers. One that is never closed reaches to the end.
_GATED_CARD = re.compile(r"<!--\s*kg-gated-block:begin(.*?)-->.*?(?:<!--\s*kg-gated-block:end\s*-->|\Z)", re.DOTALL)
_FOR_VISITORS = re.compile(r"\bnonMember:[\"']?true\b")
_CONTROLS = ".kg-audio-player, .kg-audio-thumbnail, .kg-video-player-container, .kg-bookmark-icon"


def is_live(post: Row) -> bool:
    """The Content API gives only published posts, with no status."""
    return bool(post.get("status", "published") == "published")


def post_documents(type_name: str, post: Row, site_url: str) -> list[Document]:
    """A public post with cards for members is published without them, and is whole in its draft."""
    html = _without_link_tags(post.get("html") or "", post.get("url") or site_url)
    for_visitors = _GATED_CARD.sub(lambda card: card[0] if _FOR_VISITORS.search(card[1]) else "", html)
    is_public = is_live(post) and post["visibility"] == "public"
    versions = [(False, for_visitors)] if is_public else []
    if not is_public or for_visitors != html:
        versions.append((True, html))

    url = post.get("url") if is_live(post) else None  # A draft's address is a secret preview link.
    tags, authors = ([reference(kind, each["id"]) for each in post[f"{kind}s"]] for kind in ("tag", "author"))
    fields, assets = _fields_and_assets(type_name, post, site_url, draft=not is_public)
    fields |= {
        "status": post.get("status", "published"),
        "published_at": utc(post.get("published_at")),
        "tags": tags,
        "authors": authors,
        "primary_tag": tags[0] if tags and post["tags"][0]["visibility"] == "public" else None,
        "primary_author": authors[0] if authors else None,
    }
    times = {"created": post.get("created_at"), "updated": post.get("updated_at")}
    documents = []
    for draft, text in versions:
        body = from_html(text, base_url=url or f"{site_url}/", prepare=_simplify_cards)
        documents.append(document(type_name, post["id"], fields | {"html": body}, draft=draft, url=url, **times))
    return documents + assets


def label_documents(type_name: str, row: Row, site_url: str, *, draft: bool) -> list[Document]:
    """Of a tag or an author."""
    fields, assets = _fields_and_assets(type_name, row, site_url, draft=draft)
    return [document(type_name, row["id"], fields, draft=draft, url=None if draft else row.get("url")), *assets]


def _fields_and_assets(
    type_name: str, row: Row, site_url: str, *, draft: bool
) -> tuple[dict[str, Any], list[Document]]:
    """Ghost has no media library, so each image field gets an asset of its own."""
    fields = {name: row[name] for name in _FIELDS[type_name] if row.get(name, "") != ""}
    assets = []
    for name in filter(row.get, _IMAGES):
        if "gravatar.com/" in row[name]:  # Its address is a hash of the author's e-mail address.
            continue
        key = f"{row['id']}-{name}"
        alt, caption = row.get(f"{name}_alt") or None, plain_text(row.get(f"{name}_caption") or "") or None
        assets.append(asset(key, row[name], base_url=f"{site_url}/", draft=draft, alt=alt, caption=caption))
        fields[name] = asset_reference(key)
    return fields, assets


def _without_link_tags(html: str, post_url: str) -> str:
    """The Content API adds ?ref=SITE to each link that leaves the site."""
    site = re.escape((urlsplit(post_url).hostname or "").removeprefix("www."))
    return re.sub(rf"""(?:[?&]|&amp;)ref={site}(?=["'#])""", "", html)


def _simplify_cards(tree: LexborHTMLParser) -> None:
    """Deals with the parts of cards that mean something only with Ghost's style sheets."""
    remove(tree, _CONTROLS)
    for rating in tree.css(".kg-product-card-rating"):
        stars = rating.css(".kg-product-card-rating-star")
        rating.insert_child(f"{len(rating.css('.kg-product-card-rating-active'))}/{len(stars)} ★")
    for publisher in tree.css(".kg-bookmark-author + .kg-bookmark-publisher"):
        publisher.insert_before(" • ")
