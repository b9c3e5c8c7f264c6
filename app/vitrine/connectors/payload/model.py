"""Payload's content model. Its API has no schema, so this is put together from `/api/access` and from the entries."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any

from vitrine.connectors.listing import Collection
from vitrine.richtext.lexical import is_lexical

Row = dict[str, Any]  # an entry, as the API gives it

# The names of the fields from an entry down to a value, joined by dots. A block adds its type, and a list nothing.
FieldPath = str
RICH_TEXT = "()"  # the step from a rich text field to the fields of its blocks and uploads

INTERNAL_PREFIX = "payload-"
PLUGIN_RECORDS = ("form-submissions", "exports", "imports")  # what visitors sent, and dumps of other collections
ACCOUNT_FIELDS = frozenset({"loginAttempts", "resetPasswordToken", "enableAPIKey", "apiKeyIndex"})
UPLOAD_FIELDS = frozenset({"url", "filename", "mimeType", "filesize"})


class Kind(StrEnum):
    CONTENT = "content"
    UPLOADS = "uploads"
    ACCOUNTS = "accounts"


@dataclass(frozen=True, kw_only=True)
class PayloadCollection(Collection):
    """A collection or a global. Its `name` is its path below `/api`."""

    slug: str
    kind: Kind
    is_public: bool  # whether a visitor with no token may read any of it
    needs_token: bool  # whether the token may get entries or drafts that a visitor does not
    public_fields: Any  # the tree of field permissions of a visitor, where `True` allows all below it
    relations: Mapping[FieldPath, str] = field(default_factory=dict)  # to the target's slug, or "" if it has several
    default_locale: str | None = None  # None if nothing in it is localized
    other_locales: tuple[str, ...] = ()

    @property
    def is_global(self) -> bool:
        return self.name != self.slug


def readable(access: Row) -> dict[str, Row]:
    """The permissions in a reply of `/api/access`, by path, for what may be read and may be content."""
    paths = access.get("collections", {}) | {
        f"globals/{slug}": each for slug, each in access.get("globals", {}).items()
    }
    return {
        path: permissions
        for path, permissions in paths.items()
        if permissions.get("read") and not slug_of(path).startswith(INTERNAL_PREFIX) and path not in PLUGIN_RECORDS
    }


def slug_of(path: str) -> str:
    return path.removeprefix("globals/")


def kind_of(fields: Any) -> Kind:
    """From an entry, or from the field permissions. Those name no field when they allow everything."""
    names = fields.keys() if isinstance(fields, dict) else set()
    if names & ACCOUNT_FIELDS or names >= {"email", "collection"}:
        return Kind.ACCOUNTS
    return Kind.UPLOADS if names >= UPLOAD_FIELDS else Kind.CONTENT


def is_published(row: Row) -> bool:
    """A collection without drafts has no `_status`."""
    return bool(row.get("_status", "published") == "published")


def is_polymorphic_relation(value: Any) -> bool:
    return isinstance(value, dict) and value.keys() == {"relationTo", "value"}


def is_join(value: Any) -> bool:
    """The first page of the entries that refer to this one."""
    return isinstance(value, dict) and {"docs", "hasNextPage"} <= value.keys() <= {"docs", "hasNextPage", "totalDocs"}


def child_path(path: FieldPath, parent: Row, name: str) -> FieldPath:
    block_type = parent.get("blockType") if path else None
    return ".".join(step for step in (path, block_type, name) if isinstance(step, str) and step)


def paired_values(value: Any, other: Any, path: FieldPath = "") -> Iterator[tuple[FieldPath, Any, Any]]:
    """Each plain value or polymorphic relation in an entry, with what another reading has in the same place."""
    if is_lexical(value):
        others: list[Any] = list(_node_fields(other["root"])) if is_lexical(other) else []
        yield from paired_values(list(_node_fields(value["root"])), others, f"{path}.{RICH_TEXT}")
    elif isinstance(value, list):
        others = other if isinstance(other, list) and len(other) == len(value) else [None] * len(value)
        for item, counterpart in zip(value, others, strict=True):
            yield from paired_values(item, counterpart, path)
    elif not isinstance(value, dict) or is_polymorphic_relation(value):
        yield path, value, other
    elif not is_join(value):
        for name, item in value.items():
            yield from paired_values(
                item, other.get(name) if isinstance(other, dict) else None, child_path(path, value, name)
            )


def _node_fields(node: Row) -> Iterator[Row]:
    if node.get("type") in ("block", "inlineBlock", "upload") and isinstance(node.get("fields"), dict):
        yield node["fields"]
    for child in node["children"] if isinstance(node.get("children"), list) else ():
        if isinstance(child, dict):
            yield from _node_fields(child)
