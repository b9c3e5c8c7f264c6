"""A plan in words. It shows what the planner may use, and nothing of the documents."""

from collections.abc import Iterator

from vitrine_groq import syntax as s
from vitrine_groq.parser.printer import to_groq
from vitrine_groq.planner.plan import Count, Given, Once, Piece, Scan, Top, Unique
from vitrine_groq.planner.routes import Routes
from vitrine_groq.planner.rules import rank_best


def explain(plan: s.Node) -> str:
    explainer = _Explainer()
    lines = [f"result: {explainer.text(plan)}"]
    for number, scan in enumerate(explainer.scans, start=1):  # The list grows as sub-queries are met.
        lines += [f"$scan{number}:", *(f"  {step}" for step in explainer.steps(scan))]
    return "\n".join(lines)


class _Explainer:
    def __init__(self) -> None:
        self.scans: list[Scan] = []
        self._numbers: dict[int, int] = {}

    def text(self, *nodes: s.Node, separator: str = " && ") -> str:
        return separator.join(to_groq(self._printable(node)) for node in nodes)

    def steps(self, scan: Scan) -> Iterator[str]:
        routes = Routes(scan)
        yield f"documents of type {self.text(routes.type)}" if routes.type else "all documents"
        answered = {routes.typed}
        for lookup, positions in routes.lookups:
            yield f"index ({lookup.kind}): {self.text(*(routes.plain[place] for place in positions))}"
            answered.update(positions)
        for condition in [*(each for place, each in enumerate(routes.plain) if place not in answered), *routes.others]:
            yield f"test: {self.text(condition)}"
        if routes.walk:
            yield f"index (order): {self.text(routes.walk)}"
        if scan.order:
            yield f"sort: {self.text(*scan.order, separator=', ')}"
        if scan.distinct:
            yield f"first for each: {self.text(scan.distinct)}"
        if scan.limit is not None:
            yield f"keep the last {scan.limit}" if scan.from_end else f"stop after {scan.limit}"

    def _printable(self, node: s.Node) -> s.Node:
        if type(node) is Scan:
            if id(node) not in self._numbers:
                self.scans.append(node)
                self._numbers[id(node)] = len(self.scans)
            return s.Parameter(f"scan{self._numbers[id(node)]}")
        if type(node) is Given:
            return self._printable(node.value)
        if type(node) is Once and type(node.value) is s.Array:
            return self._printable(node.value)
        match node := s.rebuild(node, self._printable):
            case Once(value):
                return s.Call("once", (value,))
            case rank_best.Ranked():
                return rank_best.as_syntax(node)
            case Count(scan):
                return s.Call("count", (scan,))
            case Unique(scan):
                return s.Call("unique", (scan,))
            case Piece(text, separator, index):
                return s.Element(s.Call("string::split", (text, s.Literal(separator))), index)
            case Top(base, keys, limit):
                return s.Call("top", (s.Literal(limit), s.Order(base, keys)))
        return node
