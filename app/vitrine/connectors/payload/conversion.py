"""Turns a Payload entry, read in one locale at `depth=0`, into a document."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from vitrine.connectors.payload.model import (
    RICH_TEXT,
    FieldPath,
    Kind,
    PayloadCollection,
    Row,
    child_path,
    is_join,
    is_polymorphic_relation,
)
from vitrine.connectors.privacy import PRIVATE_PREFIX, as_private, has_secret_name
from vitrine.richtext.lexical import from_lexical, is_lexical
from vitrine.sources.cms_documents import asset, asset_reference, document, document_id, utc, without_nulls
from vitrine_groq import Document

BYLINE_FIELDS = ("name", "firstName", "lastName", "displayName")  # all that is kept of an account
BOOKKEEPING_FIELDS = ("createdAt", "updatedAt", "deletedAt", "_status", "globalType")

_TIME = re.compile(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{3}Z")
_ROW_ID = re.compile(r"[0-9a-f]{24}")  # what Payload gives each block and each row of an array


@dataclass(frozen=True)
class Converter:
    collection: PayloadCollection
    collections: Mapping[str, PayloadCollection]  # all that are stored, by name
    locale: str | None  # None for the default locale
    base_url: str

    def document(self, key: str, row: Row, *, draft: bool) -> Document:
        collection = self.collection
        if collection.kind is Kind.ACCOUNTS:
            content = {name: row[name] for name in BYLINE_FIELDS if name in row}
        else:
            content = {name: value for name, value in row.items() if name not in BOOKKEEPING_FIELDS}
        fields = self._fields(content, "", collection.public_fields)
        options: dict[str, Any] = {"locale": self.locale, "draft": draft}
        options |= {"created": row.get("createdAt"), "updated": row.get("updatedAt")}
        if collection.kind is Kind.UPLOADS:
            url = str(fields.pop("url", None) or "")
            made = without_nulls(fields) | asset(f"{collection.slug}-{key}", url, base_url=self.base_url, **options)
        else:
            made = document(collection.slug, key, fields, **options)
        if self.locale is None and collection.default_locale:
            made["language"] = collection.default_locale
        return made if collection.is_public else as_private(made)

    def _fields(self, row: Row, path: FieldPath, allowed: Any) -> Row:
        """A draft is read with the token, so it is cut down here to the fields that a visitor may read."""
        fields = {}
        for name, value in row.items():
            permission: Any = allowed.get(name, {}) if isinstance(allowed, dict) else True
            is_readable = permission is True or permission.get("read") or name in ("id", "blockType")
            if is_readable and not is_join(value) and (self.collection.is_public or not has_secret_name(name)):
                fields[name] = self._value(value, child_path(path, row, name), permission)
        return fields

    def _value(self, value: Any, path: FieldPath, permission: Any) -> Any:
        if isinstance(value, list):
            items = ((item, self._value(item, path, permission)) for item in value)
            return [converted for item, converted in items if converted is not None or item is None]
        if is_lexical(value):
            return from_lexical(value, self._id, lambda fields: self._object(fields, f"{path}.{RICH_TEXT}", True))
        if is_polymorphic_relation(value):
            return self._reference(value["relationTo"], value["value"])
        if isinstance(value, dict):
            return self._object(value, path, permission)
        if type(value) in (int, str) and (target := self.collection.relations.get(path)):
            return self._reference(target, value)
        return utc(value) if isinstance(value, str) and _TIME.fullmatch(value) else value

    def _object(self, value: Row, path: FieldPath, permission: Any) -> Row:
        """A group, a block, a row of an array, or JSON."""
        if isinstance(blocks := _below(permission, "blocks"), dict):
            permission = blocks.get(value.get("blockType"), {"fields": {}})
        fields = self._fields(value, path, _below(permission, "fields"))
        own = {"_type": fields.pop("blockType")} if isinstance(fields.get("blockType"), str) else {}
        if _ROW_ID.fullmatch(str(fields.get("id"))):
            own["_key"] = fields.pop("id")
        return own | without_nulls(fields) if own else fields

    def _reference(self, slug: Any, key: Any) -> Row | None:
        target = self._id(slug, key) if isinstance(slug, str) and type(key) in (int, str) else None
        return {"_type": "reference", "_ref": target} if target else None

    def _id(self, slug: str, key: Any) -> str | None:
        if (target := self.collections.get(slug)) is None:
            return None
        locale = self.locale if self.locale in target.other_locales else None
        if target.kind is Kind.UPLOADS:
            public_id = str(asset_reference(f"{slug}-{key}", locale)["_ref"])
        else:
            public_id = document_id(slug, key, locale)
        return public_id if target.is_public else PRIVATE_PREFIX + public_id


def _below(permission: Any, name: str) -> Any:
    return permission.get(name, True) if isinstance(permission, dict) else True
