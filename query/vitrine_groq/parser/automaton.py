"""Runs Lark's LALR tables. It is twice as fast as Lark's own loop, as most reductions here need no call."""

from collections.abc import Callable, Iterable
from typing import Any

from vitrine_groq.parser.lexer import END, Token
from vitrine_groq.parser.tables import Reduction, Tables

Build = Callable[[list[Any]], Any]
State = dict[str, Any]


class Unexpected(Exception):
    def __init__(self, token: Token) -> None:
        super().__init__(token.text)
        self.token = token


class Automaton:
    def __init__(self, tables: Tables, builder: object) -> None:
        states: dict[int, State] = {number: {} for number in tables.states}
        actions: dict[int | Reduction, Any] = dict(states.items())
        for number, targets in tables.states.items():
            for symbol, target in targets.items():
                if not isinstance(target, int) and target not in actions:
                    actions[target] = (target[0], len(target[2]), _build(target, builder))
                states[number][symbol] = actions[target]
        self._start = states[tables.start]
        states[tables.end][END] = {}  # shifting the end marker accepts

    def run(self, tokens: Iterable[Token]) -> Any:
        state = self._start
        below: list[State] = []
        values: list[Any] = []
        for token in tokens:
            kind = token.type
            action = state.get(kind)
            while type(action) is tuple:
                name, size, build = action
                if build is not None:
                    values[-size:] = [build(values[-size:])]
                    del below[len(values) :]
                state = below[-1][name]
                action = state.get(kind)
            if action is None:
                raise Unexpected(token)
            below.append(state)
            values.append(token)
            state = action
        return values[0]

    def expected_after(self, tokens: Iterable[Token]) -> set[str]:
        """LALR merges states, so one may list a symbol that fails a few reductions later. Hence each is tried."""
        stack = [self._start]
        for token in tokens:
            _advance(stack, token.type)
        return {symbol for symbol in stack[-1] if _advance(stack.copy(), symbol)}


def _advance(stack: list[State], symbol: str) -> bool:
    while type(action := stack[-1].get(symbol)) is tuple:
        name, size, _ = action
        del stack[-size:]
        stack.append(stack[-1][name])
    if action is not None:
        stack.append(action)
    return action is not None


def _build(reduction: Reduction, builder: object) -> Build | None:
    """As in Lark, the parts of a rule whose name starts with `_` become parts of the rule that uses it."""
    name, method, symbols = reduction
    if method is None and not name.startswith("_"):
        return None
    finish: Build = getattr(builder, method) if method else lambda parts: parts
    inlined = [position for position, symbol in enumerate(symbols) if symbol[0] == "_" and not symbol.isupper()]
    if not inlined:
        return finish
    grows_in_place = inlined[0] == 0  # which keeps a long list linear
    spliced = inlined[grows_in_place:][::-1]

    def build(parts: list[Any]) -> Any:
        for position in spliced:
            parts[position : position + 1] = parts[position]
        if grows_in_place:
            parts[0] += parts[1:]
            return finish(parts[0])
        return finish(parts)

    return build
