import pytest

from vitrine.richtext.lexical import from_lexical, is_lexical


def node(kind, *children, **more):
    return {"type": kind, "children": list(children), **more}


def text(words, bits=0):
    return {"type": "text", "text": words, "format": bits}


def convert(*children):
    def document_id(collection, key):
        return None if collection == "users" else f"{collection}:{key}"

    return from_lexical({"root": node("root", *children)}, document_id, lambda fields: fields)


def words(block):
    return "".join(child.get("text", "") for child in block["children"])


def test_headings_quotes_and_breaks():
    line = text("a"), {"type": "linebreak"}, text("b"), {"type": "tab"}, text("c")
    blocks = convert(node("heading", text("Title"), tag="h3"), node("quote", *line), node("paragraph"))
    assert [(block["style"], words(block)) for block in blocks] == [("h3", "Title"), ("blockquote", "a\nb\tc")]


@pytest.mark.parametrize(
    ("bits", "marks"),
    [(3, ["strong", "em"]), (4, ["strike-through"]), (8, ["underline"]), (16, ["code"]), (128 | 256, ["highlight"])],
)
def test_format_bits_are_marks(bits, marks):
    assert convert(node("paragraph", text("word", bits)))[0]["children"][0]["marks"] == marks


def test_the_item_that_wraps_a_nested_list_takes_no_number():
    tasks = node("list", node("listitem", text("done"), checked=True), node("listitem", text("open")), listType="check")
    items = node("listitem", text("one")), node("listitem", tasks), node("listitem", text("two"))
    blocks = convert(node("list", *items, listType="number", start=4))
    assert [(block["level"], block.get("listNumber"), words(block)) for block in blocks] == [
        (1, 4, "one"),
        (2, None, "☑ done"),
        (2, None, "☐ open"),
        (1, 5, "two"),
    ]


def test_links_point_at_addresses_or_documents_and_keep_their_text_if_at_neither():
    def internal(collection, value):
        return node(
            "link", text("x"), fields={"linkType": "internal", "doc": {"relationTo": collection, "value": value}}
        )

    outside = node("autolink", text("x"), fields={"linkType": "custom", "url": "https://example.com"})
    [block] = convert(
        node("paragraph", outside, internal("posts", 1), internal("posts", {"id": 2}), internal("users", 1))
    )
    assert [each.get("href") or each["reference"]["_ref"] for each in block["markDefs"]] == [
        *("https://example.com", "posts:1", "posts:2")
    ]
    assert words(block) == "xxxx"


def test_a_table_keeps_its_header_row_and_merged_cells():
    def cell(content, **more):
        return node("tablecell", node("paragraph", text(content)), **more)

    rows = (
        node("tablerow", cell("Size", headerState=1, colSpan=2)),
        node("tablerow", cell("S", headerState=2), cell("4")),
    )
    [table] = convert(node("table", *rows))
    assert (table["headerRows"], words(table)) == (1, "Size\tSize\nS\t4")


def test_code_comes_from_lexicals_node_or_payloads_block():
    own = node("code", {"type": "code-highlight", "text": "a"}, {"type": "linebreak"}, text("b"), language="sh")
    block = {"type": "block", "fields": {"blockType": "Code", "code": "c", "language": "js"}}
    with_more = {"type": "block", "fields": {"blockType": "code", "code": "d", "file": "d.js"}}
    first, second, third = convert(own, block, with_more)
    assert [(each["language"], words(each)) for each in (first, second)] == [("sh", "a\nb"), ("js", "c")]
    assert (third["code"], third["file"]) == ("d", "d.js")


def test_uploads_and_relationships_are_references():
    upload = {"type": "upload", "relationTo": "media", "value": 1, "fields": {"caption": "Wing"}}
    related = [{"type": "relationship", "relationTo": collection, "value": "a"} for collection in ("posts", "users")]
    image, reference, rule = convert(upload, *related, {"type": "horizontalrule"})
    assert (image["asset"]["_ref"], image["caption"]) == ("media:1", "Wing")
    assert (reference["_ref"], rule["_type"]) == ("posts:a", "break")


def test_unknown_nodes_keep_their_text_or_stay_json():
    inline = node("paragraph", text("a "), node("mark", text("b")), {"type": "mention", "who": "desk"})
    paragraph, callout, video = convert(inline, node("callout", text("Note")), {"type": "youtube", "id": "v"})
    assert (words(paragraph), paragraph["children"][1]["who"], words(callout)) == ("a b", "desk", "Note")
    assert (video["_type"], video["type"], video["id"]) == ("lexicalNode", "youtube", "v")


@pytest.mark.parametrize("value", [None, "root", {"root": None}, {"root": {"type": "tree", "children": []}}])
def test_other_json_is_not_lexical(value):
    assert not is_lexical(value)
