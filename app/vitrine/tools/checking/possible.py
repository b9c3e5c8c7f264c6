"""All that an expression could turn out to be, as far as the schema tells."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any, TypeVar

from vitrine.content.schema.schema import DocumentType
from vitrine.content.schema.shape import KINDS, MAX_DEPTH, Record, Shape

T = TypeVar("T")

SCALARS = frozenset({"string", "number", "boolean", "datetime"})


@dataclass(frozen=True, eq=False)
class Built:
    """An object that the query itself makes."""

    fields: Mapping[str, "Possible"]


@dataclass(frozen=True, eq=False)
class Possible:
    """It may hold more than can happen, never less. So a name that it lacks is surely wrong."""

    kinds: frozenset[str] = frozenset()
    records: tuple[Record, ...] = ()
    built: tuple[Built, ...] = ()
    items: "Possible | None" = None
    strings: tuple[Shape | None, ...] = ()  # where its strings come from; None is anywhere
    open: bool = False  # it could be anything else too
    path: str = ""  # how the query spells it
    direct: bool = True  # false where the path led into a scope, in which it is now `@`
    mapped: bool = False  # whether the path already spells each item, as `tags[].name` does
    type_of: "Possible | None" = None  # for a `_type`, the objects that have it
    depth: int = 0  # of arrays within arrays

    @property
    def known(self) -> bool:
        return bool(self.kinds) and not self.open

    @property
    def each(self) -> "Possible":
        return UNKNOWN if self.open else self.items or NOTHING

    @property
    def references(self) -> list[Record]:
        return [record for record in self.records if record.links]

    @property
    def are_documents(self) -> bool:
        return bool(self.records) and all(isinstance(record, DocumentType) for record in self.records)

    def spelt(self, path: str) -> "Possible":
        return replace(self, path=path, direct=True, mapped=False)

    def bracketed(self, brackets: str) -> str:
        return self.path and self.path.removesuffix("[]").removesuffix("[…]") + brackets

    def each_spelt(self) -> "Possible":
        """Its items, by a path that a further step can be added to."""
        return self.each.spelt(self.path if self.mapped else self.bracketed("[]"))

    def names(self) -> set[str]:
        own = (name for record in self.records for name in record.names())
        return {*own, *(name for built in self.built for name in built.fields)}

    def field(self, name: str) -> "Possible | None":
        """None if nothing that it could be has that field."""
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

    def of_types(self, names: set[str]) -> "Possible":
        if any("_type" in built.fields for built in self.built):  # the query may have renamed any of them
            return self
        records = tuple(record for record in self.records if record.name in names)
        return replace(self, records=records) if records or self.built else UNKNOWN

    def choices(self) -> list[str]:
        """Every string that it could be, if each source of them is a fixed set."""
        sets = [shape.choices() if shape else [] for shape in self.strings]
        return list(_distinct(sets)) if all(sets) and not self.open else []


NOTHING = Possible()
UNKNOWN = Possible(open=True)
STRING = Possible(frozenset({"string"}), strings=(None,))


def of_kind(kind: str | None) -> Possible:
    if kind in SCALARS:
        return STRING if kind == "string" else Possible(frozenset({kind}))
    return UNKNOWN


def of_class(class_: type[Any] | None) -> Possible:
    return array_of(UNKNOWN) if class_ is list else of_kind(KINDS.get(class_) if class_ else None)


def of_shape(shape: Shape) -> Possible:
    records = tuple(shape.records)
    items = of_shape(shape.items) if shape.items else UNKNOWN
    return Possible(
        frozenset(shape.kinds),
        records,
        items=items if "array" in shape.kinds else None,
        strings=(shape,) if "string" in shape.kinds else (),
        open="object" in shape.kinds and not records,
    )


def objects(records: Iterable[Record] = (), built: Iterable[Built] = ()) -> Possible:
    return Possible(frozenset({"object"}), tuple(records), tuple(built))


def array_of(items: Possible) -> Possible:
    """Past a depth it is not followed, since a query can nest arrays far deeper than its own text nests."""
    return Possible(frozenset({"array"}), items=items, depth=items.depth + 1) if items.depth < MAX_DEPTH else UNKNOWN


def either(choices: Iterable[Possible]) -> Possible:
    distinct = _distinct([choices])
    if len(distinct) == 1:
        return distinct[0]
    items = [each.items for each in distinct if each.items]
    return Possible(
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
