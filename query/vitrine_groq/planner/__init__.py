"""Rewrites a syntax tree into a plan that gives the same result with less work."""

from collections.abc import Callable
from typing import Any

from vitrine_groq import syntax as s
from vitrine_groq.budget import Budget
from vitrine_groq.planner.plan import is_leaf
from vitrine_groq.planner.rules import (
    count_documents,
    distinct_values,
    hoist_invariants,
    merge_filters,
    order_in_scan,
    project_late,
    rank_best,
    split_once,
    stop_early,
)

Rule = Callable[[Any], s.Node | None]

# Each node is offered to the rules for its type, children first. What a rule returns is offered again.
RULES: dict[type[s.Node], tuple[Rule, ...]] = {
    s.Everything: (merge_filters.start_scan,),
    s.ArrayCoerce: (merge_filters.skip_coercion,),
    s.Filter: (rank_best.only_positive, merge_filters.merge, project_late.filter_first),
    s.Order: (rank_best.already_ordered, order_in_scan.merge, project_late.order_first),
    s.Slice: (rank_best.under_slice, project_late.slice_first, stop_early.under_slice),
    s.Element: (rank_best.under_element, stop_early.under_element, split_once.one_piece),
    s.Call: (count_documents.count, distinct_values.first_of_each),
    s.Comparison: (stop_early.under_comparison,),
}


def make_plan(tree: s.Node, budget: Budget, *, looped: bool = False) -> s.Node:
    """`looped` says that the whole tree will be evaluated for many values of `@`."""

    def rewrite(node: s.Node) -> s.Node:
        budget.tick()
        for rule in RULES.get(type(node), ()):
            if (better := rule(node)) is not None:
                return rewrite(better)
        return node

    def visit(node: s.Node) -> s.Node:
        return node if is_leaf(node) else rewrite(s.rebuild(node, visit))

    return hoist_invariants.hoist(visit(tree), budget, looped=looped)
