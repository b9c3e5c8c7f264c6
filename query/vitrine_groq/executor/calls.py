"""Function calls."""

from collections.abc import Callable, Sequence
from functools import partial
from itertools import repeat
from operator import length_hint

from vitrine_groq.budget import ARRAY_BYTES, ELEMENT_BYTES, ENTRY_BYTES, LONG_TEXT, Budget, text_bytes
from vitrine_groq.executor.dispatch import Compiler, compiles
from vitrine_groq.executor.frame import Evaluator, Frame, evaluate_rows
from vitrine_groq.functions import FUNCTIONS, diff
from vitrine_groq.functions.general import reference_targets, references
from vitrine_groq.planner.plan import Given, Once, Piece
from vitrine_groq.references import referenced_ids, referring
from vitrine_groq.syntax import Call, Diff, Literal, Node, Parameter
from vitrine_groq.values import Value

# If a batch's strings and arrays have at most this total length, any function is quick, and needs no tick for each row.
LIGHT_BATCH_LENGTH = 65_536
_WIDEST_CHARACTER_BYTES = 4
_CONSTANTS = (Literal, Parameter, Given, Once)
_BYTES_PER_LENGTH: dict[type, int] = {str: 1, list: ELEMENT_BYTES, dict: ENTRY_BYTES}


def total_length(*columns: list[Value]) -> int:
    """Of the strings, arrays and objects among the values."""
    return sum([sum(map(length_hint, column)) for column in columns])


def apply_to_rows(
    function: Callable[..., Value],
    columns: Sequence[list[Value]],
    budget: Budget,
    for_long_values: Callable[..., Value] | None = None,
) -> list[Value]:
    """`function` for each row of its arguments, charging for what it builds.

    `for_long_values` takes its place where the arguments are long.
    """
    length = total_length(*columns)
    if length > LIGHT_BATCH_LENGTH:
        results, mark = [], budget.built
        for result in map(for_long_values or function, *columns):
            kind = type(result)
            size = text_bytes(result) if kind is str else length_hint(result) * _BYTES_PER_LENGTH.get(kind, 0)
            budget.spend(max(size - (budget.built - mark), 0))  # less what the function has charged itself
            results.append(result)
            mark = budget.built
        return results
    results = list(map(function, *columns))
    kinds = set(map(type, results))
    unit = max([_BYTES_PER_LENGTH.get(kind, 0) for kind in kinds], default=0)
    if unit == 1 and not all(map(str.isascii, results if len(kinds) == 1 else filter(_is_string, results))):
        unit = _WIDEST_CHARACTER_BYTES
    budget.spend(unit and unit * length + ARRAY_BYTES * len(results))
    return results


def _is_string(value: Value) -> bool:
    return type(value) is str


@compiles(Call)
def _call(node: Call, compile: Compiler) -> Evaluator:
    compile.functions.add(node.name)
    arguments = [compile(argument) for argument in node.arguments]
    function = FUNCTIONS[node.name]
    if function.batched:
        return _batched(function.apply, arguments)
    if node.name == "references" and all(type(argument) in _CONSTANTS for argument in node.arguments):
        return _references(arguments)

    def evaluate(frame: Frame) -> list[Value]:
        run = frame.run
        mark = run.budget.built
        columns = [frame.values] * ("this" in function.needs) + [argument(frame) for argument in arguments]
        apply = _supplied(function.apply, function.needs, frame)
        results = apply_to_rows(apply, columns, run.budget) if columns else [apply()] * len(frame.values)
        if _BYTES_PER_LENGTH.keys().isdisjoint(map(type, results)):
            run.budget.built = mark  # The results are numbers or the like, so the arguments are garbage.
        return results

    return evaluate


def _supplied(apply: Callable[..., Value], needs: Sequence[str], frame: Frame) -> Callable[..., Value]:
    """The function with its budget and time filled in. If it needs `@`, that becomes its first argument."""
    if not needs:
        return apply
    shared = {"budget": frame.run.budget, "now": frame.run.now}
    if "this" not in needs:
        return partial(apply, *[shared[need] for need in needs])
    return lambda this, *values: apply(*map(shared.get, needs, repeat(this)), *values)


def _batched(apply: Callable[..., list[Value]], arguments: list[Evaluator]) -> Evaluator:
    def evaluate(frame: Frame) -> list[Value]:
        budget = frame.run.budget
        mark = budget.built
        budget.tick()
        results = apply(range(len(frame.values)), *[partial(evaluate_rows, argument, frame) for argument in arguments])
        if budget.built != mark and _BYTES_PER_LENGTH.keys().isdisjoint(map(type, results)):
            budget.built = mark  # The results are numbers or the like, so the arguments are garbage.
        return results

    return evaluate


def _references(constants: list[Evaluator]) -> Evaluator:
    def evaluate(frame: Frame) -> list[Value]:
        budget, one_row = frame.run.budget, Frame(frame.run, [None])
        targets = [constant(one_row)[0] for constant in constants]
        if total_length(targets) > LONG_TEXT:
            return [references(budget, value, *targets) for value in frame.values]
        wanted = reference_targets(*targets)
        if frame.outer is None:  # The rows are stored documents, so none is larger than its text.
            return referring(frame.values, wanted, budget.tick)
        return [not wanted.isdisjoint(referenced_ids(value, budget.tick)) for value in frame.values]

    return evaluate


@compiles(Piece)
def _piece(node: Piece, compile: Compiler) -> Evaluator:
    texts, separator, index = compile(node.text), node.separator, node.index

    def piece(text: Value) -> Value:
        pieces = text.split(separator, index + 1) if text and type(text) is str else ()
        return pieces[index] if len(pieces) > index else None

    return lambda frame: apply_to_rows(piece, [texts(frame)], frame.run.budget)


@compiles(Diff)
def _diff(node: Diff, compile: Compiler) -> Evaluator:
    before, after = compile(node.before), compile(node.after)
    tests = {id(predicate): compile.test(predicate) for predicate in diff.predicates(node.selector)}

    def changed(row: Frame, old: Value, new: Value) -> Value:
        def holds(predicate: Node, value: Value) -> bool:
            return bool(tests[id(predicate)](row.enter([value]))[0])

        return diff.changed(node, old, new, holds, row.run.budget)

    return lambda frame: list(map(changed, frame.rows(), before(frame), after(frame)))
