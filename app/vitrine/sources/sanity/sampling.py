"""Infers a live dataset's schema from a bounded sample of each visible type, and reads the schema that it declares."""

from collections import defaultdict
from contextlib import suppress
from itertools import chain, islice

import orjson

from vitrine.content.schema import Declared, Schema, parse_declared
from vitrine.content.view import View
from vitrine.runtime.errors import UserError
from vitrine.sources.api_client import Refused
from vitrine.sources.sanity.client import Client
from vitrine_groq import Document, QueryError, referenced_ids

MAX_TYPES = 500
TYPE_SEARCH_DOCUMENTS = 500
MAX_SAMPLE = 1000
MAX_SAMPLE_PER_TYPE = 50
MAX_TARGETS_PER_FIELD = 10
MAX_TARGETS = 2000

_OTHER_TYPES = "*[defined(_type) && !(_type in $known)][0...$documents]._type"
_SAMPLES = """$types[]{
    name,
    "total": count(*[_type == ^.name]),
    "documents": *[_type == ^.name] | order(_updatedAt desc, _id) [0...$each]
}"""
_DEPLOYED = '*[_type == "system.schema"] | order(_id == "_.schemas.default" desc, _updatedAt desc) [0].schema'


async def sampled_schema(view: View, declared: Declared | None) -> Schema:
    """Everything is read through the View, so a sample shows no more than a query could."""
    types = [{"name": name} for name in await _type_names(view)]
    if not types:
        return Schema.of_sample([], {}, {}, declared)
    samples = await view.query(_SAMPLES, {"types": types, "each": min(MAX_SAMPLE_PER_TYPE, MAX_SAMPLE // len(types))})
    documents = [document for sample in samples for document in sample["documents"]]
    ids = _unsampled_targets(documents)
    targets = await view.query("*[_id in $ids]{_id, _type}", {"ids": ids}) if ids else []
    totals = {sample["name"]: sample["total"] for sample in samples if sample["documents"]}
    return Schema.of_sample(documents, totals, {target["_id"]: target["_type"] for target in targets}, declared)


async def deployed_schema(client: Client, seconds: float) -> Declared | None:
    """What `sanity schema deploy` stored, if the token may read it. It only ever adds titles and descriptions."""
    try:
        stored = await client.query(_DEPLOYED, {}, "raw", seconds)
    except (Refused, QueryError):
        return None
    with suppress(orjson.JSONDecodeError, UserError):
        return parse_declared(orjson.loads(stored) if isinstance(stored, str) else stored)
    return None


async def _type_names(view: View) -> list[str]:
    """Asks for a few documents of types that are not yet known, until there are no more.

    Sanity's indexes answer that filter, whereas `array::unique(*._type)` loads every document of the dataset.
    """
    known: set[str] = set()
    while len(known) < MAX_TYPES:
        found = await view.query(_OTHER_TYPES, {"known": sorted(known), "documents": TYPE_SEARCH_DOCUMENTS})
        new = {name for name in found if isinstance(name, str)} - known
        known |= new
        if len(found) < TYPE_SEARCH_DOCUMENTS or not new:
            break
    return sorted(known)[:MAX_TYPES]


def _unsampled_targets(documents: list[Document]) -> list[str]:
    """A few of the ids that each field refers to, whose types say where the field leads."""
    sampled = {document["_id"] for document in documents}
    by_field: defaultdict[tuple[str, str], dict[str, None]] = defaultdict(dict)
    for document in documents:
        for name, value in document.items():
            found = by_field[document["_type"], name]
            unsampled = (target for target in referenced_ids(value, lambda: None) if target not in sampled)
            found |= dict.fromkeys(islice(unsampled, MAX_TARGETS_PER_FIELD - len(found)))
    return list(dict.fromkeys(chain.from_iterable(by_field.values())))[:MAX_TARGETS]
