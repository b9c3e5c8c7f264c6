"""`pt::`, with `pt()`."""

from collections.abc import Iterator

from vitrine_groq.budget import Budget
from vitrine_groq.functions.registry import function
from vitrine_groq.values import Document, Value


@function("pt", 1, needs=("budget",))
def portable_text(budget: Budget, value: Value) -> Value:
    return value if any(_blocks(budget, value)) else None


@function("pt::text", 1, needs=("budget",), reads_fields=("_type", "children", "text"))
def text(budget: Budget, value: Value) -> str | None:
    """Blocks are set apart by an empty line. What is not a block, such as an image, is passed over."""
    paragraphs = []
    for block in _blocks(budget, value):
        spans = [child["text"] for child in block["children"] if _is_span(child)]
        budget.spend(sum(map(len, spans)) + 2)
        paragraphs.append("".join(spans))
    return "\n\n".join(paragraphs) if paragraphs else None


def _blocks(budget: Budget, value: Value) -> Iterator[Document]:
    pending = [value]
    while pending:
        value = pending.pop()
        if type(value) is list:
            budget.tick()
            pending += reversed(value)
        elif type(value) is dict and type(value.get("_type")) is str and type(value.get("children")) is list:
            yield value


def _is_span(child: Value) -> bool:
    return type(child) is dict and child.get("_type") == "span" and type(child.get("text")) is str
