"""Directus's collections, from `/collections`, `/fields` and `/relations`. They are called tables here."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from enum import StrEnum
from typing import Any

from vitrine.connectors.directus.status import Status, status_of
from vitrine.connectors.privacy import has_secret_name
from vitrine.sources.api_client import MissingRight

Row = dict[str, Any]

FILES = "directus_files"
USERS = "directus_users"
# All that is read of Directus's own tables.
SYSTEM_FIELDS = {
    FILES: ("id", "title", "description", "alt", "filename_download", "type", "filesize", "width", "height"),
    USERS: ("id", "first_name", "last_name"),
}
FILE_TIMES = {"date-created": "uploaded_on", "date-updated": "modified_on"}
NEVER_STORED = frozenset(
    {"hash", "conceal", "encrypt", "no-data", "user-created", "user-updated", "role-created", "role-updated"}
)


class Shape(StrEnum):
    TO_ONE = "to one"
    TO_ANY = "to any"  # one item, of the table that the row's `type_column` names
    TO_MANY = "to many"  # the rows of another table that point back with their `back_column`


@dataclass(frozen=True)
class Link:
    shape: Shape
    targets: tuple[str, ...]
    type_column: str | None = None
    back_column: str | None = None
    junction_column: str | None = None  # if the rows are a junction's: the column that points on, or the language
    is_translations: bool = False
    is_owned: bool = False  # whether the rows are deleted with their parent


@dataclass(frozen=True)
class Field:
    name: str
    type: str
    meta: Row  # interface, options, note and so on
    link: Link | None


@dataclass(frozen=True)
class Table:
    name: str
    key: str
    meta: Row
    fields: dict[str, Field]  # only those that are stored
    status: Status
    created: str | None
    updated: str | None
    public_fields: frozenset[str] | None  # None if the Public role may not read it
    links: dict[str, Link]  # of hidden fields too

    @property
    def translations(self) -> Field | None:
        return next((each for each in self.fields.values() if each.link and each.link.is_translations), None)


def read_tables(
    collections: list[Row], fields: list[Row], relations: list[Row], public: Mapping[str, frozenset[str]]
) -> tuple[dict[str, Table], list[str]]:
    """The tables that may hold content, and a note on each field that is left out although editors see it."""
    columns: dict[str, dict[str, Row]] = defaultdict(dict)
    for each in fields:
        columns[each["collection"]][each["field"]] = each | {"meta": each.get("meta") or {}}
    links = _links(relations, columns)
    tables: dict[str, Table] = {}
    notes: list[str] = []
    for collection in collections:
        name = collection["collection"]
        # One with no schema is a folder. One with no meta is in the database, and was never set up in Directus.
        if collection["schema"] and collection["meta"] and (name in SYSTEM_FIELDS or not name.startswith("directus_")):
            tables[name] = _table(name, collection["meta"], columns[name], links[name], public.get(name), notes)
    return tables, notes


def _table(
    name: str,
    meta: Row,
    columns: dict[str, Row],
    links: dict[str, Link],
    public: frozenset[str] | None,
    notes: list[str],
) -> Table:
    key = next((column for column, each in columns.items() if (each["schema"] or {}).get("is_primary_key")), None)
    if key is None:
        raise MissingRight("Directus", f"Read on the primary key of `{name}`")
    public = public if public and key in public else None
    times = {special: column for column, each in columns.items() for special in _specials(each)}
    if name == FILES:
        times = {special: column for special, column in FILE_TIMES.items() if column in columns}
    if name in SYSTEM_FIELDS:
        stored = {column: columns[column] for column in SYSTEM_FIELDS[name] if column in columns}
        links, status = {}, Status()
    else:
        stored = {column: each for column, each in columns.items() if _is_stored(name, each, links, public, notes)}
        status = status_of(name, meta, columns, is_public=public is not None)
    fields = {
        column: Field(column, each["type"], each["meta"], links.get(column))
        for column, each in stored.items()
        if public is None or column in public
    }
    return Table(name, key, meta, fields, status, times.get("date-created"), times.get("date-updated"), public, links)


def _is_stored(
    table: str, column: Row, links: dict[str, Link], public: frozenset[str] | None, notes: list[str]
) -> bool:
    name, specials, meta = column["field"], _specials(column), column["meta"]
    is_masked = column["type"] == "hash" or (meta.get("options") or {}).get("masked")
    if meta.get("hidden") or is_masked or specials & NEVER_STORED:
        return False
    if name in links:
        return True
    # `/relations` leaves out a relation unless the token may read both of its ends.
    if specials & {"m2m", "m2a", "files", "translations"}:
        raise MissingRight("Directus", f"Read on the junction collection behind `{table}.{name}`")
    if specials & {"m2o", "o2m", "file"}:
        notes.append(f"`{table}.{name}` is left out: the token lacks Read on the collection that it refers to.")
        return False
    if public is None and column["type"] in ("string", "text", "json", "csv") and has_secret_name(name):
        notes.append(f"`{table}.{name}` is left out: by its name it is private, and the Public role may not read it.")
        return False
    return bool(column["schema"])  # without a column, it is a divider or a group on the form


def _specials(column: Row) -> set[str]:
    return set(column["meta"].get("special") or ())


def _links(relations: list[Row], columns: Mapping[str, Mapping[str, Row]]) -> dict[str, dict[str, Link]]:
    """By table and field. A relation is a column that points at another table, and maybe a field that points back."""
    links: dict[str, dict[str, Link]] = defaultdict(dict)
    for relation in relations:
        table, column, target = relation["collection"], relation["field"], relation["related_collection"]
        meta = relation["meta"] or {}
        if not target:
            allowed = tuple(meta.get("one_allowed_collections") or ())
            links[table][column] = Link(Shape.TO_ANY, allowed, type_column=meta.get("one_collection_field"))
            continue
        links[table][column] = Link(Shape.TO_ONE, (target,))
        if back := columns.get(target, {}).get(meta.get("one_field") or ""):
            cascades = (relation["schema"] or {}).get("on_delete") == "CASCADE"
            links[target][back["field"]] = Link(
                Shape.TO_MANY,
                (table,),
                back_column=column,
                junction_column=meta.get("junction_field"),
                is_translations="translations" in _specials(back),
                is_owned=cascades or meta.get("one_deselect_action") == "delete",
            )
    return links
