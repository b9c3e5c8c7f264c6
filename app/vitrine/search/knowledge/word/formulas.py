"""Writes one of Word's equations (Office Math) on one line, such as `(a+b)/2`."""

from collections.abc import Callable
from xml.etree.ElementTree import Element

from vitrine.search.knowledge.word.elements import find, is_on, name_of, value


def formula_text(element: Element | None) -> str:
    if element is None or name_of(element) in ("del", "moveFrom") or is_on(find(element, "rPr/vanish")):
        return ""
    if form := _FORMS.get(name_of(element)):
        return form(_Parts(element))
    return (element.text or "") if name_of(element) == "t" else "".join(map(formula_text, element))


class _Parts:
    def __init__(self, element: Element) -> None:
        self._element = element

    def text(self, name: str = "e", separator: str = "") -> str:
        """`e` is the main part: what is raised to a power, summed, or put in brackets."""
        return separator.join(map(formula_text, self._element.iterfind("{*}" + name)))

    def term(self, name: str, sign: str = "") -> str:
        text = self.text(name)
        return text and sign + (text if text.isdigit() or len(text) == 1 else f"({text})")

    def scripts(self) -> str:
        return f"{self.term('sub', '_')}{self.term('sup', '^')} "

    def setting(self, name: str, default: str) -> str:
        chosen = value(self._element, f"{name_of(self._element)}Pr/{name}")
        return default if chosen is None else chosen


_FORMS: dict[str, Callable[[_Parts], str]] = {
    "f": lambda p: p.term("num") + (" over " if p.setting("type", "bar") == "noBar" else "/") + p.term("den"),
    **dict.fromkeys(("sSup", "sSub", "sSubSup"), lambda p: p.text() + p.scripts()),
    "sPre": lambda p: p.scripts() + p.text(),
    "limLow": lambda p: f"{p.text()}{p.term('lim', '_')} ",
    "limUpp": lambda p: f"{p.text()}{p.term('lim', '^')} ",
    "nary": lambda p: p.setting("chr", "∫") + p.scripts() + p.text(),
    "rad": lambda p: f"({p.text()})^(1/{degree})" if (degree := p.term("deg")) else f"√({p.text()})",
    "func": lambda p: f"{p.text('fName')} {p.text()}",
    "acc": lambda p: p.term("e") + p.setting("chr", "\u0302"),
    "bar": lambda p: p.term("e") + "\u0305",
    "d": lambda p: p.setting("begChr", "(") + p.text("e", p.setting("sepChr", "|")) + p.setting("endChr", ")"),
    "m": lambda p: p.text("mr", "; "),
    **dict.fromkeys(("mr", "eqArr"), lambda p: p.text("e", ", ")),
}
