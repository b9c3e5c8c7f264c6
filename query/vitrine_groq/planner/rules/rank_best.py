"""`... | score(a) [_score > 0] | order(_score desc) [0...10]` needs only its best few rows, and sorts them once."""

from dataclasses import replace

from vitrine_groq import syntax as s

SCORE = s.Attribute(s.This(), "_score")
_BEST_FIRST = s.SortKey(SCORE, descending=True)
_POSITIVE = s.Comparison(">", SCORE, s.Literal(0))


@s.node
class Ranked(s.Score):
    """A score() of which only some rows are wanted."""

    positive: bool = False
    """Only those that scored above zero."""
    limit: int | None = None
    ties: bool = False
    """With the first `limit`, all that tie with the last of them."""


s.SCOPED_FIELDS[Ranked] = "terms"


def only_positive(node: s.Filter) -> s.Node | None:
    return _narrowed(node.base, positive=True) if node.predicate == _POSITIVE else None


def already_ordered(node: s.Order) -> s.Node | None:
    return node.base if node.keys == (_BEST_FIRST,) and _narrowed(node.base) else None


def under_slice(node: s.Slice) -> s.Node | None:
    base = _limited(node.base, node.end + node.inclusive) if node.start >= 0 and node.end >= 0 else None
    return base and replace(node, base=base)


def under_element(node: s.Element) -> s.Node | None:
    base = _limited(node.base, node.index + 1) if node.index >= 0 else None
    return base and replace(node, base=base)


def as_syntax(node: Ranked) -> s.Node:
    """The node as ordinary syntax, for `explain` to print."""
    score = s.Score(node.base, node.terms)
    rows = s.Filter(score, _POSITIVE) if node.positive else score
    return rows if node.limit is None else s.Call("best", (s.Literal(node.limit), rows))


def _limited(array: s.Node, limit: int) -> s.Node | None:
    if type(array) is s.Map:
        base = _limited(array.base, limit)
    elif type(array) is s.Order and array.keys[0] == _BEST_FIRST:
        base = _narrowed(array.base, limit=limit, ties=True)
    else:
        return _narrowed(array, limit=limit)
    return base and replace(array, base=base)


def _narrowed(array: s.Node, positive: bool = False, limit: int | None = None, ties: bool = False) -> s.Node | None:
    """The array as a Ranked with these options. None unless it is an uncut score() whose `_score` is unchanged."""
    match array:
        case Ranked(base, terms, was_positive, was_limit):
            return Ranked(base, terms, positive or was_positive, limit, ties) if was_limit is None else None
        case s.Score(base, terms):
            return Ranked(base, terms, positive, limit, ties)
        case s.Map(base, s.Projection(s.Item(), body)) if _keeps_score(body):
            narrowed = _narrowed(base, positive, limit, ties)
            return narrowed and replace(array, base=narrowed)
    return None


def _keeps_score(body: s.Object) -> bool:
    sources = [entry for entry in body.entries if type(entry) is not s.Entry or entry.name == "_score"]
    return sources[-1:] in ([s.Entry("_score", SCORE)], [s.Spread(s.This())])
