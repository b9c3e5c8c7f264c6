"""Learns from entries what Payload does not declare: which fields are relations and to what, and the locales.

What is learnt is JSON in the mirror's state, so that it outlives the process.
"""

import re
from collections import defaultdict
from collections.abc import Awaitable, Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any

from vitrine.connectors.payload.model import FieldPath, Row, is_polymorphic_relation, paired_values

# Reads these entries again with `depth=1` and the given `populate`.
ReadPopulated = Callable[[Sequence[str], dict[str, Any]], Awaitable[Mapping[str, Row]]]

SAMPLES_PER_FIELD = 3  # one is too few, because Payload leaves the id as it is where the target may not be read
EXAMPLES_PER_LOCALE = 50

_NEVER_RELATIONS = re.compile(r"(^|\.)(id|createdAt|updatedAt|_status|blockType)$")
_COULD_BE_ID = re.compile(r"\S{1,128}")


async def find_relations(
    rows: Mapping[str, Row], known: Mapping[FieldPath, str], slugs: Sequence[str], read: ReadPopulated
) -> dict[FieldPath, str]:
    """The relations in these entries that are not yet known, each with its target among `slugs`.

    At `depth=0` a relation is an id, like any number or string. At `depth=1` it is an object, which does not name its
    collection. So each collection gets a number, and there is a request for each binary digit, in which the
    collections with a 1 there give all their fields and the rest only their id.
    """
    found: dict[FieldPath, str] = {}
    samples: dict[FieldPath, dict[Any, str]] = defaultdict(dict)  # a few values of each field, and an entry for each
    for key, row in rows.items():
        for path, value, _ in paired_values(row, None):
            if path in known or _NEVER_RELATIONS.search(path):
                continue
            if is_polymorphic_relation(value):
                found[path] = ""
            elif type(value) in (int, str) and len(samples[path]) < SAMPLES_PER_FIELD:
                samples[path] |= {value: key} if _COULD_BE_ID.fullmatch(str(value)) else {}
    keys = sorted({key for values in samples.values() for key in values.values()})

    async def populated(digit: int) -> dict[tuple[FieldPath, Any], set[str]]:
        """The field names of each value that became an object."""
        populate = {
            slug: {"_none": "false"} if number & digit else {"id": "true"} for number, slug in enumerate(slugs, 1)
        }
        return {
            (path, value): set(target)
            for key, row in (await read(keys, populate)).items()
            for path, value, target in paired_values(rows.get(key), row)
            if path in samples and isinstance(target, dict) and value is not None and target.get("id") == value
        }

    if not keys or not (bare := await populated(0)):
        return found
    readings = {digit: await populated(digit) for digit in (1 << place for place in range(len(slugs).bit_length()))}
    for sample, names in bare.items():
        if all(sample in reading for reading in readings.values()):  # or else it was edited meanwhile
            number = sum(digit for digit, reading in readings.items() if reading[sample] != names)
            if 1 <= number <= len(slugs):
                found[sample[0]] = slugs[number - 1]
    return found


def localized_values(in_all_locales: Any, in_default_locale: Any) -> Iterator[tuple[dict[str, Any], Any]]:
    """Each localized field of an entry: its values by locale from `locale=all`, and its value in the default locale."""
    every, default = in_all_locales, in_default_locale
    if isinstance(every, list) and isinstance(default, list):
        for pair in zip(every, default, strict=False):
            yield from localized_values(*pair)
    elif isinstance(every, dict) and every != default:
        if not isinstance(default, dict) or (default and default.keys().isdisjoint(every)):
            yield every, default
        elif default:
            for name, value in every.items():
                yield from localized_values(value, default.get(name))


class Locales:
    """The locales that each collection's published entries use, and which locale is the default."""

    def __init__(self, state: dict[str, Any]) -> None:
        # By collection and locale, the keys of some entries that use it. A locale is forgotten with its last example.
        self._examples: dict[str, dict[str, list[str]]] = state.setdefault("examples", {})
        self._not_default: list[str] = state.setdefault("notDefault", [])

    def default(self) -> str | None:
        """If several locales always had the default's values, any of them gives the same text."""
        used = {locale for examples in self._examples.values() for locale in examples}
        return min(used.difference(self._not_default), default=None)

    def is_other(self, locale: str) -> bool:
        """Whether it is known not to be the default."""
        return locale != default if (default := self.default()) else locale in self._not_default

    def forget_all_but(self, collections: Iterable[str]) -> None:
        for collection in self._examples.keys() - collections:
            del self._examples[collection]

    def of(self, collection: str) -> list[str]:
        return sorted(self._examples.get(collection, ()))

    def used_by(self, in_all_locales: Row, in_default_locale: Row) -> set[str]:
        """The locales in which an entry has a value. Both readings must be of the same version of it."""
        used: set[str] = set()
        different: set[str] = set()
        for values, default in localized_values(in_all_locales, in_default_locale):
            filled = {locale for locale, value in values.items() if value not in (None, "", [], {})}
            used |= filled
            different |= {locale for locale in filled if values[locale] != default}
        cleared = used - different if different else set()  # the default locale may be changed in Payload's config
        self._not_default[:] = sorted(set(self._not_default) - cleared | different)
        return used

    def note(self, collection: str, key: str, locales: Iterable[str]) -> None:
        """Records the locales that a published entry has now."""
        examples = self._examples.setdefault(collection, {})
        for locale in {*examples, *locales}:
            keys = [each for each in examples.pop(locale, []) if each != key] + [key] * (locale in locales)
            if keys:
                examples[locale] = keys[-EXAMPLES_PER_LOCALE:]
