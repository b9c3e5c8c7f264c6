from tests.cms.contentful.spaces import node, text
from tests.cms.contentful.stand_in import link
from vitrine.richtext.contentful import from_contentful


def converted(*content):
    return from_contentful(node("document", *content), lambda link: {"_type": "reference", "_ref": link["sys"]["id"]})


def texts(blocks, *names):
    return [(*map(block.get, names), "".join(span.get("text", "@") for span in block["children"])) for block in blocks]


def paragraph(*content):
    return node("paragraph", *content)


def test_blocks_keep_their_styles_and_the_editors_empty_last_paragraph_goes():
    blocks = converted(
        node("heading-3", "Care"), node("blockquote", paragraph("Wash"), paragraph("Dry")), paragraph("")
    )
    assert texts(blocks, "style") == [("h3", "Care"), ("blockquote", "Wash"), ("blockquote", "Dry")]


def test_marks_keep_their_meaning():
    (block,) = converted(paragraph(text("$20", "strikethrough", "bold"), " for 10", text("5", "superscript")))
    assert block["children"][0]["marks"] == ["strike-through", "strong"]
    assert texts([block]) == [("$20 for 10^5",)]


def test_lists_nest():
    inner = node("unordered-list", node("list-item", paragraph("Gently")))
    steps = node("ordered-list", node("list-item", paragraph("Wash"), inner), node("list-item", paragraph("Dry")))
    assert texts(converted(steps), "listItem", "level", "listNumber") == [
        ("number", 1, 1, "Wash"),
        ("bullet", 2, None, "Gently"),
        ("number", 1, 2, "Dry"),
    ]


def test_a_table_keeps_its_columns():
    head = node("table-row", node("table-header-cell", paragraph("Price"), colspan=2))
    row = node("table-row", node("table-cell", paragraph("")), node("table-cell", paragraph("5")))
    assert texts(converted(node("table", head, row)), "style", "headerRows") == [("table", 1, "Price\tPrice\n\t5")]


def test_links_and_embedded_entries_are_references():
    ada, cup = ({"_type": "reference", "_ref": id} for id in ("ada", "cup"))
    block, entry, image, rule = converted(
        paragraph(
            node("hyperlink", "Shop", uri="https://example.com"),
            node("entry-hyperlink", " by", target=link("Entry", "ada")),
            node("embedded-entry-inline", target=link("Entry", "ada")),
        ),
        node("embedded-entry-block", target=link("Entry", "ada")),
        node("embedded-asset-block", target=link("Asset", "cup")),
        node("hr"),
    )
    assert [each.get("href") or each["reference"] for each in block["markDefs"]] == ["https://example.com", ada]
    assert block["children"][-1].items() >= ada.items() and entry.items() >= ada.items()
    assert (image["_type"], image["asset"], rule["_type"]) == ("image", cup, "break")


def test_an_unknown_node_keeps_its_text():
    assert texts(converted(node("callout", paragraph("Mind the step")))) == [("Mind the step",)]
