"""The type of an expression: every value that it could have, as far as the schema tells."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any, TypeVar

from vitrine.content.schema.schema import DocumentType
from vitrine.content.schema.shape import KINDS, MAX_DEPTH, Record, Shape

T = TypeVar("T")

SCALARS = frozenset({"string", "number", "boolean", "datetime"})


@dataclass(frozen=True, eq=False)
class BuiltObject:
    """An object that the query itself makes."""

    fields: Mapping[str, "InferredType"]


@dataclass(frozen=True, eq=False)
class InferredType:
    """May include values that cannot occur, but omits none that can. So a field that it lacks is surely a mistake."""

    kinds: frozenset[str] = frozenset()
    records: tuple[Record, ...] = ()
    built: tuple[BuiltObject, ...] = ()
    items: "InferredType | None" = None
    strings: tuple[Shape | None, ...] = ()  # the fields that its strings come from; None for any string
    open: bool = False  # it could be anything else too
    path: str = ""  # the expression as the query writes it, for messages
    direct: bool = True  # False inside a filter or projection of the path, where it is written `@`
    mapped: bool = False  # whether the path already goes through the items, as `tags[].name` does
    type_of: "InferredType | None" = None  # for a `_type`, the objects that have it
    depth: int = 0  # of arrays within arrays

    @property
    def known(self) -> bool:
        return bool(self.kinds) and not self.open

    @property
    def each(self) -> "InferredType":
        return UNKNOWN if self.open else self.items or NOTHING

    @property
    def references(self) -> list[Record]:
        return [record for record in self.records if record.links]

    @property
    def are_documents(self) -> bool:
        return bool(self.records) and all(isinstance(record, DocumentType) for record in self.records)

    def with_path(self, path: str) -> "InferredType":
        return replace(self, path=path, direct=True, mapped=False)

    def bracketed(self, brackets: str) -> str:
        return self.path and self.path.removesuffix("[]").removesuffix("[…]") + brackets

    def items_with_path(self) -> "InferredType":
        """The type of its items, with a path such as `tags[]` that a further step can follow."""
        return self.each.with_path(self.path if self.mapped else self.bracketed("[]"))

    def names(self) -> set[str]:
        own = (name for record in self.records for name in record.names())
        return {*own, *(name for built in self.built for name in built.fields)}

    def field(self, name: str) -> "InferredType | None":
        """The field's type, or None if no possible value has the field."""
        found = [built.fields[name] for built in self.built if name in built.fields]
        for record in self.records:
            if name in ("_id", "_type") and isinstance(record, DocumentType):
                found.append(STRING)
            elif record.is_map or not record.count:
                found.append(UNKNOWN)
            elif shape := record.field(name):
                found.append(of_shape(shape))
        if self.open:
            found.append(UNKNOWN)
        return either(found) if found else None

    def of_types(self, names: set[str]) -> "InferredType":
        if any("_type" in built.fields for built in self.built):  # the query may have renamed any of them
            return self
        records = tuple(record for record in self.records if record.name in names)
        return replace(self, records=records) if records or self.built else UNKNOWN

    def choices(self) -> list[str]:
        """Every string that it could be, if all its fields hold one of a few known strings. Otherwise empty."""
        sets = [shape.choices() if shape else [] for shape in self.strings]
        return list(_distinct(sets)) if all(sets) and not self.open else []


NOTHING = InferredType()
UNKNOWN = InferredType(open=True)
STRING = InferredType(frozenset({"string"}), strings=(None,))


def of_kind(kind: str | None) -> InferredType:
    if kind in SCALARS:
        return STRING if kind == "string" else InferredType(frozenset({kind}))
    return UNKNOWN


def of_class(class_: type[Any] | None) -> InferredType:
    return array_of(UNKNOWN) if class_ is list else of_kind(KINDS.get(class_) if class_ else None)


def of_shape(shape: Shape) -> InferredType:
    records = tuple(shape.records)
    items = of_shape(shape.items) if shape.items else UNKNOWN
    return InferredType(
        frozenset(shape.kinds),
        records,
        items=items if "array" in shape.kinds else None,
        strings=(shape,) if "string" in shape.kinds else (),
        open="object" in shape.kinds and not records,
    )


def objects(records: Iterable[Record] = (), built: Iterable[BuiltObject] = ()) -> InferredType:
    return InferredType(frozenset({"object"}), tuple(records), tuple(built))


def array_of(items: InferredType) -> InferredType:
    """Unknown past MAX_DEPTH, since a query can nest arrays far deeper than its text nests."""
    return (
        InferredType(frozenset({"array"}), items=items, depth=items.depth + 1) if items.depth < MAX_DEPTH else UNKNOWN
    )


def either(choices: Iterable[InferredType]) -> InferredType:
    distinct = _distinct([choices])
    if len(distinct) == 1:
        return distinct[0]
    items = [each.items for each in distinct if each.items]
    return InferredType(
        frozenset(kind for each in distinct for kind in each.kinds),
        _distinct(each.records for each in distinct),
        _distinct(each.built for each in distinct),
        either(items) if items else None,
        _distinct(each.strings for each in distinct),
        any(each.open for each in distinct),
        depth=max((each.depth for each in distinct), default=0),
    )


def _distinct(groups: Iterable[Iterable[T]]) -> tuple[T, ...]:
    return tuple(dict.fromkeys(member for group in groups for member in group))
