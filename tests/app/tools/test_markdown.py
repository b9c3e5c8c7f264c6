import pytest

from tests.tooling import block, reference
from vitrine.tools.markdown import markdown_of


def spans(*parts, **fields):
    return block("", children=[{"_type": "span", "text": text, "marks": marks} for text, *marks in parts], **fields)


@pytest.mark.parametrize(
    ("item", "markdown"),
    [
        (block("Title", style="h3"), "### Title"),
        (block("One\ntwo", style="blockquote"), "> One\n> two"),
        (spans(["a "], ["bold ", "strong"], ["words", "strong"], [" b ", "em"], ["c"]), "a **bold words** *b* c"),
        (spans(["x", "em", "strong", "strike-through"]), "***~~x~~***"),
        (spans(["a*b", "code"], [" "], ["`", "code"]), "`a*b` `` ` ``"),
        (spans(["a ", "k"], ["b", "k", "em"], markDefs=[{"_key": "k", "href": "/x (1)"}]), "[a *b*](/x%20%281%29)"),
        (spans(["FAQ", "k"], markDefs=[{"_key": "k", "reference": reference("faq-1")}]), "[FAQ](faq-1)"),
        (block("# *not* [markup](x) <b> snake_case _a_"), r"\# \*not\* \[markup\](x) \<b> snake_case \_a\_"),
        (block("1. first\n- second\n2.5 litres"), "1\\. first\n\\- second\n2.5 litres"),
        (block("", children=[{"_type": "price", "cents": 5}]), r'{"\_type":"price","cents":5}'),
        ({"_type": "code", "language": "md", "code": "```"}, "````md\n```\n````"),
        ({"_type": "image", "alt": "A cat", "caption": "Tom", "asset": reference("image-1")}, "![A cat](image-1)\nTom"),
        (block("", children=[3, {"text": "odd", "marks": 5}], markDefs=7, style=[]), "odd"),
        ({"_type": "callout"}, None),
    ],
)
def test_items(item, markdown):
    assert markdown_of([item], 0) == markdown


def test_lists_are_numbered_and_nested():
    kinds = [("number", 1), ("bullet", 2), ("number", 1), ("number", 2), (None, 1), ("number", 1)]
    items = [block("x", listItem=kind, level=level) for kind, level in kinds]
    assert [markdown_of(items, index) for index in range(6)] == ["1. x", "    - x", "2. x", "    1. x", "x", "1. x"]
