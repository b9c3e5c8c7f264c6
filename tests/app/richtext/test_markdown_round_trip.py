"""Random Portable Text, written as Markdown and read by a CommonMark parser, has the same text, marks and nesting."""

import random
import re

import pytest
from markdown_it import MarkdownIt

from vitrine.richtext.markdown_writer import markdown_of

PARSER = MarkdownIt("js-default", {"html": True})
WORDS = [
    *'*_`~[]()<>#!&\\|+-=:."$\n\t\xa0',
    *"    ",
    "word",
    "a",
    "7",
    "1.",
    "2)",
    "---",
    "&amp;",
    "<b>",
    "「語」",
    "€",
]
MARKS = ["strong", "em", "strike-through", "underline", "code", "one", "two"]
LINKS = {"one": "https://example.com/?a=1&copy;", "two": "/b"}
PARSED_MARKS = {"s": "strike-through", "del": "strike-through", "u": "underline"} | {mark: mark for mark in MARKS}


def random_spans(rng, words=WORDS):
    spans = []
    for _ in range(rng.randint(1, 5)):
        marks = [mark for mark in MARKS if rng.random() < 0.25]
        marks = [mark for mark in marks if mark != "two" or "one" not in marks]
        spans.append({"_type": "span", "text": "".join(rng.choices(words, k=rng.randint(0, 4))), "marks": marks})
    spans[rng.randrange(len(spans))]["text"] += "x"
    return spans


def characters(parts):
    """Each character with its marks. White space has none, and does not count at the end of a line."""
    pairs = [(character, frozenset(marks)) for text, marks in parts for character in text]
    text = re.sub(r"[^\S\n]+$", "", "".join(character for character, _ in pairs), flags=re.MULTILINE).strip("\n")
    return text, [marks for character, marks in pairs if not character.isspace()]


def content(spans):
    return characters((span["text"], [LINKS.get(mark, mark) for mark in span["marks"]]) for span in spans)


def random_document(rng):
    """The blocks, and for each paragraph, heading, cell or piece of code: what is around it, and its content."""
    blocks, expected, lists = [], [], []
    for _ in range(rng.randint(1, 6)):
        style = rng.choice(["normal", "normal", "normal", "h2", "blockquote", "code", "table"])
        block = {"_type": "block", "style": style, "markDefs": [{"_key": k, "href": v} for k, v in LINKS.items()]}
        place = rng.random()
        if place < 0.4:
            lists = [*lists[: rng.randint(0, len(lists))], rng.choice(["bullet", 1, 7, 1000])]
            block |= {"level": len(lists), "listItem": "bullet"}
            block |= {} if lists[-1] == "bullet" else {"listItem": "number", "listNumber": lists[-1]}
        elif place < 0.6 and lists:
            lists = lists[: rng.randint(1, len(lists))]
            block["inListLevel"] = len(lists)
        else:
            lists = []
        one_line = [word for word in WORDS if word not in "\n\t"]
        if style == "table":
            cells = [random_spans(rng, one_line) for _ in range(4)]
            breaks = [[{"_type": "span", "text": text}] for text in ("\t", "\n", "\t", "")]
            spans = [span for cell, after in zip(cells, breaks, strict=True) for span in cell + after]
            block["headerRows"] = 1
            expected += [([*lists, tag], content(c)) for tag, c in zip(("th", "th", "td", "td"), cells, strict=True)]
        else:
            spans = random_spans(rng, one_line if style == "h2" else WORDS)
            code = "".join(span["text"] for span in spans) + "\n"
            expected.append((lists + [style] * (style != "normal"), code if style == "code" else content(spans)))
        blocks.append(block | {"children": spans})
    return blocks, expected


def parsed(markdown):
    around = []
    for token in PARSER.parse(markdown):
        if token.type == "fence":
            yield [*around, "code"], token.content
        elif token.type == "inline":
            yield list(around), characters(parsed_spans(token.children))
        elif token.tag in ("li", "h2", "blockquote", "th", "td"):
            name = token.tag if token.tag != "li" else int(token.info) if token.info else "bullet"
            around = [*around, name] if token.nesting == 1 else around[:-1]
        elif not token.nesting:
            yield token.type


def parsed_spans(tokens):
    marks = []
    for token in tokens:
        if token.type in ("text", "code_inline"):
            yield token.content, marks + ["code"] * (token.type == "code_inline")
        elif token.type == "softbreak" or token.content == "<br>":
            yield "\n", []
        elif token.nesting == -1 or token.content.startswith("</"):
            marks = marks[:-1]
        else:
            marks = [*marks, token.attrs.get("href") or PARSED_MARKS[token.tag or token.content.strip("<>")]]


@pytest.mark.parametrize("seed", range(4))
def test_markdown_reads_back_as_what_it_came_from(seed):
    rng = random.Random(seed)
    for _ in range(150):
        blocks, expected = random_document(rng)
        markdown = "\n\n".join(markdown_of(blocks, index) for index in range(len(blocks)))
        assert list(parsed(markdown)) == expected, markdown
