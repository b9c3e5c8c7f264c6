import json
from collections import OrderedDict

import pytest

from vitrine_groq import Dataset, HiddenFields


class Record(dict):
    pass


class Items(list):
    pass


@pytest.mark.parametrize("fields", [{"*": ["cost"]}, {"product": ["cost", "sizes.cost"]}])
@pytest.mark.parametrize(("mapping", "sequence"), [(OrderedDict, list), (Record, Items), (dict, tuple)])
def test_fields_are_hidden_in_subclasses_of_dict_and_list(fields, mapping, sequence):
    document = mapping(_id="mug", _type="product", cost=2, sizes=sequence([mapping(n=1, cost=3)]))
    shown = Dataset([document]).without(fields).query("*[0]")
    assert json.dumps(shown) == '{"_id": "mug", "_type": "product", "sizes": [{"n": 1}]}'
    assert document["cost"] == 2


@pytest.mark.parametrize(
    ("type_name", "path", "prefix"),
    [
        ("product", ("sizes", "cost", "amount"), ("sizes", "cost")),
        ("product", ("sizes",), None),
        ("person", ("sizes", "cost"), None),
        ("person", ("profile", "notes", "text"), ("profile", "notes")),
        ("product", ("seo", "draft"), ("seo", "draft")),
        ("product", ("page", "seo", "draft"), None),
        ("product", ("sizes.cost",), None),
    ],
)
def test_the_hidden_start_of_a_path(type_name, path, prefix):
    hidden = HiddenFields({"*": ["notes", "seo.draft"], "product": ["sizes.cost"]})
    assert hidden.hidden_prefix(type_name, path) == prefix
