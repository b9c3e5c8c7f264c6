from vitrine.richtext.strapi_blocks import from_strapi_blocks


def text(value, **flags):
    return {"type": "text", "text": value, **flags}


def node(kind, *children, **fields):
    return {"type": kind, "children": list(children), **fields}


def outline(blocks):
    return [
        (block["style"], block.get("listItem"), block.get("level"), "".join(span["text"] for span in block["children"]))
        for block in from_strapi_blocks(blocks)
    ]


def test_every_kind_of_block():
    nested = node("list", node("list-item", text("Inner")), format="unordered", indentLevel=1)
    blocks = [
        node("heading", text("Title"), level=3),
        node("paragraph", text("")),
        node("quote", text("Said")),
        node("list", node("list-item", text("One")), nested, node("list-item", text("Two")), format="ordered"),
        node("code", text("a = 1\n  b = 2"), language="python"),
    ]
    assert outline(blocks) == [
        ("h3", None, None, "Title"),
        ("blockquote", None, None, "Said"),
        ("normal", "number", 1, "One"),
        ("normal", "bullet", 2, "Inner"),
        ("normal", "number", 1, "Two"),
        ("code", None, None, "a = 1\n  b = 2"),
    ]


def test_marks_and_links():
    links = [node("link", text("safe", bold=True), url="/about"), node("link", text("unsafe"), url="javascript:go()")]
    [block] = from_strapi_blocks([node("paragraph", text("$20", strikethrough=True, italic=False), *links)])
    assert [span["marks"] for span in block["children"]] == [["strike-through"], ["link0", "strong"], []]
    assert [definition["href"] for definition in block["markDefs"]] == ["/about"]


def test_an_image_keeps_only_what_a_reader_sees():
    file = {"url": "https://cdn.test/a.png", "alternativeText": "A wing", "caption": "Figure 1", "provider": "s3"}
    image, caption = from_strapi_blocks([node("image", text(""), image=file)])
    assert image == {"_type": "image", "_key": "b0", "url": "https://cdn.test/a.png", "alt": "A wing"}
    assert (caption["style"], caption["children"][0]["text"]) == ("caption", "Figure 1")


def test_a_plugins_block_keeps_its_data_and_its_text():
    data, paragraph = from_strapi_blocks([node("callout", text("Mind the gap"), tone="warning")])
    assert (data["_type"], data["tone"]) == ("strapi.callout", "warning")
    assert paragraph["children"][0]["text"] == "Mind the gap"
