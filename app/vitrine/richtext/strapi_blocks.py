"""Converts the value of Strapi's Blocks field to Portable Text."""

from collections.abc import Iterable
from typing import Any

from vitrine.richtext.builder import Node, PortableTextBuilder, safe_address

_MARKS = {"bold": "strong", "italic": "em", "underline": "underline", "strikethrough": "strike-through", "code": "code"}


def from_strapi_blocks(blocks: Iterable[Node]) -> list[Node]:
    builder = PortableTextBuilder()
    _add_all(builder, blocks)
    return builder.build()


def _add_all(builder: PortableTextBuilder, nodes: Iterable[Node]) -> None:
    for node in nodes:
        _add(builder, node)


def _add(builder: PortableTextBuilder, node: Node) -> None:
    match node:
        case {"text": str(text)}:
            builder.text(text, *(mark for flag, mark in _MARKS.items() if node.get(flag)))
            return
        case {"type": "code"}:
            builder.code(_text_of(node), node.get("language"))
            return
        case {"type": "image", "image": dict(file)}:  # a copy of the file's record, without its id
            url = safe_address(file.get("url") or "")
            builder.image(url=url, alt=file.get("alternativeText"), caption=file.get("caption"))
            return
        case {"type": "link"}:
            scope = builder.link(node.get("url"))
        case {"type": "heading"}:
            scope = builder.block(f"h{node.get('level', 2)}")
        case {"type": "quote"}:
            scope = builder.block("blockquote")
        case {"type": "list"}:
            scope = builder.listing(numbered=node.get("format") == "ordered")
        case {"type": "list-item"}:
            scope = builder.item()
        case {"type": "paragraph"}:
            scope = builder.block()
        case _:  # a plugin's own block: its data is kept as it is, and its text follows as a paragraph
            data = {key: value for key, value in node.items() if key != "children"}
            builder.embed(data | {"_type": f"strapi.{node.get('type')}"})
            scope = builder.block()
    with scope:
        _add_all(builder, node.get("children") or ())


def _text_of(node: dict[str, Any]) -> str:
    return str(node.get("text") or "".join(map(_text_of, node.get("children") or ())))
