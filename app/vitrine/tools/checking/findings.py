"""What an agent is told of each kind of mistake: what is wrong, and the mended form."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass

from vitrine.content.schema.inferred_type import SCALARS, InferredType
from vitrine.settings.spelling import nearest, shortened, typo_for
from vitrine.tools.notation import UNLISTED, field_name, is_slug, name_of
from vitrine.tools.text import quoted, step

MAX_LISTED = 300
MAX_NAMED_TYPES = 4
LANGUAGE_FIELDS = ("language", "lang", "locale")


@dataclass(frozen=True)
class Finding:
    text: str
    only_if_result_is_blank: bool = False  # for what a correct query may also do


def joined(path: str, name: str) -> str:
    """The path with one more field."""
    field = step(shortened(name))
    if field.startswith(".") and (not path or path.endswith("->")):
        return path + field[1:]
    return (path or "@") + field


def unknown_type(name: str, known: Collection[str]) -> Finding:
    guess = nearest(name, known)
    advice = f"Did you mean `_type == {quoted(guess)}`?" if guess else f"The types: {_listed(known)}."
    return Finding(f"No document has the _type {quoted(shortened(name))}. {advice}")


def unknown_field(base: InferredType, name: str) -> Finding:
    names = base.names()
    if base.are_documents:
        types = [record.name for record in base.records]
        owner = _listed(types, " or ") if len(types) <= MAX_NAMED_TYPES and all(types) else "document"
        fault = f"No {owner} has the field `{shortened(name)}`."
    elif base.records:
        fault = f"Nothing in `{base.path or '@'}` has the field `{shortened(name)}`."
    else:
        fault = f"`{shortened(name)}` is not in the projection before it, so it is null there."
    if guess := nearest(name, names):
        return Finding(f"{fault} Did you mean `{joined(base.path if base.direct else '', guess)}`?")
    if name in LANGUAGE_FIELDS and names - UNLISTED == {"value"} and "_key" in names:
        return Finding(f"{fault} Such an array has the language in `_key`. Write `_key` for `{name}`.")
    listed = ", ".join(map(field_name, sorted(names - UNLISTED or names)))
    return Finding(f"{fault} The fields: {shortened(listed, MAX_LISTED) or 'none'}.")


def field_of_reference(base: InferredType, name: str, mended_name: str) -> Finding:
    path = base.path or "@"
    mended = joined(path + "->", mended_name)
    if not base.direct and base.path:
        mended = f"{path}->{{{shortened(mended_name)}}}` in a projection, or `{joined('@->', mended_name)}"
    return Finding(f"`{path}` is a reference, which has no `{shortened(name)}` until followed. Write `{mended}`.")


def field_of_array(base: InferredType, name: str) -> Finding:
    follow = "->" if base.each.references and base.each.field(name) is None else ""
    mended = joined(base.items_with_path().path + follow, name)
    return Finding(f"`{joined(base.path, name)}` is null, because it reads an array as one object. Write `{mended}`.")


def field_of_scalar(base: InferredType, name: str) -> Finding:
    path = base.path or "@"
    return Finding(f"`{path}` is {kind_of(base)}, which has no `{shortened(name)}`. Write `{path}` alone.")


def array_as_one(base: InferredType, operator: str) -> Finding:
    mended = base.path + ("[]->" if base.each.references and operator != "->" else "[]") + operator
    return Finding(f"`{base.path}{operator}` is null, because it reads an array as one object. Write `{mended}`.")


def not_an_array(base: InferredType) -> Finding:
    return Finding(
        f"`{base.path}` is {kind_of(base)}, not an array, so `{base.path}[]` is null. Leave the brackets out."
    )


def not_a_reference(base: InferredType) -> Finding:
    path = base.path or "@"
    advice = f"Write `{path}.` for `{path}->`." if "object" in base.kinds else f"Write `{path}` alone."
    if "string" in base.kinds:
        advice = f"If it holds an id, write `*[_id == ^.{path}][0]`."
    return Finding(f"`{path}` is {kind_of(base)}, not a reference, so `->` gives null. {advice}")


def incomparable(subject: InferredType, other: InferredType, operator: str, shown: str) -> Finding:
    """`other` is a scalar, and `shown` is how the query writes it."""
    path = subject.path
    if subject.items and operator in ("==", "!="):
        listed = scalar_in(_innermost(subject))
        mended = f"{shown} in {listed if subject.mapped else listed.removesuffix('[]')}"
        advice = f"Write `{mended if operator == '==' else f'!({mended})'}`."
    elif subject.items:
        items = _innermost(subject)
        array = f"({items.path})" if subject.mapped else path  # else the filter would apply to each item in turn
        advice = f"Write `count({array}[{scalar_in(items.with_path('')) or '@'} {operator} {shown}]) > 0`."
    elif "object" in subject.kinds:
        advice = f"Write `{scalar_in(subject)}`" + (f", or follow it with `{path}->`." if subject.references else ".")
    elif "datetime" in subject.kinds | other.kinds:
        advice = "Put `dateTime()` round both sides."
    else:
        advice = (
            "Put the value in quotes." if "string" in subject.kinds else f"Give {kind_of(subject)}, without quotes."
        )
    return Finding(f"`{path}` is {kind_of(subject)}, which never compares with {kind_of(other)}. {advice}")


def not_a_list(subject: InferredType) -> Finding:
    return Finding(f"`{subject.path}` is {kind_of(subject)}, and `in` needs an array. Use `==`, or `match` for words.")


def not_a_condition(subject: InferredType) -> Finding:
    path = subject.path
    mended = (
        f"count({path}) > 0" if subject.items else f"{path} > 0" if "number" in subject.kinds else f"defined({path})"
    )
    return Finding(f"`{path}` is {kind_of(subject)}, so it is neither true nor false. Write `{mended}`.")


def not_text(subject: InferredType) -> Finding:
    blocks = any(record.name == "block" for record in subject.each.records)
    mended = f"pt::text({subject.path})" if blocks else scalar_in(_innermost(subject))
    return Finding(f"`{subject.path}` is {kind_of(subject)}, and `match` reads only strings. Write `{mended}`.")


def unsortable(key: InferredType) -> Finding:
    mended = f"count({key.path})" if key.items else scalar_in(key)
    return Finding(f"`{key.path}` is {kind_of(key)}, so ordering by it does nothing. Write `{mended}`.")


def unlike_any(path: str, value: str, choices: Collection[str]) -> Finding:
    fault = f"`{path}` is never {quoted(shortened(value))}."
    if guess := typo_for(value, choices):
        return nearly(path, value, guess)
    return Finding(
        f"{fault} Its values: {shortened(', '.join(map(quoted, choices)), MAX_LISTED)}.", only_if_result_is_blank=True
    )


def nearly(path: str, value: str, meant: str) -> Finding:
    return Finding(
        f"`{path}` is never {quoted(shortened(value))}. Did you mean {quoted(shortened(meant, MAX_LISTED))}?"
    )


def not_the_key(items: InferredType, name: str, value: str) -> Finding:
    mended = items.bracketed(f"[{joined('', name)} == {quoted(value)}]") or f"{joined('', name)} == {quoted(value)}"
    fault = f"{quoted(value)} is in the items' `{shortened(name)}`, which may differ from their `_key`."
    return Finding(f"{fault} Write `{mended}`.", only_if_result_is_blank=True)


def scalar_in(subject: InferredType) -> str:
    """The part of an object that was most likely meant."""
    if subject.kinds & SCALARS or not subject.kinds:
        return subject.path
    names = sorted(subject.names() - UNLISTED)
    likely = next((name for name in ("_ref", "current", "title", "name", *names) if name in names), "_id")
    return joined(subject.path, likely)


def _innermost(subject: InferredType) -> InferredType:
    """The type of the innermost items, through any nesting of arrays."""
    return _innermost(subject.items_with_path()) if subject.items else subject


def kind_of(subject: InferredType) -> str:
    if subject.references:
        return "a reference"
    if subject.records and all(map(is_slug, subject.records)):
        return "a slug object"
    return " or ".join(f"{'an' if kind[0] in 'ao' else 'a'} {kind}" for kind in sorted(subject.kinds))


def _listed(names: Iterable[str], between: str = ", ") -> str:
    return shortened(between.join(map(name_of, names)), MAX_LISTED) or "none"
