"""What makes a query invalid although its syntax is right."""

from collections.abc import Callable

from vitrine_groq.errors import Invalid, LimitError
from vitrine_groq.functions import FUNCTIONS
from vitrine_groq.syntax import (
    And,
    ArrayCoerce,
    Call,
    Comparison,
    Element,
    Filter,
    Map,
    Node,
    OpenSlice,
    Or,
    Order,
    Projection,
    Score,
    Slice,
    children,
)

MAX_DEPTH = 200

RANKING_FUNCTIONS = {"boost": 2, "text::query": 1, "text::semanticSimilarity": 1}
"""With their arities. They have a meaning only in their place, so the compiler has them and the registry does not."""

_NO_DELTA = "compares two versions of a document in a webhook, and has no meaning in a query"
_REFUSED = {
    "order": "follows a pipe, as in `*[...] | order(title)`",
    "score": 'follows a pipe, as in `*[...] | score(title match "word")`',
    "before": _NO_DELTA,
    "after": _NO_DELTA,
    "delta::": _NO_DELTA,
    "documents::": "reads outside this content, so it is not available",
    "media::": "reads outside this content, so it is not available",
    "user::": "needs a Sanity user, so it is not available",
}


def check_call(name: str, count: int, at: int) -> None:
    if declared := FUNCTIONS.get(name):
        check_arity(name, count, declared.least, declared.most, at)
    elif arity := RANKING_FUNCTIONS.get(name):
        check_arity(name, count, arity, arity, at)
    else:
        raise Invalid(_why_unknown(name), at)


def check_arity(name: str, count: int, least: int, most: int | None, at: int) -> None:
    if count < least or (most is not None and count > most):
        wanted = f"at least {least}" if most is None else str(least) if least == most else f"{least} or {most}"
        raise Invalid(f"{name}() takes {wanted} argument{'s' * ((most or least) != 1)}, not {count}", at)


def _why_unknown(name: str) -> str:
    from difflib import get_close_matches

    if reason := _REFUSED.get(name) or _REFUSED.get(name.partition("::")[0] + "::"):
        return f"{name}() {reason}"
    name = name[:80]
    known = [*FUNCTIONS, *RANKING_FUNCTIONS, "select"]
    near = [each for each in known if each.endswith(f"::{name}")] or get_close_matches(name, known, 1)
    return f"There is no function {name}()" + (f". Did you mean {near[0]}()?" if near else "")


def check_scorable(base: Node, at: int) -> None:
    while isinstance(base, Filter | Slice | OpenSlice | ArrayCoerce | Order):
        base = base.base
    if isinstance(base, Element | Projection) or (type(base) is Map and type(base.each) is Projection):
        raise Invalid("score() ranks whole documents, so it comes before any projection or element access", at)


def check_ranking(node: Node, tick: Callable[[], None], scoring: bool = False) -> None:
    """`scoring` says that the node's value is a term of score()."""
    tick()
    inside = children(node)
    terms = 0  # how many of the leading children are terms too
    if type(node) is Score:
        check_ranking(inside.pop(0), tick)
        terms = len(inside)
    elif isinstance(node, And | Or):
        terms = len(inside) * scoring
    elif type(node) is Comparison and node.operator == "match":
        if type(node.right) is Call and node.right.name == "text::query":
            inside = [node.left, *node.right.arguments]
    elif type(node) is Call and node.name in RANKING_FUNCTIONS:
        if node.name == "text::query":
            raise Invalid("text::query() can only be the right side of `match`", node.at)
        if not scoring:
            raise Invalid(f"{node.name}() can only be a term of score()", node.at)
        terms = int(node.name == "boost")
    for position, child in enumerate(inside):
        check_ranking(child, tick, position < terms)


def check_depth(root: Node, text: str, tick: Callable[[], None]) -> None:
    level = [root]
    for _ in range(MAX_DEPTH):
        below: list[Node] = []
        for node in level:
            tick()
            below += children(node)
        level = below
        if not level:
            return
    raise too_deep(text, level[0].at)


def too_deep(text: str, at: int) -> LimitError:
    """An object is two levels of the tree, since its entries are nodes too, and a projection is three."""
    limits = f"{MAX_DEPTH // 3} projections, {MAX_DEPTH // 2} objects, or {MAX_DEPTH} arrays or operators"
    return LimitError(f"The query is nested too deeply. It must have fewer than {limits} inside each other", text, at)
