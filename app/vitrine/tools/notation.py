"""Fields in few tokens, written as a query would reach them: `tags[]->tag`, `slug.current`, `seo{title, image}`."""

from dataclasses import dataclass

from vitrine.content.schema import Schema
from vitrine.content.schema.declared import Declaration
from vitrine.content.schema.shape import Record, Shape
from vitrine.settings.spelling import shortened
from vitrine.tools.text import is_identifier, quoted

# Every document or item may have these, so listing them says nothing.
UNLISTED = frozenset({"_id", "_type", "_key", "_rev", "_createdAt", "_updatedAt", "_originalId", "_system"})
REFERENCE_FIELDS = frozenset({"_ref", "_weak", "_strengthenOnPublish"})
MAX_DESCRIPTION = 200
MAX_FIELD_NAME = 500

LEGEND = (
    "A bare name is a string. `?`: absent from some. `[]`: array. `->`: reference to. "
    '`"a"|"b"`: every value in use. `{…}`: more fields.'
)


def name_of(name: str) -> str:
    """A type's name for display. Content may have any, so an odd one is quoted."""
    return (
        name if is_identifier(name.replace(".", "_").replace("-", "_")) and len(name) < 80 else quoted(shortened(name))
    )


def field_name(name: str) -> str:
    """A field as a query reads it, in a filter or a projection: `title`, or `@["de-DE"]`."""
    return (
        name if is_identifier(name) and len(name) <= MAX_FIELD_NAME else f"@[{quoted(shortened(name, MAX_FIELD_NAME))}]"
    )


def listed_fields(record: Record) -> dict[str, Shape]:
    unlisted = UNLISTED | REFERENCE_FIELDS if record.links else UNLISTED
    return {name: shape for name in record.names() if name not in unlisted and (shape := record.field(name))}


def is_slug(record: Record) -> bool:
    return record.name in ("slug", "") and not record.links and listed_fields(record).keys() - {"source"} == {"current"}


def is_portable_text(shape: Shape) -> bool:
    return shape.items is not None and any(_is_block(record) for record in shape.items.records)


def _is_block(record: Record) -> bool:
    return record.name == "block" and "children" in record.names()


def brackets(items: Shape) -> str:
    """In GROQ, `rows[][].name` is null. An array within an array can only be reached by its position."""
    return "[0]" if items.items and items.kinds.keys() == {"array"} else "[]"


def choices(shape: Shape, declaration: Declaration) -> list[str]:
    return shape.choices(declared=bool(declaration.all_choices()))


def annotation(name: str, declaration: Declaration) -> str:
    """The declared description, and the title unless it only repeats the field's name."""
    respelt = declaration.title.replace(" ", "").casefold() == name.replace("_", "").casefold()
    return ": ".join(filter(None, ["" if respelt else declaration.title, declaration.description]))


@dataclass
class Notation:
    schema: Schema
    annotated: bool

    def fields(self, record: Record, declaration: Declaration, depth: int) -> str:
        """`depth` is how many levels of objects to open below these fields."""
        if record.is_map:
            return "any keys"
        written = []
        for name, shape in listed_fields(record).items():
            declared = declaration.of_field(name)
            note = shortened(annotation(name, declared), MAX_DESCRIPTION) if self.annotated else ""
            absent = "?" if shape.present < record.count else ""
            written.append(field_name(name) + absent + self._suffix(shape, declared, depth) + (note and f" ({note})"))
        return ", ".join(written)

    def _suffix(self, shape: Shape, declaration: Declaration, depth: int) -> str:
        forms = [f": {kind}" for kind in ("number", "boolean") if kind in shape.kinds]
        if "string" in shape.kinds:
            forms.append(": " + ("|".join(map(quoted, choices(shape, declaration))) or shape.string_kind))
        if "array" in shape.kinds:
            forms.append(self._array(shape, declaration, depth))
        if "object" in shape.kinds:
            forms += self._objects(shape.records, declaration, depth)
        if len(forms) > 1:
            return ": (" + " or ".join(form.removeprefix(": ") for form in forms) + ")"
        if not forms:
            return ": null"
        return "" if forms == [": string"] else forms[0]

    def _array(self, shape: Shape, declaration: Declaration, depth: int) -> str:
        if shape.items is None or not shape.items.present:
            return "[]: empty" if shape.items else "[]"
        if not is_portable_text(shape):
            return brackets(shape.items) + self._suffix(shape.items, declaration, depth)
        custom = [name_of(record.name) for record in shape.items.records if not _is_block(record)]
        return "[]: PortableText" + (f" with {'|'.join(custom)}" if custom else "")

    def _objects(self, records: list[Record], declaration: Declaration, depth: int) -> list[str]:
        """Where the objects are of several types, each is labelled with its `_type`."""
        forms = []
        for record in records:
            declared = declaration.of_type(record.name)
            if record.links:
                form = "->" + ("|".join(map(name_of, self.schema.targets(record.links, declared))) or "unresolved")
            elif is_slug(record):
                form = ".current"
            else:
                form = "{" + (self.fields(record, declared, depth - 1) if depth else "…") + "}"
            forms.append(name_of(record.name) + form if len(records) > 1 and record.name else form)
        return forms or ["{…}"]
