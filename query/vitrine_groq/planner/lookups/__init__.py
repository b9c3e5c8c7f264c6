"""Which conditions an index can answer. One kind of condition to a module."""

from collections.abc import Sequence

from vitrine_groq.planner.lookups import alternatives, equality, joins, ranges, references, words
from vitrine_groq.planner.lookups.base import Lookup
from vitrine_groq.syntax import Node, Or

_RULES = (equality.lookup, references.lookup, words.lookup, words.negation, alternatives.fixed)
# Once one lookup has found few enough documents, the indexes of the later ones are not even built.
_KINDS_IN_ORDER = ("fixed", "id", "references", "elements", "values", "words", "union", "range", "join", "negation")


def lookups_for(conditions: Sequence[Node], skip: int = -1) -> list[tuple[Lookup, list[int]]]:
    """Each lookup with the positions of the conditions that it answers, the most selective kinds first."""
    found: list[tuple[Lookup, list[int]]] = []
    bounded: dict[Node, tuple[list[ranges.Bound], list[int]]] = {}
    for position, condition in enumerate(conditions):
        if position == skip:
            continue
        if lookup := _lookup(condition):
            found.append((lookup, [position]))
        elif bounds := ranges.bounds(condition):
            limits, positions = bounded.setdefault(bounds[0], ([], []))
            limits += bounds[1]
            positions.append(position)
        elif lookup := equality.flag(condition):
            found.append((lookup, [position]))
    found += [(ranges.lookup(key, limits), positions) for key, (limits, positions) in bounded.items()]
    return sorted(found, key=lambda pair: _KINDS_IN_ORDER.index(pair[0].kind))


def _lookup(condition: Node) -> Lookup | None:
    if type(condition) is Or:
        return alternatives.lookup(condition, lookups_for)
    for rule in _RULES:
        if lookup := rule(condition):
            return lookup
    return joins.lookup(condition, _best)


def _best(condition: Node) -> Lookup | None:
    return next((lookup for lookup, _ in lookups_for([condition])), None)
