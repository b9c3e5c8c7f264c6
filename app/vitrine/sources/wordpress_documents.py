"""Makes documents of WordPress's posts, terms, authors and media, given in the shape of its REST API. Does no I/O."""

import re
from collections.abc import Container, Mapping
from dataclasses import dataclass, field
from html import unescape
from typing import Any
from urllib.parse import urljoin

from selectolax.lexbor import LexborHTMLParser

from vitrine.richtext.html import from_html, plain_text
from vitrine.sources.cms_documents import asset, asset_reference, document, reference, utc
from vitrine_groq import Document

Row = Mapping[str, Any]

AUTHOR = "author"
ATTACHMENT = "attachment"
AUTHOR_FIELDS = ("id", "name", "slug", "description", "url", "link")  # Avatars hold a hash of the e-mail address.

_LEFT_OUT = {
    *("id", "type", "link", "date_gmt", "modified_gmt", "taxonomy"),  # kept under other names
    *("password", "guid", "_links", "class_list", "permalink_template", "generated_slug"),
    *("yoast_head", "yoast_head_json"),  # copies of the author, terms and images, which an endpoint could not hide
}
_EMAIL_ADDRESS = re.compile(r"[^@\s]+@[^@\s]+")
_IMAGE_CLASS = re.compile(r"\bwp-image-(\d+)\b")
_MEANINGFUL_TAG = re.compile(r"<(?:sup|sub|s|del|strike)\b", re.IGNORECASE)


@dataclass(frozen=True)
class PostType:
    name: str
    taxonomies: Mapping[str, str] = field(default_factory=dict)  # from a post's field to the `_type` of its terms


def is_content_kind(name: str) -> bool:
    """Not menus, templates and the like, nor the taxonomy in which Co-Authors Plus keeps e-mail addresses."""
    return not name.startswith(("wp_", "nav_menu")) and name != AUTHOR


def term_type(taxonomy: str, post_types: Container[str]) -> str:
    return f"{taxonomy}_term" if taxonomy in post_types else taxonomy


def post_document(post_type: PostType, row: Row, *, draft: bool, site_url: str) -> Document:
    """Fields that plugins add are kept as they come."""
    base_url = row.get("link") or site_url + "/"
    fields = _own_fields(row) | {"date": utc(row.get("date_gmt")), "modified": utc(row.get("modified_gmt"))}
    if "title" in row:
        is_prefixed = row.get("status") == "private" and "raw" in row["title"]  # with "Private: ", when rendered
        fields["title"] = plain_text(row["title"]["raw"] if is_prefixed else _html(row["title"]))
    if "content" in row:
        fields["content"] = _portable_text(_html(row["content"]), base_url)
    if "excerpt" in row:
        fields["excerpt"] = _excerpt(_html(row["excerpt"]), _html(row.get("content")))
    for name, target in (("author", AUTHOR), ("parent", post_type.name)):
        if type(row.get(name)) is int:
            fields[name] = reference(target, row[name]) if row[name] else None
    fields["featured_media"] = asset_reference(row["featured_media"]) if row.get("featured_media") else None
    for name, target in post_type.taxonomies.items():
        if isinstance(row.get(name), list):
            fields[name] = [reference(target, term) for term in sorted(row[name])]
    times = {"created": row.get("date_gmt"), "updated": row.get("modified_gmt")}
    return document(post_type.name, row["id"], fields, draft=draft, url=row.get("link"), **times)


def term_document(type_name: str, row: Row) -> Document:
    """`count` is left out, as it would count the posts that an endpoint hides."""
    parent = reference(type_name, row["parent"]) if row.get("parent") else None
    fields = _own_fields(row) | _labels(row) | {"parent": parent, "count": None}
    return document(type_name, row["id"], fields, url=row.get("link"))


def author_document(row: Row) -> Document:
    """Someone who signs in with an e-mail address has it as their name, and in their slug, until they set a name."""
    if _EMAIL_ADDRESS.fullmatch(row.get("name") or ""):
        return document(AUTHOR, row["id"], _labels(row) | {"name": None})
    fields = _labels(row) | {"slug": row.get("slug"), "url": row.get("url") or None}
    return document(AUTHOR, row["id"], fields, url=row.get("link"))


def media_document(row: Row, *, draft: bool, site_url: str) -> Document:
    """The file's own metadata is left out, as it may say who took a photo, and where."""
    details, url = row.get("media_details") or {}, row.get("source_url") or ""
    return asset(
        row["id"],
        url,
        base_url=site_url + "/",
        draft=draft,
        created=row.get("date_gmt"),
        updated=row.get("modified_gmt"),
        alt=unescape(row.get("alt_text") or "") or None,
        title=plain_text(_html(row.get("title"))) or None,
        caption=plain_text(_html(row.get("caption"))) or None,
        filename=url.rpartition("/")[2],
        mimeType=row.get("mime_type"),
        width=details.get("width"),
        height=details.get("height"),
    )


def _own_fields(row: Row) -> dict[str, Any]:
    """PHP writes an empty object as `[]`. The notes in `meta.footnotes` are in the content already."""
    meta = row["meta"] if isinstance(row.get("meta"), dict) else {}
    fields = {name: value for name, value in row.items() if name not in _LEFT_OUT}
    meta = {name: value for name, value in meta.items() if name != "footnotes"}
    return fields | {"meta": meta or None, "acf": row.get("acf") or None}


def _labels(row: Row) -> dict[str, Any]:
    return {"name": plain_text(row.get("name") or ""), "description": plain_text(row.get("description") or "") or None}


def _html(value: Any) -> str:
    html = value.get("rendered") if isinstance(value, dict) else value
    return html if isinstance(html, str) else ""


def _portable_text(html: str, base_url: str) -> list[dict[str, Any]]:
    """The editor marks an image from the media library with the class wp-image-ID."""
    assets: dict[str, str] = {}

    def find_assets(tree: LexborHTMLParser) -> None:
        for image in tree.css('img[class*="wp-image-"]'):
            if found := _IMAGE_CLASS.search(image.attrs.get("class") or ""):
                url = urljoin(base_url, image.attrs.get("data-src") or image.attrs.get("src") or "")
                assets[url] = str(asset_reference(found[1])["_ref"])

    return from_html(html, base_url=base_url, asset_id=assets.get, prepare=find_assets)


def _excerpt(html: str, content: str) -> str | None:
    """WordPress makes a missing excerpt by stripping the content's tags, which turns 10^5 into 105. That is dropped."""
    text = plain_text(html)
    if _MEANINGFUL_TAG.search(content) and not _MEANINGFUL_TAG.search(html):
        start, stripped = "".join(text.split())[:20], "".join(LexborHTMLParser(content).text().split())
        if start in stripped:
            return None
    return text or None
