"""score()."""

from query.budget import ENTRY_BYTES, OBJECT_BYTES
from query.compiler.arrays import each_element, over_arrays
from query.compiler.dispatch import Compiler, compiles
from query.compiler.frame import Evaluator, Frame
from query.sorting import paced_sort
from query.syntax import Score
from query.values import Value


@compiles(Score)
def _score(node: Score, compile: Compiler) -> Evaluator:
    terms = [compile.test(term) for term in node.terms]

    def scored(row: Frame, array: list[Value]) -> list[Value]:
        objects = [value for value in array if type(value) is dict]
        columns = [each_element(row, [objects], term) for term in terms]
        row.run.budget.spend(OBJECT_BYTES * len(objects) + ENTRY_BYTES * sum(map(len, objects)))
        results = [{**each, "_score": sum(map(bool, hits))} for each, *hits in zip(objects, *columns, strict=True)]
        return paced_sort(results, row.run.budget, lambda each: each["_score"], reverse=True)

    return over_arrays(node.base, lambda frame, arrays: list(map(scored, frame.rows(), arrays)), compile)
