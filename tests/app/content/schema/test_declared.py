import json

import pytest

from tests.needs import shared
from tests.serving import Site
from tests.tooling import Content, block, reference
from vitrine.content.schema import parse_declared, read_declared
from vitrine.runtime.errors import UserError

BLOG = [
    {"_id": "ada", "_type": "author", "name": "Ada"},
    {
        "_id": "hello",
        "_type": "post",
        "title": "Hello",
        "author": reference("ada"),
        "body": [block("Hi", style="h2", markDefs=[{"_type": "link", "_key": "k", "href": "https://example.com"}])],
    },
]


def declared(name):
    return read_declared(shared(f"content/schemas/{name}.json"))


def test_a_manifest_gives_titles_through_named_types_and_annotations():
    text = Content(BLOG, declared("12eb2fc2.create-schema")).call("schema_explorer", {"type": "post"})
    assert "- body[].markDefs[].href: string. URL" in text


def test_an_extract_marks_fixed_sets_and_required_fields():
    plain, extracted = (
        Content([BLOG[1] | {"_rev": "1"}], schema).call("schema_explorer", {"type": "post"})
        for schema in (None, declared("next-sanity.schema"))
    )
    assert '- body[].style: string ("h2")' in extracted and '"h2"' not in plain
    assert "- _rev: string, required" in extracted


@pytest.mark.parametrize("name", ["turbo-start.schema", "next-sanity.schema", "12eb2fc2.create-schema"])
def test_declared_targets_fill_the_gaps_of_a_sample_with_visible_types_only(name):
    type_name, field, value = (
        ("blog", "authors", [reference("ada")]) if "turbo" in name else ("post", "author", reference("ada"))
    )
    post = {"_id": "hello", "_type": type_name, field: value}
    assert "->author" in Content([post, BLOG[0]], declared(name), sampled=1).call("initial_context")
    assert "->unresolved" in Content([post], declared(name), sampled=1).call("initial_context")


def test_nothing_declared_shows_unless_the_view_has_it(tmp_path):
    tiers = [{"value": "free", "title": "No charge"}, {"value": "secret-tier", "title": "Secret"}]
    fields = [
        {"name": "title", "type": "string", "title": "Headline", "description": "Shown in lists"},
        {"name": "tier", "type": "string", "options": {"list": tiers}},
        {"name": "secretNote", "type": "text", "description": "Secret remarks"},
        {"name": "owner", "type": "reference", "to": [{"type": "secretAgent"}]},
    ]
    types = [{"name": "post", "type": "document", "description": "A blog post", "fields": fields}]
    (tmp_path / "schema.json").write_text(
        json.dumps([*types, {"name": "secretAgent", "type": "document", "fields": []}])
    )
    post = {"_id": "a", "_type": "post", "title": "A", "tier": "free", "secretNote": "x", "owner": reference("s")}
    site = Site(
        tmp_path,
        [post, post | {"_id": "b", "tier": "secret-tier"}, {"_id": "s", "_type": "secretAgent"}],
        {"groqFilter": 'tier == "free"', "hiddenFields": {"post": ["secretNote"]}},
        sources={"content": {"file": "content.ndjson", "schema": "schema.json"}},
    )
    with site.in_process() as agent:
        texts = [agent.text("initial_context"), agent.text("schema_explorer", {"type": "post"})]
        assert agent.call("schema_explorer", {"type": "secretAgent"})[1]
    for text in texts:
        assert "A blog post" in text and "Headline: Shown in lists" in text
        assert "secret" not in text.lower()
    assert '"free" No charge' in texts[1]


def test_a_type_may_contain_itself():
    node = {"name": "node", "type": "array", "of": [{"type": "node"}, {"type": "string"}]}
    schema = parse_declared([node, {"name": "tree", "type": "document", "fields": [{"name": "root", "type": "node"}]}])
    text = Content([{"_id": "t", "_type": "tree", "root": [["a"]]}], schema).call("schema_explorer", {"type": "tree"})
    assert "- root: array of array of string" in text


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[\n{", "schema.json:2: the schema is not JSON"),
        ("{}", "is neither"),
        ("[1]", "is neither"),
        ('[{"a": 1}]', "is neither"),
    ],
)
def test_a_file_that_is_no_schema_is_named(tmp_path, text, message):
    (tmp_path / "schema.json").write_text(text)
    with pytest.raises(UserError, match=message):
        read_declared(tmp_path / "schema.json")
