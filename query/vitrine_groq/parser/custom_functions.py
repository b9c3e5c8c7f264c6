"""Inlines the functions that a query defines with `fn`.

A body is a traversal that starts from the parameter, uses it nowhere else, and never looks out with `^`. So the
argument can take the parameter's place with no change of meaning.
"""

from vitrine_groq.errors import Invalid, LimitError
from vitrine_groq.parser.lexer import ParseState
from vitrine_groq.parser.validation import MAX_DEPTH, check_arity, check_call, check_depth, check_ranking, too_deep
from vitrine_groq.syntax import Call, Node, Parameter, Parent, origin, rebuild, transform_scoped, walk

MAX_EXPANDED_NODES = 200_000


class Inliner:
    def __init__(self, state: ParseState) -> None:
        self._state = state
        self._definitions = state.definitions or {}
        self._calling: list[str] = []
        self._depth = self._nodes = 0

    def inline(self, root: Node) -> Node:
        for name, (parameter, body) in self._definitions.items():
            check_depth(body, self._state.text, self._state.tick)
            _check_body(name, parameter, body)
        for name, (_, body) in self._definitions.items():
            check_ranking(self._expand_body(name, body.at), self._state.tick)
        self._nodes = 0
        return self._expand(root)

    def _expand(self, node: Node) -> Node:
        self._nodes += 1
        self._depth += 1
        self._state.tick()
        if self._depth > MAX_DEPTH:
            raise too_deep(self._state.text, node.at)
        if self._nodes > MAX_EXPANDED_NODES:
            message = f"The custom functions expand to more than {MAX_EXPANDED_NODES:,} terms"
            raise LimitError(message, self._state.text, node.at)
        node = rebuild(node, self._expand)
        if type(node) is Call and node.name in self._definitions:
            check_arity(node.name, len(node.arguments), 1, 1, node.at)
            node = _starting_from(self._expand_body(node.name, node.at), node.arguments[0])
        elif type(node) is Call:
            check_call(node.name, len(node.arguments), node.at)
        self._depth -= 1
        return node

    def _expand_body(self, name: str, at: int) -> Node:
        if name in self._calling:
            raise Invalid(f"{name}() calls itself, which a custom function may not", at)
        self._calling.append(name)
        body = self._expand(self._definitions[name][1])
        self._calling.pop()
        return body


def _check_body(name: str, parameter: str, body: Node) -> None:
    start = origin(body)
    if start is body or start != Parameter(parameter):
        raise Invalid(f"The body of {name}() must traverse its parameter, as in `${parameter}->{{title}}`", start.at)
    for node in walk(body):
        if type(node) is Parameter and node.name == parameter and node is not start:
            raise Invalid(f"{name}() may use ${parameter} only once", node.at)

    def refuse_looking_out(node: Node, scopes: int) -> Node:
        if type(node) is Parent and node.levels >= scopes:
            raise Invalid(f"`^` cannot look outside {name}()", node.at)
        return node

    transform_scoped(body, refuse_looking_out)


def _starting_from(traversal: Node, start: Node) -> Node:
    base = getattr(traversal, "base", None)
    if base is None:
        return start
    return rebuild(traversal, lambda child: _starting_from(child, start) if child is base else child)
