"""The grammar as Lark compiles it, in plain data.

Importing Lark and building the tables takes longer than the rest of `vitrine query`, so `query/build_hook.py` does it
when the package is built. That runs this file by its path, so it imports nothing from the package.
"""

import json
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

GRAMMAR = Path(__file__).with_name("grammar.lark")
BUILT = Path(__file__).with_name("tables.json")

Reduction = tuple[str, str | None, tuple[str, ...]]
"""A rule's name, the name of the method that builds its value (if any), and the symbols that it replaces."""


class Tables(NamedTuple):
    patterns: dict[str, str]
    """The regular expression of each named terminal, in the order in which to try them."""
    symbols: dict[str, str]
    """The terminal that each fixed piece of text is."""
    states: dict[int, dict[str, int | Reduction]]
    """For each state and next symbol, the state to shift to or the reduction to make."""
    start: int
    end: int


def load_tables(built: Path = BUILT) -> Tables:
    """In a checkout whose grammar has changed since it was installed, this compiles them, and writes nothing."""
    grammar = GRAMMAR.read_text(encoding="utf-8")
    with suppress(FileNotFoundError):
        saved = json.loads(built.read_bytes())
        if saved["grammar"] == grammar:
            reductions = [(name, method, tuple(symbols)) for name, method, symbols in saved["reductions"]]
            states = {
                int(state): {symbol: target if target >= 0 else reductions[~target] for symbol, target in row.items()}
                for state, row in saved["states"].items()
            }
            return Tables(saved["patterns"], saved["symbols"], states, saved["start"], saved["end"])
    return _compile(grammar)


def write_tables(path: Path) -> None:
    """A reduction is written as a negative number: the bitwise complement of its place in `reductions`."""
    grammar = GRAMMAR.read_text(encoding="utf-8")
    tables = _compile(grammar)
    places: dict[Reduction, int] = {}

    def number(target: int | Reduction) -> int:
        return target if isinstance(target, int) else ~places.setdefault(target, len(places))

    states = {state: {symbol: number(target) for symbol, target in row.items()} for state, row in tables.states.items()}
    saved = {**tables._asdict(), "states": states, "reductions": list(places), "grammar": grammar}
    path.write_text(json.dumps(saved), encoding="utf-8")


def _compile(grammar: str) -> Tables:
    from lark import Lark

    lark = Lark(grammar, start="query", parser="lalr", lexer="basic")
    table = lark.parse_interactive("").parser_state.parse_conf.parse_table
    terminals = sorted(lark.terminals, key=lambda terminal: -terminal.priority)
    reductions = {rule: _reduction(rule) for rule in lark.rules}
    return Tables(
        {str(each.name): each.pattern.value for each in terminals if each.pattern.type == "re"},
        {each.pattern.value: str(each.name) for each in terminals if each.pattern.type == "str"},
        {
            state: {str(symbol): reductions.get(target, target) for symbol, (_, target) in actions.items()}
            for state, actions in table.states.items()
        },
        table.start_states["query"],
        table.end_states["query"],
    )


def _reduction(rule: Any) -> Reduction:
    name, symbols = str(rule.origin.name), tuple(str(symbol.name) for symbol in rule.expansion)
    has_no_method = name.startswith("_") or (rule.options.expand1 and len(symbols) == 1)
    return name, str(rule.alias) if rule.alias else None if has_no_method else name, symbols
