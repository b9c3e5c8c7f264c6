import json

import pytest

from tests.tooling import Content, block, reference, sample
from vitrine.runtime.errors import UserError

LINKED = {
    "markDefs": [{"_key": "l", "_type": "link", "href": "https://example.com"}],
    "children": [{"_type": "span", "text": "See prices", "marks": ["l", "strong"]}],
}
BODY = [
    block("Prices", style="h2", _key="k0"),
    block("Straße und ÄPFEL", _key="k1"),
    {"_type": "image", "_key": "k2", "asset": reference("image-1")},
    block("", _key="k3", **LINKED),
    {"_type": "gallery", "_key": "k4", "photos": [{"_type": "photo", "asset": reference("image-2")}]},
    {"_type": "callout", "_key": "k5", "text": "Prices may change"},
]
LONG = [block('日本語 😀 "é"\n' * 2000), block("After")]
CONTENT = Content(
    [{"_id": "a", "_type": "t", "body": BODY, "long": LONG, "none": [], "page": {"parts": [{"tags": ["x", "y"]}]}}]
)


def read(mode, field="body", content=CONTENT, result_bytes=40_000, **arguments):
    arguments = {"mode": mode, "documentId": "a", "field": field} | arguments
    return json.loads(content.call("array_field_reader", arguments, result_bytes=result_bytes))


def indexes(reply):
    return [entry["index"] for entry in reply["items"]]


def test_an_outline_previews_each_item():
    assert read("outline")["items"][0] == {
        "index": 0,
        "item": {"key": "k0", "type": "block", "style": "h2", "preview": "Prices"},
    }
    assert len(read("outline", "long")["items"][0]["item"]["preview"]) == 80


def test_a_range_is_clamped_and_its_end_exclusive():
    assert read("range", range={"startIndex": -3, "endIndex": 1}) == {
        "meta": {"totalItems": 6, "returnedCount": 1},
        "items": [{"index": 0, "item": BODY[0]}],
    }
    assert indexes(read("range", range={"startIndex": 4, "endIndex": 99})) == [4, 5]
    assert indexes(read("range", range={"startIndex": 99})) == []


@pytest.mark.parametrize("mode", ["outline", "range", "filter"])
def test_an_empty_array_and_an_array_of_strings_are_fine(mode):
    assert read(mode, "none", filter={})["items"] == []
    assert indexes(read(mode, "page.parts[0].tags", filter={}, format="markdown")) == [0, 1]


@pytest.mark.parametrize(("mode", "most"), [("outline", 100), ("range", 30), ("filter", 50)])
def test_a_call_gives_no_more_than_its_modes_limit(mode, most):
    content = Content([{"_id": "a", "_type": "t", "body": ["x"] * 200}])
    assert read(mode, content=content, filter={"limitBlocks": 99})["meta"] == {
        "totalItems": 200,
        "returnedCount": most,
        "nextIndex": most,
    }


@pytest.mark.parametrize(
    ("criteria", "expected"),
    [
        ({"textContains": "PRICES"}, [0, 3, 5]),
        ({"textContains": "strasse und äpfel"}, [1]),
        ({"textContainsAny": ["und", "may"]}, [1, 5]),
        ({"textContainsAll": ["prices", "see"]}, [3]),
        ({"blockType": "image"}, [2]),
        ({"customType": "callout"}, [5]),
        ({"hasImage": True}, [2, 4]),
        ({"hasImage": False}, [0, 1, 3, 5]),
        ({"key": "k4"}, [4]),
        ({"minTextLength": 6, "maxTextLength": 10}, [0, 3]),
        ({"pte": {"styles": ["h1", "h2"]}}, [0]),
        ({"pte": {"marksInclude": ["strong", "link"]}}, [3]),
        ({"pte": {"marksInclude": ["strong", "em"]}}, []),
        ({"key": "k1", "blockType": "image"}, []),
        ({"key": "k1", "blockType": "image", "matchMode": "any"}, [1, 2]),
        ({"hasImage": True, "context": {"before": 1, "after": 9}}, [1, 2, 3, 4, 5]),
        ({"hasImage": True, "context": {"before": 1}, "limitBlocks": 1}, [1, 2]),
    ],
)
def test_filters(criteria, expected):
    assert indexes(read("filter", filter=criteria)) == expected


@pytest.mark.parametrize(
    ("mode", "criteria", "result_bytes"),
    [
        ("range", None, 40_000),
        ("range", None, 3000),
        ("filter", {"minTextLength": 0, "limitBlocks": 7, "context": {"after": 2}}, 9000),
    ],
)
def test_pages_join_to_the_whole_array(mode, criteria, result_bytes):
    article = max(sample("localization"), key=lambda document: len(document.get("body", ())))
    content, items, start = Content([article | {"_id": "a"}]), [], 0
    while start is not None:
        reply = read(mode, "body", content, result_bytes, range={"startIndex": start}, filter=criteria)
        items += [entry["item"] for entry in reply["items"]]
        start = reply["meta"].get("nextIndex")
    assert items == article["body"]


def joined_pieces(entry, result_bytes):
    text = entry["text"]
    while token := entry.get("continuationToken"):
        (entry,) = read("continue", "long", result_bytes=result_bytes, **{"continue": token})["items"]
        assert entry["cropped"]
        text += entry["text"]
    return text


@pytest.mark.parametrize("result_bytes", [1000, 1001, 1002, 1003, 40_000])
@pytest.mark.parametrize(("mode", "item_bytes"), [("range", 5000), ("filter", 8000)])
def test_pieces_join_to_the_exact_item(mode, item_bytes, result_bytes):
    first = read(mode, "long", result_bytes=result_bytes, filter={})["items"][0]
    assert len(first["text"].encode()) <= item_bytes
    assert json.loads(joined_pieces(first, result_bytes)) == LONG[0]


def test_a_token_remembers_that_its_pieces_are_markdown():
    first = read("range", "long", format="markdown")["items"][0]
    assert joined_pieces(first, 9000) == LONG[0]["children"][0]["text"]


def test_a_path_continues_one_part_of_an_item():
    reply = read("continue", **{"continue": {"blockIndex": 5, "offsetBytes": 0, "path": "text"}})
    assert reply["items"] == [{"index": 5, "cropped": True, "text": '"Prices may change"'}]


def test_markdown_replaces_json_where_it_has_a_form_for_the_item():
    items = [entry["item"] for entry in read("range", format="markdown")["items"]]
    assert items == [
        "## Prices",
        "Straße und ÄPFEL",
        "![](image-1)",
        "[**See prices**](https://example.com)",
        *BODY[4:],
    ]


@pytest.mark.parametrize(
    ("mode", "arguments", "message"),
    [
        ("range", {"documentId": '"] || true'}, "No document has the _id"),
        ("range", {"field": "bdoy"}, "Did you mean `body`"),
        ("range", {"field": 'body}, "x": *'}, "This document has no"),
        ("range", {"field": "page"}, "is not an array. Its arrays: body, long, none."),
        ("range", {"field": "page.parts.tags"}, "passes through an array"),
        ("filter", {}, "needs `filter`"),
        ("continue", {}, "needs `continue`"),
        ("continue", {"continue": {"blockIndex": 6, "offsetBytes": 0}}, "has 6 items"),
        ("continue", {"continue": {"blockIndex": 0, "offsetBytes": 999}}, "past the end"),
        ("continue", {"continue": {"blockIndex": 1, "offsetBytes": 5, "path": "#markdown"}}, "inside a character"),
    ],
)
def test_mistakes_say_how_to_mend_them(mode, arguments, message):
    with pytest.raises(UserError, match=message):
        read(mode, **arguments)
