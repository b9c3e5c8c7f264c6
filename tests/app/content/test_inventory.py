"""The inventory takes documents apart a batch at a time, and must find what a plain walk of each would."""

from collections import Counter

import pytest

from tests.query.chance import Chance
from vitrine.content import inventory
from vitrine.content.inventory import FieldSet, Inventory
from vitrine_groq import Dataset


def fields_of(value, path=()):
    for item in value if isinstance(value, list) else ():
        yield from fields_of(item, path)
    for name, item in value.items() if isinstance(value, dict) else ():
        yield (*path, name), item
        yield from fields_of(item, (*path, name))


@pytest.mark.parametrize(("seed", "values_at_once"), [(1, 10**6), (2, 10**6), (3, 20)])
def test_it_has_each_documents_fields_and_references_after_writes_too(seed, values_at_once, monkeypatch):
    monkeypatch.setattr(inventory, "MOST_VALUES_AT_ONCE", values_at_once)
    chance = Chance(seed)
    dataset = Dataset(chance.documents())
    dataset.summary("inventory", Inventory)
    dataset = dataset.apply(chance.several(chance.document, 5, 9), chance.several(chance.id, 3, 5))
    found = dataset.summary("inventory", Inventory)
    everything = found.everything()

    for document in dataset.documents():
        fields, mask = list(fields_of(document)), found.mask([document["_id"]])
        assert found.field_sets(mask) == {FieldSet(document["_type"], frozenset(path for path, _ in fields)): 1}
        references = {
            (path, name) for _, path, targets in found.references(mask, everything) for name in found.ids(targets)
        }
        assert references == {(path, name) for path, name in fields if path[-1] == "_ref" and dataset.get(name)}
    assert found.counts(everything) == Counter(dataset.query("*._type"))
