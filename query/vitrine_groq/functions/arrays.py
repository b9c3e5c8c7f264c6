"""`array::`"""

from vitrine_groq.budget import Budget
from vitrine_groq.functions.registry import ITEM_BYTES, function
from vitrine_groq.values import Value, equality_key, to_text


@function("array::join", 2, needs=("budget",))
def join(budget: Budget, items: Value, separator: Value) -> str | None:
    if type(items) is not list or type(separator) is not str:
        return None
    texts = []
    for item in budget.paced(items):
        text = to_text(item)
        if text is None:
            return None
        texts.append(text)
    budget.spend(sum(map(len, texts)) + len(separator) * len(texts))
    return separator.join(texts)


@function("array::compact", 1, needs=("budget",))
def compact(budget: Budget, items: Value) -> Value:
    if type(items) is not list:
        return None
    budget.spend(ITEM_BYTES * len(items))
    return [item for item in budget.paced(items) if item is not None]


@function("array::unique", 1, needs=("budget",))
def unique(budget: Budget, items: Value) -> Value:
    """Keeps the first of each, in order."""
    if type(items) is not list:
        return None
    kept: dict[object, Value] = {}
    for batch in budget.batches(items, 4096):
        if set(map(type, batch)) == {str}:
            kept.update({text: text for text in dict.fromkeys(batch)})
            continue
        for item in batch:
            key = equality_key(item)
            kept.setdefault(object() if key is None else key, item)
    budget.spend(ITEM_BYTES * len(kept))
    return list(kept.values())


@function("array::intersects", 2, needs=("budget",))
def intersects(budget: Budget, left: Value, right: Value) -> bool | None:
    if type(left) is not list or type(right) is not list:
        return None
    keys = set(map(equality_key, budget.paced(left))) - {None}
    return not keys.isdisjoint(map(equality_key, budget.paced(right)))
