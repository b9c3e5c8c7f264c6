"""`string::split(date, "-")[0]` cuts out only that piece, which makes it a key that can be indexed."""

from vitrine_groq.planner.keys import LONGEST_KEY_STRING
from vitrine_groq.planner.plan import Piece
from vitrine_groq.syntax import Call, Element, Literal, Node

MOST_PIECES = 16


def one_piece(node: Element) -> Node | None:
    match node:
        case Element(Call("string::split", (text, Literal(str(separator)))), index):
            if 0 < len(separator) <= LONGEST_KEY_STRING and 0 <= index < MOST_PIECES:
                return Piece(text, separator, index)
    return None
