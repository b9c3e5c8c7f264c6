"""Function calls."""

from collections.abc import Callable, Sequence
from functools import partial
from itertools import repeat
from math import inf
from operator import length_hint

from vitrine_groq.budget import ARRAY_BYTES, ELEMENT_BYTES, ENTRY_BYTES, Budget
from vitrine_groq.errors import LimitError
from vitrine_groq.executor.dispatch import Compiler, compiles
from vitrine_groq.executor.frame import Evaluator, Frame, evaluate_rows
from vitrine_groq.functions import FUNCTIONS, diff
from vitrine_groq.functions.general import reference_targets
from vitrine_groq.planner.plan import Given, Once
from vitrine_groq.references import referenced_ids
from vitrine_groq.syntax import Call, Diff, Literal, Node, Parameter
from vitrine_groq.values import Value

# Comparing two strings cannot be interrupted, so their length is what bounds the time between ticks.
MAX_STRING_LENGTH = 8_000_000
# A batch whose strings and arrays are no longer than this between them is quick, whatever the function.
LIGHT_BATCH_LENGTH = 8192
_CONSTANTS = (Literal, Parameter, Given, Once)
_BYTES_PER_LENGTH: dict[type, int] = {str: 1, list: ELEMENT_BYTES, dict: ENTRY_BYTES}


def apply_to_rows(function: Callable[..., Value], columns: Sequence[list[Value]], budget: Budget) -> list[Value]:
    """`function` for each row of its arguments, charging for what it builds."""
    length = sum([sum(map(length_hint, column)) for column in columns])
    if length > LIGHT_BATCH_LENGTH:
        results = []
        for result in map(function, *columns):
            budget.spend(length_hint(result) * _BYTES_PER_LENGTH.get(type(result), 0))
            if type(result) is str and len(result) > MAX_STRING_LENGTH and budget.limit < inf:
                raise LimitError(f"The query builds a string of more than {MAX_STRING_LENGTH:,} characters.")
            results.append(result)
        return results
    results = list(map(function, *columns))
    unit = max([_BYTES_PER_LENGTH.get(kind, 0) for kind in set(map(type, results))], default=0)
    budget.spend(unit and unit * length + ARRAY_BYTES * len(results))
    return results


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
            run.budget.built = mark  # Numbers and the like hold on to none of it.
        return results

    return evaluate


def _supplied(apply: Callable[..., Value], needs: Sequence[str], frame: Frame) -> Callable[..., Value]:
    """The function with what it needs filled in, but for `@`, which becomes its first argument."""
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
        tick, one_row = frame.run.budget.tick, Frame(frame.run, [None])
        wanted = reference_targets(*[constant(one_row)[0] for constant in constants])
        return [not wanted.isdisjoint(referenced_ids(value, tick)) for value in frame.values]

    return evaluate


@compiles(Diff)
def _diff(node: Diff, compile: Compiler) -> Evaluator:
    before, after = compile(node.before), compile(node.after)
    tests = {id(predicate): compile.test(predicate) for predicate in diff.predicates(node.selector)}

    def changed(row: Frame, old: Value, new: Value) -> Value:
        def holds(predicate: Node, value: Value) -> bool:
            return bool(tests[id(predicate)](row.enter([value]))[0])

        return diff.changed(node, old, new, holds, row.run.budget)

    return lambda frame: list(map(changed, frame.rows(), before(frame), after(frame)))
