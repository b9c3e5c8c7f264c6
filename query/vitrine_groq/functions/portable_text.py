"""`pt::`, with `pt()`."""

from collections.abc import Iterator

from vitrine_groq.budget import MAX_STRING_LENGTH, Budget, text_bytes
from vitrine_groq.functions.registry import function
from vitrine_groq.values import Value

_BATCH = 256


@function("pt", 1, needs=("budget",))
def portable_text(budget: Budget, value: Value) -> Value:
    return None if next(_blocks(budget, value), None) is None else value


@function("pt::text", 1, needs=("budget",), reads_fields=("_type", "children", "text"))
def text(budget: Budget, value: Value) -> str | None:
    """Blocks are set apart by an empty line. What is not a block, such as an image, is passed over."""
    paragraphs: list[str] = []
    length = -2
    for children in _blocks(budget, value):
        if len(children) == 1 and type(span := children[0]) is dict and span.get("_type") == "span":
            paragraph = found if type(found := span.get("text")) is str else ""  # the usual block, made quick
        else:
            spans = [child["text"] for child in budget.paced(children, _BATCH) if is_span(child)]
            budget.check_length(str, length + 2 + sum(map(len, spans)))
            paragraph = "".join(spans)
        if (length := length + 2 + len(paragraph)) > MAX_STRING_LENGTH:
            budget.check_length(str, length)
        paragraphs.append(paragraph)
    if not paragraphs:
        return None
    joined = "\n\n".join(paragraphs)
    budget.spend(text_bytes(joined))
    return joined


def _blocks(budget: Budget, value: Value) -> Iterator[list[Value]]:
    """The children of each block."""
    pending = [budget.paced(value if type(value) is list else [value], _BATCH)]
    while pending:
        for item in pending[-1]:
            if type(item) is dict:
                if type(children := item.get("children")) is list and type(item.get("_type")) is str:
                    yield children
            elif type(item) is list:
                pending.append(budget.paced(item, _BATCH))
                break
        else:
            pending.pop()


def is_span(child: Value) -> bool:
    return type(child) is dict and child.get("_type") == "span" and type(child.get("text")) is str
