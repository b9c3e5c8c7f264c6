"""The `match` operator."""

from query.compiler.calls import apply_to_rows
from query.compiler.dispatch import Compiler
from query.compiler.frame import Evaluator
from query.syntax import Comparison
from query.text.matching import matches, pattern_of


def compile_match(node: Comparison, compile: Compiler) -> Evaluator:
    left = compile(node.left)
    if pattern := compile.constant(node.right):
        return lambda frame: apply_to_rows(pattern_of(pattern(frame)).matches, [left(frame)], frame.run.budget)
    right = compile(node.right)
    return lambda frame: apply_to_rows(matches, [left(frame), right(frame)], frame.run.budget)
