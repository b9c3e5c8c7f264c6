"""Building objects."""

from collections.abc import Callable
from itertools import compress, groupby

from query.budget import ENTRY_BYTES, OBJECT_BYTES
from query.compiler.dispatch import Compiler, compiles
from query.compiler.frame import Evaluator, Frame, evaluate_rows, fill, pick
from query.syntax import Attribute, Entry, Node, Object, Pair, Projection, Spread, This
from query.values import Document, Value

Writer = Callable[[Frame, list[Document]], None]

_FIELDS_A_TICK = 64


@compiles(Projection)
def _projection(node: Projection, compile: Compiler) -> Evaluator:
    base, body = compile(node.base), _object(node.body, compile, of_objects=True)

    def evaluate(frame: Frame) -> list[Value]:
        values = base(frame)
        scope = Frame(frame.run, values, frame)
        if set(map(type, values)) == {dict}:
            return body(scope)
        rows = [row for row, value in enumerate(values) if type(value) is dict]
        return fill([None] * len(values), rows, evaluate_rows(body, scope, rows))

    return evaluate


@compiles(Object)
def _literal(node: Object, compile: Compiler) -> Evaluator:
    return _object(node, compile, of_objects=False)


def _object(node: Object, compile: Compiler, *, of_objects: bool) -> Evaluator:
    """`of_objects` says that `@` is sure to be one."""
    writers: list[Writer] = []
    for are_fields, group in groupby(node.entries, lambda entry: of_objects and _is_field(entry)):
        if are_fields:
            fields = [(entry.name, entry.value.name) for entry in group]  # type: ignore[union-attr,attr-defined]
            writers += [
                _fields(fields[start : start + _FIELDS_A_TICK]) for start in range(0, len(fields), _FIELDS_A_TICK)
            ]
        else:
            writers += [_entry(entry, compile) if type(entry) is Entry else _spread(entry, compile) for entry in group]
    compile.longest_key = max([compile.longest_key, *(len(each.name) for each in node.entries if type(each) is Entry)])
    size = OBJECT_BYTES + ENTRY_BYTES * len(node.entries)

    def evaluate(frame: Frame) -> list[Value]:
        budget = frame.run.budget
        budget.spend(size * len(frame.values))
        objects: list[Document] = [{} for _ in frame.values]
        for write in writers:
            write(frame, objects)
            budget.tick()
        return objects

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
