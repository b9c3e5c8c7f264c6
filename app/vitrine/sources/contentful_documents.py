"""Turns Contentful's entries and assets into documents, for both the connector and export files.

An item is an entry or an asset as the APIs give it with `locale=*`: each field holds an object of values by locale.
"""

from collections.abc import Iterable, Iterator, Mapping
from functools import partial
from typing import Any

from vitrine.richtext.contentful import from_contentful
from vitrine.sources.cms_documents import asset, asset_reference, declare, document, reference, utc, without_nulls
from vitrine_groq import Document, Json

Item = Mapping[str, Any]

_ENTRY = "entry"  # a link does not name its target's content type, so an entry's id cannot either
_DATE_LENGTH = len("2024-12-31")
_ASSET_FIELD = {"localized": True}


class ContentModel:
    """An environment's content types and locales."""

    def __init__(self, content_types: Iterable[Item], locales: Iterable[Item]) -> None:
        self._content_types = sorted(content_types, key=lambda each: each["sys"]["id"])
        self._fields = {
            each["sys"]["id"]: {field["id"]: field for field in each["fields"]} for each in self._content_types
        }
        delivered = [locale for locale in locales if locale.get("contentDeliveryApi", True)]
        fallbacks = {locale["code"]: locale.get("fallbackCode") for locale in delivered}
        self._chains = {code: _fallback_chain(code, fallbacks) for code in fallbacks}
        self._default_locale = [locale["code"] for locale in delivered if locale.get("default")]

    def definition(self) -> Any:
        """JSON for all that decides how an item is converted, and nothing else."""
        traits = ("type", "localized", "omitted")
        fields = {
            name: {id: [field.get(trait) for trait in traits] for id, field in fields.items()}
            for name, fields in self._fields.items()
        }
        return [fields, self._chains, self._default_locale]

    def declared_schema(self) -> list[dict[str, Any]]:
        return [
            declare(
                each["sys"]["id"],
                title=each.get("name"),
                description=each.get("description"),
                fields=[_declared(field) for field in each["fields"] if not field.get("omitted")],
            )
            for each in self._content_types
        ]

    def knows(self, item: Item) -> bool:
        """Whether it is an asset, or an entry of one of the content types."""
        return item["sys"]["type"] == "Asset" or _content_type(item) in self._fields

    def documents(self, item: Item, *, draft: bool) -> Iterator[Document]:
        """One for each locale."""
        sys = item["sys"]
        for locale in self._chains:
            common = {
                "locale": locale,
                "draft": draft,
                "created": sys.get("createdAt"),
                "updated": sys.get("updatedAt"),
            }
            tags = [tag["sys"]["id"] for tag in item.get("metadata", {}).get("tags", ())] or None
            if sys["type"] != "Asset":
                yield document(_ENTRY, sys["id"], self._entry_fields(item, locale) | {"_tags": tags}, **common) | {
                    "_type": _content_type(item)
                }
            elif (fields := self._asset_fields(item, locale))["url"]:  # which an unprocessed upload lacks
                yield asset(sys["id"], base_url="https:", **common, **fields, _tags=tags)

    def _entry_fields(self, item: Item, locale: str) -> dict[str, Json]:
        declared = self._fields[_content_type(item)]
        return {
            name: _converted(self._in_locale(values, field, locale), field.get("type"), locale)
            for name, values in item.get("fields", {}).items()
            if not (field := declared.get(name, {})).get("omitted")
        }

    def _asset_fields(self, item: Item, locale: str) -> dict[str, Any]:
        fields = {
            name: self._in_locale(values, _ASSET_FIELD, locale) for name, values in item.get("fields", {}).items()
        }
        file = fields.get("file") or {}
        details = file.get("details", {})
        return {
            "url": file.get("url"),
            "title": fields.get("title"),
            "alt": fields.get("description"),
            "filename": file.get("fileName"),
            "mimeType": file.get("contentType"),
            "size": details.get("size"),
            "width": details.get("image", {}).get("width"),
            "height": details.get("image", {}).get("height"),
        }

    def _in_locale(self, values: Mapping[str, Any], field: Item, locale: str) -> Any:
        """As in Contentful, only a missing value falls back: a null or an empty string does not."""
        codes = self._chains[locale] if field.get("localized") else self._default_locale
        return next((values[code] for code in codes if code in values), None)


def _content_type(entry: Item) -> str:
    return str(entry["sys"]["contentType"]["sys"]["id"])


def _fallback_chain(code: str | None, fallbacks: Mapping[str, str | None]) -> list[str]:
    chain = []
    while code and code in fallbacks and code not in chain:
        chain.append(code)
        code = fallbacks[code]
    return chain


def _converted(value: Any, field_type: str | None, locale: str) -> Any:
    """A value of any other type, such as a JSON object, stays as it is."""
    match field_type, value:
        case "RichText", dict():
            return from_contentful(value, partial(_link, locale=locale))
        case "Link" | "ResourceLink", {"sys": _}:
            return _link(value, locale)
        case "Array", list():
            return [_converted(each, "Link", locale) for each in value]
        case "Date", str() if len(value) > _DATE_LENGTH:
            return utc(value)
        case "Location", {"lat": latitude, "lon": longitude}:
            return {"_type": "geopoint", "lat": latitude, "lng": longitude}
    return value


def _link(link: Item, locale: str) -> dict[str, Any]:
    sys = link["sys"]
    if sys["type"] == "ResourceLink":  # to another space or service, which this source cannot read
        return without_nulls({"_type": "resourceLink", "linkType": sys.get("linkType"), "urn": sys["urn"]})
    # An export made with a delivery token has the target itself in place of the link.
    is_asset = sys.get("linkType", sys["type"]) == "Asset"
    return asset_reference(sys["id"], locale) if is_asset else reference(_ENTRY, sys["id"], locale)


def _declared(field: Item) -> dict[str, Any]:
    validations = [*field.get("validations", ()), *field.get("items", {}).get("validations", ())]
    choices = {value: "" for each in validations for value in each.get("in", ()) if isinstance(value, str)}
    return declare(field["id"], title=field.get("name"), required=bool(field.get("required")), choices=choices)
