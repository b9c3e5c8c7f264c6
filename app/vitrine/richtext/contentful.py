"""Converts Contentful's rich text to Portable Text."""

from collections.abc import Callable

from vitrine.richtext.builder import Node, PortableTextBuilder, Scope

Resolve = Callable[[Node], Node]

_MARKS = {
    "bold": "strong",
    "italic": "em",
    "underline": "underline",
    "code": "code",
    "strikethrough": "strike-through",
    "superscript": "sup",
    "subscript": "sub",
}
_STYLES = {"paragraph": "normal", "blockquote": "blockquote"} | {f"heading-{n}": f"h{n}" for n in range(1, 7)}


def from_contentful(document: Node, resolve: Resolve) -> list[Node]:
    """`resolve` turns a link into a reference, or into an object with a `urn` if it leads outside the space."""
    builder = PortableTextBuilder()
    _add(builder, document, resolve)
    return builder.build()


def _add(builder: PortableTextBuilder, node: Node, resolve: Resolve) -> None:
    data = node.get("data") or {}
    target = resolve(data["target"]) if "target" in data else {}
    match node.get("nodeType"):
        case _ if "value" in node:
            marks = (_MARKS.get(mark.get("type")) for mark in node.get("marks") or ())
            builder.text(node.get("value") or "", *filter(None, marks))
        case "hr":
            builder.rule()
        case "embedded-asset-block":
            builder.image(asset=target.get("_ref"))
        case "embedded-entry-block" | "embedded-resource-block" if target:
            builder.embed(target)
        case "embedded-entry-inline" | "embedded-resource-inline" if target:
            builder.inline_object(target)
        case kind:
            with _container(builder, str(kind), data, target):
                for child in node.get("content") or ():
                    _add(builder, child, resolve)


def _container(builder: PortableTextBuilder, kind: str, data: Node, target: Node) -> Scope:
    match kind:
        case "hyperlink" | "entry-hyperlink" | "asset-hyperlink" | "resource-hyperlink":
            if "_ref" in target:
                return builder.document_link(target["_ref"])
            return builder.link(data.get("uri") or target.get("urn"))
        case "ordered-list" | "unordered-list":
            return builder.listing(numbered=kind == "ordered-list")
        case "list-item":
            return builder.item()
        case "table":
            return builder.table()
        case "table-row":
            return builder.row()
        case "table-cell" | "table-header-cell":
            columns, rows = data.get("colspan") or 1, data.get("rowspan") or 1
            return builder.cell(header=kind == "table-header-cell", columns=columns, rows=rows)
    return builder.block(_STYLES.get(kind, "normal"))  # so that a node of an unknown kind keeps its text
