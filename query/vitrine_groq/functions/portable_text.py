"""`pt::`, with `pt()`."""

from collections.abc import Iterator

from vitrine_groq.budget import MAX_STRING_LENGTH, Budget, text_bytes
from vitrine_groq.functions.registry import function
from vitrine_groq.values import Document, Value

_BATCH = 256


@function("pt", 1, needs=("budget",))
def portable_text(budget: Budget, value: Value) -> Value:
    return value if any(_blocks(budget, value)) else None


@function("pt::text", 1, needs=("budget",), reads_fields=("_type", "children", "text"))
def text(budget: Budget, value: Value) -> str | None:
    """Blocks are set apart by an empty line. What is not a block, such as an image, is passed over."""
    paragraphs: list[str] = []
    length = 0
    for block in _blocks(budget, value):
        children = block["children"]
        spans = [
            child["text"]
            for child in (children if len(children) <= _BATCH else budget.paced(children, _BATCH))
            if _is_span(child)
        ]
        length += sum(map(len, spans)) + 2
        if length > MAX_STRING_LENGTH:
            budget.check_length(str, length - 2)
        paragraphs.append("".join(spans))
    if not paragraphs:
        return None
    joined = "\n\n".join(paragraphs)
    budget.spend(text_bytes(joined))
    return joined


def _blocks(budget: Budget, value: Value) -> Iterator[Document]:
    pending = [iter([value])]
    while pending:
        for item in pending[-1]:
            if type(item) is list:
                pending.append(budget.paced(item, _BATCH))
                break
            if type(item) is dict and type(item.get("_type")) is str and type(item.get("children")) is list:
                yield item
        else:
            pending.pop()


def _is_span(child: Value) -> bool:
    return type(child) is dict and child.get("_type") == "span" and type(child.get("text")) is str
