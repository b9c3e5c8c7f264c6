"""From text to a checked syntax tree."""

from collections.abc import Callable, Mapping
from functools import cache
from itertools import takewhile

from vitrine_groq.errors import Invalid, LimitError, QueryError
from vitrine_groq.operators import COMPARISONS
from vitrine_groq.parser.automaton import Automaton, Unexpected
from vitrine_groq.parser.builder import TreeBuilder
from vitrine_groq.parser.custom_functions import Inliner
from vitrine_groq.parser.lexer import END, Lexer, ParseState, Token
from vitrine_groq.parser.tables import load_tables
from vitrine_groq.parser.validation import MAX_DEPTH, check_depth, check_ranking, too_deep
from vitrine_groq.syntax import Node
from vitrine_groq.values import Json

MAX_QUERY_LENGTH = 102_400
"""Room for 100,000 characters and a little more: the official test suite has a string of that length in a query."""

_MISTAKES = {
    "=": "To compare, write `==`",
    "and": "Write `&&`",
    "or": "Write `||`",
    "not": "Write `!(...)`",
    "like": "Write `match`",
    "contains": 'Write `"item" in array`, or `text match "word"`',
    "is": "Write `defined(...)` or `== null`",
    "order": "Write `| order(...)`",
    "limit": "Write a slice, such as `[0...10]`",
    ":": 'A name in a projection needs quotes, as in `"name": value`',
    "asc": "It belongs in order(), with parentheses around any `&&` or `||`",
    "desc": "It belongs in order(), with parentheses around any `&&` or `||`",
}


def parse(text: str, params: Mapping[str, Json] | None = None, tick: Callable[[], None] = lambda: None) -> Node:
    """What a bracket means can depend on a parameter's value, so a tree that is to be run needs `params`.

    Without them the query is only checked. `tick` is called now and then during a long one.
    """
    if len(text) > MAX_QUERY_LENGTH:
        raise LimitError(f"The query has {len(text):,} characters, and the limit is {MAX_QUERY_LENGTH:,}.")
    state = ParseState(text, params, tick)
    try:
        return _read(state)
    except Invalid as fault:
        raise QueryError(fault.message, text, fault.offset) from None
    except Unexpected as error:
        raise _syntax_error(error.token, state) from None
    except RecursionError:  # from a constant in brackets, which is worked out before the tree's depth is known
        raise too_deep(text, 0) from None


def _read(state: ParseState) -> Node:
    lexer, automaton = _lexer_and_automaton()
    tree: Node = automaton.run(lexer.tokens(state))
    if state.definitions is not None:
        tree = Inliner(state).inline(tree)
    # A token adds fewer than three levels, so a short query cannot be too deep.
    if state.definitions is not None or state.token_count * 3 > MAX_DEPTH:
        check_depth(tree, state.text, state.tick)
    if state.has_ranking:
        check_ranking(tree, state.tick)
    return tree


@cache
def _lexer_and_automaton() -> tuple[Lexer, Automaton]:
    tables = load_tables()
    return Lexer(tables), Automaton(tables, TreeBuilder())


def _syntax_error(token: Token, state: ParseState) -> QueryError:
    lexer, automaton = _lexer_and_automaton()
    text = state.text
    accepted = takewhile(lambda each: each.at < token.at, lexer.tokens(state))
    expected = _describe(automaton.expected_after(accepted))
    if token.type == END:
        return QueryError(f"The query ends too soon. Expected {expected}", text, token.at)
    message = f"Unexpected `{token.text[:40]}`. Expected {expected}"
    if advice := _MISTAKES.get(token.text.lower()):
        message += f". {advice}"
    elif token.text in COMPARISONS and expected.startswith("an operator"):
        message += ". Comparisons cannot be chained: join them with `&&`"
    return QueryError(message, text, token.at)


def _describe(terminals: set[str]) -> str:
    symbols = {symbol for symbol, name in _lexer_and_automaton()[0].symbols.items() if name in terminals}
    if "NUMBER" in terminals:
        choices, symbols = ["an expression"], symbols & set(",)]}")
    elif "/" in symbols:
        choices, symbols = ["an operator"], symbols & set(",)]};")
    else:
        words = {"NAME": "a name", "PARAMETER": "a parameter", "QUALIFIED": "a name with its namespace"}
        choices = [words[name] for name in words if name in terminals]
    choices += [f"`{symbol}`" for symbol in sorted(symbols)]
    if END in terminals:
        choices.append("the end of the query")
    return " or ".join(filter(None, [", ".join(choices[:-1]), choices[-1]]))
