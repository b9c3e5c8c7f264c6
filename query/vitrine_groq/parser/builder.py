"""Makes the syntax tree during the parse. Each method is given all the parts of the grammar rule of its name."""

from typing import Any

from vitrine_groq import syntax as s
from vitrine_groq.errors import Invalid
from vitrine_groq.operators import SIGNS
from vitrine_groq.parser.lexer import Token
from vitrine_groq.parser.literals import constant, unquote
from vitrine_groq.parser.traversals import Step, build_traversal
from vitrine_groq.parser.validation import RANKING_FUNCTIONS, check_arity, check_call, check_scorable
from vitrine_groq.values import NUMBERS, number

Parts = list[Any]
Range = tuple[s.Node, s.Node, bool]


class TreeBuilder:
    def query(self, parts: Parts) -> Any:
        return parts[-1]

    def signature(self, parts: Parts) -> Token:
        _, name, _, parameter, *rest = parts
        if len(rest) > 1:
            raise Invalid("A custom function takes exactly one parameter", rest[1].at)
        name.state.local = parameter.text[1:]
        name.state.definitions = name.state.definitions or {}
        return name  # type: ignore[no-any-return]

    def definition(self, parts: Parts) -> None:
        token, _, body, _ = parts
        name, state = _function_name(token), token.state
        if name in state.definitions or name == "select":
            raise Invalid(f"{name}() is already defined", token.at)
        state.definitions[name] = (state.local, body)
        state.local = None

    # Operators

    def either(self, parts: Parts) -> s.Node:
        return s.Or(tuple(parts[::2]), at=parts[1].at)

    def both(self, parts: Parts) -> s.Node:
        return s.And(tuple(parts[::2]), at=parts[1].at)

    def comparison(self, parts: Parts) -> s.Node:
        left, operator, right = parts
        return s.Comparison(operator.text, left, right, at=operator.at)

    def range(self, parts: Parts) -> Range:
        start, dots, end = parts
        return start, end, dots.text == ".."

    def in_range(self, parts: Parts) -> s.Node:
        start, end, inclusive = parts[2] if len(parts) == 3 else parts[3]
        return s.InRange(parts[0], start, end, inclusive, at=parts[1].at)

    def arithmetic(self, parts: Parts) -> s.Node:
        return s.Arithmetic(tuple(operator.text for operator in parts[1::2]), tuple(parts[::2]), at=parts[1].at)

    def prefix(self, parts: Parts) -> s.Node:
        operator, operand = parts
        if operator.text == "!":
            return s.Not(operand, at=operator.at)
        if type(operand) is s.Literal and type(operand.value) in NUMBERS:
            return s.Literal(SIGNS[operator.text](operand.value), at=operator.at)
        return s.Sign(operator.text, operand, at=operator.at)

    # Traversals

    def traversal(self, parts: Parts) -> s.Node:
        return build_traversal(parts[0], _steps(parts), over_array=False)

    def array_traversal(self, parts: Parts) -> s.Node:
        return build_traversal(parts[0], _steps(parts), over_array=True)

    def dot(self, parts: Parts) -> list[Step]:
        return [(s.Attribute, (parts[1].text,), parts[1].at)]

    def arrow(self, parts: Parts) -> list[Step]:
        dereference: list[Step] = [(s.Dereference, (), parts[0].at)]
        return dereference + self.dot(parts) if len(parts) > 1 else dereference

    def coercion(self, parts: Parts) -> list[Step]:
        return [(s.ArrayCoerce, (), parts[0].at)]

    def bracket(self, parts: Parts) -> list[Step]:
        opening, inside, _ = parts
        value = _constant(inside, opening)
        if type(value) is str:
            return [(s.Attribute, (value,), inside.at)]
        if type(value) is float:
            raise Invalid("An index must be a whole number", inside.at)
        return [(s.Element, (value,), opening.at) if type(value) is int else (s.Filter, (inside,), opening.at)]

    def slice(self, parts: Parts) -> list[Step]:
        opening, (start, end, inclusive), _ = parts
        bounds = _constant(start, opening), _constant(end, opening)
        if type(bounds[0]) is int and type(bounds[1]) is int:
            return [(s.Slice, (*bounds, inclusive), opening.at)]
        for bound in start, end:
            # Without the parameters' values, any number will do to show that the bound would be a constant.
            stand_ins = {node.name: 1 for node in s.walk(bound) if type(node) is s.Parameter}
            is_open = stand_ins and opening.state.params is None and constant(bound, stand_ins) is not None
            if not is_open and type(_constant(bound, opening)) is not int:
                raise Invalid("A slice's bounds must be whole numbers, or parameters that are", bound.at)
        return [(s.OpenSlice, (start, end, inclusive), opening.at)]

    def projection(self, parts: Parts) -> list[Step]:
        return [(s.Projection, (parts[-1],), parts[-1].at)]

    # Values

    def name(self, parts: Parts) -> s.Node:
        text, at = parts[0].text, parts[0].at
        return s.Literal(s.KEYWORDS[text], at=at) if text in s.KEYWORDS else s.Attribute(s.This(at=at), text, at=at)

    def number(self, parts: Parts) -> s.Node:
        return s.Literal(number(float(parts[0].text)), at=parts[0].at)

    def string(self, parts: Parts) -> s.Node:
        return s.Literal(unquote(parts[0].text, parts[0].at), at=parts[0].at)

    def parameter(self, parts: Parts) -> s.Node:
        name, state = parts[0].text[1:], parts[0].state
        if state.params is not None and name not in state.params and name != state.local:
            raise Invalid(f"The query uses ${name}, but no such parameter was given", parts[0].at)
        return s.Parameter(name, at=parts[0].at)

    def this(self, parts: Parts) -> s.Node:
        return s.This(at=parts[0].at)

    def parent(self, parts: Parts) -> s.Node:
        return s.Parent(parts[0].text.count("^"), at=parts[0].at)

    def everything(self, parts: Parts) -> s.Node:
        return s.Everything(at=parts[0].at)

    def group(self, parts: Parts) -> Any:
        return parts[1]

    def array(self, parts: Parts) -> s.Node:
        return s.Array(tuple(parts[1:-1:2]), at=parts[0].at)

    def object(self, parts: Parts) -> s.Node:
        return s.Object(tuple(parts[1:-1:2]), at=parts[0].at)

    def spread(self, parts: Parts) -> s.Node:
        return s.Spread(parts[1] if len(parts) > 1 else s.This(at=parts[0].at), at=parts[0].at)

    def named_entry(self, parts: Parts) -> s.Node:
        name, _, value = parts
        return s.Entry(unquote(name.text, name.at), value, at=name.at)

    def bare_entry(self, parts: Parts) -> s.Node:
        value = parts[0]
        name = s.implied_name(value)
        if name is None:
            raise Invalid('This value needs a name, as in `"name": value`', s.origin(value).at)
        return s.Entry(name, value, at=value.at)

    def pair(self, parts: Parts) -> s.Node:
        return s.Pair(parts[0], parts[2], at=parts[1].at)

    # Calls

    def sort_key(self, parts: Parts) -> s.Node:
        return s.SortKey(parts[0], parts[1].text == "desc", at=parts[1].at)

    def call(self, parts: Parts) -> s.Node:
        token, arguments = parts[0], parts[2:-1:2]
        name = _function_name(token)
        if name == "select":
            return _select(arguments, token.at)
        if token.state.definitions is None:  # otherwise it is checked once all the definitions are known
            check_call(name, len(arguments), token.at)
        if name in RANKING_FUNCTIONS:
            token.state.has_ranking = True
        return s.Call(name, tuple(map(_plain, arguments)), at=token.at)

    def pipe(self, parts: Parts) -> s.Node:
        base, token, arguments = parts[0], parts[2], parts[4:-1:2]
        name = _function_name(token)
        if name not in ("order", "score"):
            raise Invalid(f"Only order() and score() can follow a pipe, not {name}()", token.at)
        check_arity(name, len(arguments), 1, None, token.at)
        if name == "score":
            check_scorable(base, token.at)
            return s.Score(base, tuple(map(_plain, arguments)), at=token.at)
        keys = [key if type(key) is s.SortKey else s.SortKey(_plain(key), False, at=key.at) for key in arguments]
        return s.Order(base, tuple(keys), at=token.at)

    def releases(self, parts: Parts) -> s.Node:
        """Spelt out, so that `*` and `->` remain the only ways to a document."""
        at = parts[0].at
        is_release = s.Comparison("==", s.Attribute(s.This(), "_type", at=at), s.Literal("system.release", at=at))
        return s.Filter(s.Everything(at=at), is_release, at=at)

    def diff(self, parts: Parts) -> s.Node:
        return s.Diff(parts[0].text.endswith("Only"), parts[2], parts[4], parts[6], at=parts[0].at)

    def select_field(self, parts: Parts) -> s.Node:
        return s.SelectField(parts[0] if len(parts) > 1 else s.Item(), parts[-1].text, at=parts[-1].at)

    def select_anywhere(self, parts: Parts) -> s.Node:
        if parts[0].text != "anywhere":
            raise Invalid("The only function in a selector is anywhere()", parts[0].at)
        return s.SelectAnywhere(s.Item(), parts[2], at=parts[0].at)

    def select_union(self, parts: Parts) -> s.Node:
        base, parts = (s.Item(), parts) if type(parts[0]) is Token else (parts[0], parts[2:])
        return s.SelectUnion(base, tuple(parts[1::2]), at=parts[0].at)

    def select_items(self, parts: Parts) -> s.Node:
        base, opening = parts[:2]
        inside = parts[2] if len(parts) == 4 else s.Literal(True)
        value = _constant(inside, opening)
        if type(value) in NUMBERS:
            raise Invalid("A selector cannot pick an element by its index", inside.at)
        return s.SelectField(base, value, at=inside.at) if type(value) is str else s.SelectItems(base, inside)


def _steps(parts: Parts) -> list[Step]:
    return parts[1] if len(parts) == 2 else [step for steps in parts[1:] for step in steps]


def _constant(expression: s.Node, token: Token) -> Any:
    state = token.state
    if state.local is not None and not isinstance(expression, s.Literal):
        # A custom function's parameter hides the query's parameter of that name.
        return constant(expression, {**(state.params or {}), state.local: None})
    return constant(expression, state.params or {})


def _function_name(token: Token) -> str:
    return token.text if token.type == "NAME" else "".join(token.text.split()).removeprefix("global::")


def _plain(argument: s.Node) -> s.Node:
    if type(argument) is s.Pair:
        raise Invalid("`=>` belongs in select() or in a projection", argument.at)
    if type(argument) is s.SortKey:
        raise Invalid("`asc` and `desc` belong in order()", argument.at)
    return argument


def _select(arguments: Parts, at: int) -> s.Node:
    has_fallback = arguments and type(arguments[-1]) is not s.Pair
    fallback = _plain(arguments.pop()) if has_fallback else s.Literal(None, at=at)
    for branch in arguments:
        if type(branch) is not s.Pair:
            raise Invalid("In select(), only the last argument may lack `condition =>`", branch.at)
    return s.Select(tuple(arguments), fallback, at=at)
