"""Building objects."""

from collections.abc import Callable, Sequence
from functools import partial
from itertools import compress, groupby

from vitrine_groq.budget import ENTRY_BYTES, OBJECT_BYTES
from vitrine_groq.executor.access import targets
from vitrine_groq.executor.dispatch import Compiler, compiles
from vitrine_groq.executor.frame import Evaluator, Frame, evaluate_rows, fill, pick
from vitrine_groq.syntax import Attribute, Dereference, Entry, Node, Object, Pair, Projection, Spread, This
from vitrine_groq.values import Document, Value

Writer = Callable[[Frame, list[Document]], None]

_FIELDS_A_TICK = 64
# Most objects are this small, and a dict literal makes one twice as fast as assignments do.
_BUILDERS: dict[int, Callable[..., list[Value]]] = {
    1: lambda a, xs: [{a: x} for x in xs],
    2: lambda a, b, xs, ys: [{a: x, b: y} for x, y in zip(xs, ys, strict=True)],
    3: lambda a, b, c, xs, ys, zs: [{a: x, b: y, c: z} for x, y, z in zip(xs, ys, zs, strict=True)],
}


@compiles(Projection)
def _projection(node: Projection, compile: Compiler) -> Evaluator:
    body = _object(node.body, compile, of_objects=True)
    if type(node.base) is Dereference:
        return _of_targets(compile(node.base.base), body, compile)
    base = compile(node.base)

    def evaluate(frame: Frame) -> list[Value]:
        values = base(frame)
        scope = Frame(frame.run, values, frame)
        if set(map(type, values)) == {dict}:
            return body(scope)
        rows = [row for row, value in enumerate(values) if type(value) is dict]
        return fill([None] * len(values), rows, evaluate_rows(body, scope, rows))

    return evaluate


def _of_targets(references: Evaluator, body: Evaluator, compile: Compiler) -> Evaluator:
    """`reference->{...}`, where the rows that have no reference drop out at once."""
    compile.dereferences = True

    def evaluate(frame: Frame) -> list[Value]:
        values = references(frame)
        rows: Sequence[int] = range(len(values))
        if not all(values):
            rows = list(compress(rows, values))
        documents = targets(frame.run, values if len(rows) == len(values) else list(filter(None, values)))
        if not all(documents):  # A document is never empty.
            rows, documents = list(compress(rows, documents)), list(filter(None, documents))
        objects = body(Frame(frame.run, documents, frame, lambda: rows)) if documents else []
        return objects if len(rows) == len(values) else fill([None] * len(values), rows, objects)

    return evaluate


@compiles(Object)
def _literal(node: Object, compile: Compiler) -> Evaluator:
    return _object(node, compile, of_objects=False)


def _object(node: Object, compile: Compiler, *, of_objects: bool) -> Evaluator:
    """`of_objects` says that `@` is sure to be one."""
    entries = [entry for entry in node.entries if type(entry) is Entry]
    compile.longest_key = max([compile.longest_key, *(len(entry.name) for entry in entries)])
    size = OBJECT_BYTES + ENTRY_BYTES * len(node.entries)
    if len(entries) == len(node.entries) and len(entries) in _BUILDERS:
        return _small(entries, size, compile)
    writers: list[Writer] = []
    for are_fields, group in groupby(node.entries, lambda entry: of_objects and _is_field(entry)):
        if are_fields:
            fields = [(entry.name, entry.value.name) for entry in group]  # type: ignore[union-attr,attr-defined]
            writers += [
                _fields(fields[start : start + _FIELDS_A_TICK]) for start in range(0, len(fields), _FIELDS_A_TICK)
            ]
        else:
            writers += [_entry(entry, compile) if type(entry) is Entry else _spread(entry, compile) for entry in group]

    def evaluate(frame: Frame) -> list[Value]:
        budget = frame.run.budget
        budget.spend(size * len(frame.values))
        objects: list[Document] = [{} for _ in frame.values]
        for write in writers:
            write(frame, objects)
            budget.tick()
        return objects

    return evaluate


def _small(entries: list[Entry], size: int, compile: Compiler) -> Evaluator:
    build = partial(_BUILDERS[len(entries)], *[entry.name for entry in entries])
    columns = [compile(entry.value) for entry in entries]

    def evaluate(frame: Frame) -> list[Value]:
        frame.run.budget.spend(size * len(frame.values))
        return build(*[column(frame) for column in columns])

    return evaluate


def _is_field(entry: Node) -> bool:
    return type(entry) is Entry and type(entry.value) is Attribute and type(entry.value.base) is This


def _fields(fields: list[tuple[str, str]]) -> Writer:
    def write(frame: Frame, objects: list[Document]) -> None:
        for target, source in zip(objects, frame.values, strict=True):
            for name, field in fields:
                target[name] = source.get(field)

    return write


def _entry(node: Entry, compile: Compiler) -> Writer:
    name, evaluate = node.name, compile(node.value)

    def write(frame: Frame, objects: list[Document]) -> None:
        for target, value in zip(objects, evaluate(frame), strict=True):
            target[name] = value

    return write


def _spread(node: Entry | Spread | Pair, compile: Compiler) -> Writer:
    evaluate = compile(node.value)

    def write(frame: Frame, objects: list[Document]) -> None:
        for target, value in zip(objects, evaluate(frame), strict=True):
            if type(value) is dict:
                frame.run.budget.spend(ENTRY_BYTES * len(value))
                target.update(value)

    if type(node) is not Pair:
        return write
    test = compile.test(node.condition)

    def write_where_true(frame: Frame, objects: list[Document]) -> None:
        if rows := list(compress(range(len(objects)), test(frame))):
            write(frame.subset(rows), pick(objects, rows))

    return write_where_true
