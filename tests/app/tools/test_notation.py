"""Everything that the schema prints works in a query."""

import re

from hypothesis import given
from hypothesis import strategies as st

from tests.tooling import Content

NAMES = ["title", "de-DE", "og:image", "a.b", "2024", "é", "true", "in", "asc", "", 'a "b"\\', "x\ny", "$id", "n" * 90]
scalars = st.sampled_from([1, True, "text"])


def objects(values):
    return st.dictionaries(st.sampled_from(NAMES), values, min_size=1, max_size=3)


values = st.recursive(scalars, lambda inner: objects(inner) | inner.map(lambda item: [item]), max_leaves=6)
STRING = r'"(?:[^"\\]|\\.)*"'


def has_no_blank(value):
    inner = list(value.values()) if isinstance(value, dict) else value if isinstance(value, list) else None
    return value is not None if inner is None else bool(inner) and all(map(has_no_blank, inner))


def assert_works(content, query):
    reply = content.ask(query)
    assert has_no_blank(reply["result"]) and "warnings" not in reply["meta"], reply


@given(objects(values))
def test_a_types_line_without_its_kinds_is_a_projection_of_every_field(fields):
    content = Content([{"_id": "a", "_type": "t", **fields}])
    line = content.call("initial_context").partition("\n- t (1): ")[2]
    projection = re.sub(rf"({STRING})|: (?:number|boolean|string)|\{{…\}}", lambda found: found[1] or "", line)
    assert_works(content, f"*[0]{{{projection}}}")
    assert content.ask(f"*[0]{{{projection}}}")["result"].keys() == fields.keys()


@given(objects(values))
def test_each_path_of_the_explorer_works_in_a_query_and_in_the_explorer(fields):
    content = Content([{"_id": "a", "_type": "t", **fields}])
    paths = re.findall(rf'^- ((?:{STRING}|[^":])+): ', content.call("schema_explorer", {"type": "t"}), re.MULTILINE)
    assert len(paths) >= len(fields)
    for path in paths:
        assert_works(content, f'*[0]{{"value": {path}}}')
        assert f"\n- {path}: " in content.call("schema_explorer", {"type": "t", "path": path})


@given(objects(values))
def test_each_example_of_the_guide_runs_without_a_warning(fields):
    content = Content([{"_id": name, "_type": 'odd "type"', **fields} for name in "ab"])
    for query in content.call("initial_context").partition("```groq\n")[2].partition("\n```")[0].splitlines():
        assert content.warnings(query) == []


def test_the_array_reader_takes_a_printed_path():
    content = Content([{"_id": "a", "_type": "t", "page-1": {"de.DE": ["x"]}}])
    arguments = {"mode": "range", "documentId": "a", "field": '@["page-1"]["de.DE"]'}
    assert '"item":"x"' in content.call("array_field_reader", arguments)
