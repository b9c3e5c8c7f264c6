import json
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.tooling import Content, block, reference
from vitrine.runtime.errors import NothingFound, UserError

OTHERS = [
    {"_id": "ada", "_type": "person", "name": "Ada [the first]", "title": "Editor"},
    {"_id": "image-1", "_type": "sanity.imageAsset", "url": "https://example.com/1.png"},
]
MANUAL = [
    block("Read this first."),
    block("Setting up", style="h2"),
    block("Unpack it."),
    block("Water", style="h3"),
    block("Fill it."),
    block("Cleaning", style="h2"),
    block("Wipe it."),
]


def fetch(fields, result_bytes=40_000, **arguments):
    content = Content([{"_id": "d", "_type": "guide", **fields}, *OTHERS])
    return json.loads(content.call("fetch", {"id": "d", **arguments}, result_bytes=result_bytes))


def test_short_fields_come_first_and_references_have_titles():
    fields = {
        "body": [block("Boil", style="h2"), block("Fill it.", listItem="number"), block("Wait.", listItem="number")],
        "title": "Tea",
        "_url": "https://example.com/tea",
        "_updatedAt": "2026-01-02T03:04:05Z",
        "slug": {"_type": "slug", "current": "tea"},
        "authors": [reference("ada"), reference("gone")],
        "seo": {"rank": 2, "index": False, "note": None},
    }
    assert fetch(fields) == {
        "id": "d",
        "title": "Tea",
        "url": "https://example.com/tea",
        "text": "- slug: tea\n- authors: [Ada \\[the first\\]](ada), [gone](gone)\n- seo: {rank: 2; index: false}"
        "\n\n## Boil\n\n1. Fill it.\n\n2. Wait.",
        "metadata": {"type": "guide", "updatedAt": "2026-01-02T03:04:05Z"},
    }


def test_rich_text_keeps_its_images_references_and_custom_items():
    mention = block("Ask ")
    mention["children"].append(reference("ada"))
    image = {"_type": "image", "alt": "A pot", "asset": reference("image-1")}
    body = [mention, image, {"_type": "callout", "tone": "warning", "text": "Hot"}]
    assert fetch({"body": body})["text"].split("\n\n") == [
        "Ask [Ada \\[the first\\]](ada)",
        "![A pot](https://example.com/1.png)",
        "- {tone: warning; text: Hot}",
    ]


@pytest.mark.parametrize(
    ("fields", "title"),
    [
        ({"name": "Ada", "title": "Editor"}, "Ada"),
        ({"title": {"de-DE": "Tee", "en": "Tea"}}, "Tee"),
        ({"title": [{"language": "de", "value": "Tee"}]}, "Tee"),
        ({"title": [block("Rich  tea")]}, "Rich tea"),
        ({"title": " ", "question": "Why?"}, "Why?"),
        ({"title": 7}, "d"),
    ],
)
def test_titles(fields, title):
    assert fetch(fields)["title"] == title


@pytest.mark.parametrize("section", ["Setting up", "## setting UP", "Setting"])
def test_a_section_has_its_subsections(section):
    assert fetch({"body": MANUAL}, section=section)["text"] == "## Setting up\n\nUnpack it.\n\n### Water\n\nFill it."


def test_a_section_may_be_in_markdown_text_or_a_titled_object_or_be_a_field():
    fields = {
        "notes": "# Use\n\n```sh\n# no heading\n```\n\n# Care\n\nWipe it.",
        "panels": [{"heading": "Prices", "text": [block("Ten."), block("Tax", style="h1"), block("Two.")]}, {"n": 1}],
    }
    assert fetch(fields, section="Use")["text"] == "# Use\n\n```sh\n# no heading\n```"
    assert fetch(fields, section="Prices")["text"] == "### Prices\n\n**text**\n\nTen.\n\n# Tax\n\nTwo."
    assert fetch(fields, section="notes")["text"] == "**notes**\n\n" + fields["notes"]


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        ({"id": "nope"}, NothingFound, 'No document has the id "nope".'),
        ({"section": "Claening"}, NothingFound, 'Did you mean "Cleaning"?'),
        ({"section": "Prices"}, NothingFound, 'Its headings: ["Setting up","Water","Cleaning"].'),
        ({"offset": 500}, UserError, "past the end"),
    ],
)
def test_a_miss_says_what_there_is(arguments, error, message):
    with pytest.raises(error, match=re.escape(message)):
        fetch({"body": MANUAL}, **arguments)


@pytest.mark.parametrize("result_bytes", [1500, 40_000])
@pytest.mark.parametrize("paragraph", ["Plain words. " * 50, "語" * 3000, '"' * 700])
def test_a_long_text_gives_its_headings_and_pages_that_join_to_the_whole(paragraph, result_bytes):
    whole = "\n\n".join(f"## Part {number}\n\n{paragraph.strip()}" for number in range(14))
    pages = [fetch({"body": whole}, result_bytes)]
    while offset := pages[-1]["metadata"].get("nextOffset"):
        pages.append(fetch({"body": whole}, result_bytes, offset=offset))
    assert pages[0]["metadata"]["headings"] == [f"Part {number}" for number in range(14)]
    assert max(len(page["text"].encode()) for page in pages) <= 8000
    assert "".join(page["text"] for page in pages) == whole


KEYS = ["_type", "_ref", "children", "style", "text", "title", "name", "value", "current", "asset", "markDefs", "url"]
values = st.recursive(
    st.sampled_from([None, 1, True, "", " ", "block", "image", "h2", "ada", "image-1", "a\n# fox", "fox " * 60]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(KEYS), inner, max_size=4),
)


@given(st.dictionaries(st.sampled_from(KEYS), values))
def test_a_document_of_any_shape_is_found_and_read(fields):
    content = Content([{**fields, "_id": "d", "note": "needle"}, *OTHERS])
    assert "needle" in json.loads(content.call("fetch", {"id": "d"}))["text"]
    assert "needle" in json.loads(content.call("search", {"query": "needle"}))["results"][0]["snippet"]


def test_a_heading_is_not_guessed_among_very_many():
    def manual(count):
        return {"body": "\n".join(f"# Chapter {number}\nText." for number in range(count))}

    with pytest.raises(NothingFound, match='Did you mean "Chapter 7"'):
        fetch(manual(300), section="Chaptre 7")
    with pytest.raises(NothingFound, match="Its headings"):
        fetch(manual(301), section="Chaptre 7")
