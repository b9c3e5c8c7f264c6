"""Recognises the JSON exports of other CMSs. Contentful's becomes documents, and the others are refused with advice."""

import logging
from collections.abc import Iterator
from typing import Any

from vitrine.runtime.errors import UserError
from vitrine.sources.contentful_documents import ContentModel, Item
from vitrine.sources.files.records import Record
from vitrine_groq import Document

log = logging.getLogger(__name__)


def use_the_connector(name: str, cms: str) -> UserError:
    command = f"vitrine serve {cms.lower()}+https://HOST"
    return UserError(f"{name}: is a {cms} export. Read the site itself, which also keeps it fresh: {command}")


def with_exports_converted(records: Iterator[Record], name: str) -> Iterator[Record]:
    for place, record in records:
        match record:
            case {"_id": _}:
                yield place, record
            case {"entries": list(), "assets": list()} | {"contentTypes": list(), "locales": list()}:
                yield from ((place, document) for document in _contentful_documents(record, name))
            case {"db": [{"data": {"posts": _}}, *_]} | {"meta": {"exported_on": _}, "data": {"posts": _}}:
                raise use_the_connector(name, "Ghost")
            case {"type": str(uid), "id": _, "data": dict()} if "::" in uid:  # a line of entities_00001.jsonl
                raise use_the_connector(name, "Strapi")
            case {"data": [{"documentId": _}, *_] | {"documentId": _}, "meta": dict()}:  # a saved REST response
                raise use_the_connector(name, "Strapi")
            case _:
                yield place, record


def _contentful_documents(export: Any, name: str) -> Iterator[Document]:
    if not export.get("contentTypes") or not export.get("locales"):
        raise UserError(
            f"{name}: is a Contentful export without its content types or locales, which say what is public. "
            "Export again without --content-only and --skip-content-model."
        )
    changed = 0
    try:
        model = ContentModel(export["contentTypes"], export["locales"])
        public_tags = {tag["sys"]["id"] for tag in export.get("tags", ()) if tag["sys"].get("visibility") == "public"}
        for item in (*export.get("entries", ()), *export.get("assets", ())):
            sys = item["sys"]
            if "archivedVersion" in sys:
                continue
            if not model.knows(item):
                raise UserError(f"{name}: has an entry whose content type is not in the export.")
            published = _holds_published_text(sys)
            changed += "publishedVersion" in sys and not published
            yield from model.documents(_as_delivered(item, published, public_tags), draft=not published)
    except (KeyError, TypeError, AttributeError) as error:
        raise UserError(f"{name}: is not a whole Contentful export ({type(error).__name__}: {error})") from None
    if changed:
        log.warning(
            "%s: %d published entries or assets have unpublished changes, and the export lacks their published text. "
            "They are drafts here. To serve them, export with --delivery-token.",
            *(name, changed),
        )


def _holds_published_text(sys: Item) -> bool:
    """Only the Management API gives `version`. It has an item's latest text, and publishing adds one version."""
    if "version" in sys:
        statuses = sys.get("fieldStatus", {}).get("*", {}).values()  # where locales are published one by one
        return sys["version"] <= sys.get("publishedVersion", -2) + 1 and "changed" not in statuses
    if "firstPublishedAt" in sys:  # from the Preview API
        return "publishedAt" in sys and sys["updatedAt"] <= sys["publishedAt"]
    return bool(sys.get("revision") or sys.get("publishedVersion"))


def _as_delivered(item: Item, published: bool, public_tags: set[str]) -> Item:
    """The Delivery API gives the times of publication, and leaves out private tags and unpublished locales."""
    sys, fields = dict(item["sys"]), item.get("fields", {})
    tags = item.get("metadata", {}).get("tags", [])
    if "version" in sys:
        tags = [tag for tag in tags if tag["sys"]["id"] in public_tags]
    if published:
        times = {"createdAt": sys.get("firstPublishedAt"), "updatedAt": sys.get("publishedAt")}
        sys |= {name: time for name, time in times.items() if time}
        withheld = {code for code, status in sys.get("fieldStatus", {}).get("*", {}).items() if status != "published"}
        fields = {name: {code: each[code] for code in each.keys() - withheld} for name, each in fields.items()}
    return {"sys": sys, "fields": fields, "metadata": {"tags": tags}}
