"""A WXR file after one reading. An item may depend on a later one, so items wait in a temporary file, not in memory."""

import hashlib
import pickle
import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from typing import IO

from vitrine.runtime.errors import UserError
from vitrine.sources.cms_documents import Key
from vitrine.sources.files.wxr.elements import Element
from vitrine.sources.files.wxr.memberships import is_for_members, membership_plugins
from vitrine.sources.wordpress_documents import ATTACHMENT, is_content_kind

PATTERN = "wp_block"

# An export does not say which post types and taxonomies visitors see. These are WordPress's own, and WooCommerce's.
_PUBLIC_KINDS = ("post", "page", ATTACHMENT, "category", "post_tag", "product", "product_cat", "product_tag")
_INTERNAL_KINDS = ("revision", "custom_css", "customize_changeset", "oembed_cache", "user_request", "post_format")
_GONE = ("trash", "auto-draft", "archive", "archived")
# For each element that lists a term: its taxonomy, and the children with its slug, name, description and parent.
_TERM_ELEMENTS = {
    "wp:category": ("category", "category_nicename", "cat_name", "category_description", "category_parent"),
    "wp:tag": ("post_tag", "tag_slug", "tag_name", "tag_description", "tag_parent"),
    "wp:term": ("", "term_slug", "term_name", "term_description", "term_parent"),
}


@dataclass(slots=True)
class Term:
    key: Key  # its id, or its slug in an export that does not list its terms
    line: int
    name: str
    description: str = ""
    parent: str = ""  # a slug


@dataclass(slots=True)
class Author:
    key: Key
    line: int
    name: str
    has_published: bool = False


class Export:
    def __init__(self, elements: Iterable[Element], name: str, spool: IO[bytes], public_names: Collection[str]) -> None:
        self.site_url = ""
        self.authors: dict[str, Author] = {}  # by login
        self.terms: dict[tuple[str, str], Term] = {}  # by taxonomy and slug
        self.post_types: set[str] = set()
        self.public_ids: set[str] = set()
        self.attachments: defaultdict[str, list[str]] = defaultdict(list)  # by the post they were uploaded to
        self.withheld: set[str] = set()  # post types and taxonomies that are not known to be public
        self._name, self._spool = name, spool
        self._public_kinds = {*_PUBLIC_KINDS, *public_names}
        self._offsets: dict[str, int] = {}
        is_wordpress = False
        for element in elements:
            is_wordpress |= element.name == "wp:wxr_version"
            if element.name == "item" and is_wordpress:
                self._add_item(element)
            elif element.name in _TERM_ELEMENTS:
                self._add_term(element)
            elif element.name in ("wp:author", "wp:wp_author"):
                self._add_author(element)
            elif element.name in ("link", "wp:base_blog_url"):
                self.site_url = element[element.name].rstrip("/") or self.site_url
        if not is_wordpress:
            raise UserError(f"{name}:1: is a feed with no wp:wxr_version, so it is not a WordPress export")

    def items(self) -> Iterator[Element]:
        return filter(None, map(self.item, self._offsets))

    def item(self, post_id: str) -> Element | None:
        if post_id not in self._offsets:
            return None
        self._spool.seek(self._offsets[post_id])
        item: Element = pickle.load(self._spool)  # only ever what this object wrote
        return item

    def is_public(self, item: Element) -> bool:
        """A file is public only while the post that it was uploaded to is."""
        if item["wp:post_type"] == ATTACHMENT and item["wp:status"] == "inherit":
            return item["wp:post_parent"] in ("", "0") or item["wp:post_parent"] in self.public_ids
        return item["wp:post_id"] in self.public_ids

    def _is_served(self, kind: str) -> bool:
        if kind not in self._public_kinds and is_content_kind(kind) and kind not in _INTERNAL_KINDS:
            self.withheld.add(kind)
        return kind in self._public_kinds

    def _add_item(self, item: Element) -> None:
        kind, post_id = item["wp:post_type"], item["wp:post_id"]
        if item["wp:status"] in _GONE:
            return
        self._refuse_membership_plugins(item)
        if not (kind == PATTERN or self._is_served(kind)):
            return
        if not post_id or post_id in self._offsets:
            cause = "repeats the wp:post_id of an earlier one" if post_id else "has no wp:post_id"
            raise UserError(f"{self._name}:{item.line}: the item {cause}")
        self._offsets[post_id] = self._spool.tell()
        pickle.dump(item, self._spool)
        self.post_types.add(kind)
        if item["wp:status"] == "publish" and not item.values.get("wp:post_password") and not is_for_members(item):
            self.public_ids.add(post_id)
            if kind != PATTERN and (author := self.authors.get(item["dc:creator"])):
                author.has_published = True
        if kind == ATTACHMENT:
            self.attachments[item["wp:post_parent"]].append(post_id)
        for taxonomy, slug, name in item.terms:
            if (taxonomy, slug) not in self.terms and self._is_served(taxonomy):
                self.terms[taxonomy, slug] = Term(f"slug-{slug}", item.line, name)

    def _refuse_membership_plugins(self, item: Element) -> None:
        for plugin in membership_plugins(item):
            if plugin not in self._public_kinds:
                raise UserError(
                    f"{self._name}:{item.line}: shows signs of the plugin {plugin}, and an export does not say which "
                    "posts that keeps for members. Read the site itself: vitrine serve wordpress+https://HOST. If the "
                    f"plugin's settings close no post, add --public-name {plugin}, or list it under publicNames."
                )

    def _add_term(self, element: Element) -> None:
        taxonomy, *children = _TERM_ELEMENTS[element.name]
        slug, *texts = (element[f"wp:{child}"] for child in children)
        if self._is_served(taxonomy := taxonomy or element["wp:term_taxonomy"]):
            term = Term(integer(element["wp:term_id"]) or f"slug-{slug}", element.line, *texts)
            self.terms.setdefault((taxonomy, slug), term)

    def _add_author(self, element: Element) -> None:
        """Some exports give authors no id. The login is an account's name, so it is not used as one."""
        login = element["wp:author_login"]
        key = integer(element["wp:author_id"]) or int(hashlib.sha256(login.encode()).hexdigest()[:10], 16)
        self.authors.setdefault(login, Author(key, element.line, element["wp:author_display_name"]))


def integer(text: str) -> int:
    return int(text) if re.fullmatch(r"-?[0-9]{1,18}", text) else 0
