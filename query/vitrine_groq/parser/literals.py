"""The values that are known when a query is read: strings, and the constants inside brackets."""

import re
from collections.abc import Mapping

from vitrine_groq.errors import Invalid
from vitrine_groq.operators import ARITHMETIC, SIGNS
from vitrine_groq.syntax import Arithmetic, Literal, Node, Parameter, Sign
from vitrine_groq.values import NUMBERS, Json, number

MAX_COMPUTED_NAME_LENGTH = 1000

_ESCAPE = re.compile(r"\\(?:u([0-9a-fA-F]{4})|u\{([0-9a-fA-F]+)\}|(.))", re.DOTALL)
_ESCAPED = {"'": "'", '"': '"', "\\": "\\", "/": "/", "b": "\b", "f": "\f", "n": "\n", "r": "\r", "t": "\t"}


def unquote(source: str, at: int) -> str:
    def unescape(found: re.Match[str]) -> str:
        digits = found[1] or found[2]
        if digits and int(digits, 16) <= 0x10FFFF:
            return chr(int(digits, 16))
        if found[3] not in _ESCAPED:
            raise Invalid(f"{found[0][:12]} is not an escape. For a backslash, write two", at + 1 + found.start())
        return _ESCAPED[found[3]]

    text = source[1:-1]
    if "\\" in text:
        text = _ESCAPE.sub(unescape, text)
    if text.isascii():
        return text
    try:
        return text.encode("utf-16", "surrogatepass").decode("utf-16")  # joins the halves of surrogate pairs
    except UnicodeError:
        raise Invalid("This string holds half of a surrogate pair, which is no character", at) from None


def constant(expression: Node, params: Mapping[str, Json]) -> Json:
    """The value of arithmetic on literals and parameters, or None for anything else."""
    if type(expression) is Literal:
        return expression.value
    if type(expression) is Parameter:
        value: Json = params.get(expression.name)
        if type(value) in NUMBERS:
            return number(value)
        return value if type(value) is str else None
    if type(expression) is Sign:
        return SIGNS[expression.operator](constant(expression.operand, params))
    if type(expression) is not Arithmetic:
        return None
    value = constant(expression.operands[0], params)
    for operator, operand in zip(expression.operators, expression.operands[1:], strict=True):
        value = ARITHMETIC[operator](value, constant(operand, params))
        if type(value) is str and len(value) > MAX_COMPUTED_NAME_LENGTH:
            raise Invalid(f"A computed attribute name may have {MAX_COMPUTED_NAME_LENGTH} characters", expression.at)
    return value
