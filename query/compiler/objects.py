"""Building objects."""

from collections.abc import Callable
from itertools import compress

from query.budget import ENTRY_BYTES, OBJECT_BYTES
from query.compiler.dispatch import Compiler, compiles
from query.compiler.frame import Evaluator, Frame, evaluate_rows, fill, pick
from query.syntax import Entry, Object, Pair, Projection, Spread
from query.values import Document, Value

Writer = Callable[[Frame, list[Document]], None]


@compiles(Projection)
def _projection(node: Projection, compile: Compiler) -> Evaluator:
    base, body = compile(node.base), compile(node.body)

    def evaluate(frame: Frame) -> list[Value]:
        values = base(frame)
        scope = Frame(frame.run, values, frame)
        if set(map(type, values)) == {dict}:
            return body(scope)
        rows = [row for row, value in enumerate(values) if type(value) is dict]
        return fill([None] * len(values), rows, evaluate_rows(body, scope, rows))

    return evaluate


@compiles(Object)
def _object(node: Object, compile: Compiler) -> Evaluator:
    writers = [_entry(entry, compile) if type(entry) is Entry else _spread(entry, compile) for entry in node.entries]
    size = OBJECT_BYTES + ENTRY_BYTES * len(writers)

    def evaluate(frame: Frame) -> list[Value]:
        frame.run.budget.spend(size * len(frame.values))
        objects: list[Document] = [{} for _ in frame.values]
        for write in writers:
            frame.run.budget.tick()
            write(frame, objects)
        return objects

    return evaluate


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
