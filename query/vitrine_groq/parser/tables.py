"""The grammar as Lark compiles it, in plain data.

Importing Lark and building the tables takes longer than the rest of `vitrine query`. So the result is kept beside
Python's bytecode, in the same format and trusted as much, and is built again whenever the grammar or this file changes.
"""

import marshal
import os
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

GRAMMAR = Path(__file__).with_name("grammar.lark")
CACHE = Path(__file__).with_name("__pycache__") / "grammar.tables"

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


def load_tables(cache: Path = CACHE) -> Tables:
    grammar = GRAMMAR.read_text(encoding="utf-8")
    sources = grammar, Path(__file__).read_bytes()
    with suppress(OSError, EOFError, ValueError, TypeError):
        built_from, fields = marshal.loads(cache.read_bytes())
        if built_from == sources:
            return Tables(*fields)
    tables = _compile(grammar)
    with suppress(OSError):  # a read-only installation builds them at each start
        cache.parent.mkdir(exist_ok=True)
        draft = cache.with_suffix(f".{os.getpid()}")
        draft.write_bytes(marshal.dumps((sources, tuple(tables))))
        draft.replace(cache)
    return tables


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
