"""Writes a MathML formula on one line. Its bare text would turn a half into 12."""

from selectolax.lexbor import LexborNode

_FORMS = {
    "mfrac": "{}/{}",
    "mroot": "{}^(1/{})",
    **dict.fromkeys(("msup", "mover"), "{}^{}"),
    **dict.fromkeys(("msub", "munder"), "{}_{}"),
    **dict.fromkeys(("msubsup", "munderover"), "{}_{}^{}"),
}
_SEPARATORS = {"mtable": "; ", "mtr": ", "}
_MAX_DEPTH = 100


def formula_text(math: LexborNode) -> str:
    """The formula's TeX source, where the page has it."""
    source = math.css_first('annotation[encoding="application/x-tex"]')
    return source.text() if source else math.attrs.get("alttext") or _linear(math, 0)


def _linear(element: LexborNode, depth: int) -> str:
    tag = element.tag or ""
    children = [child for child in element.iter() if child.is_element_node]
    if tag.startswith("annotation") or tag == "mphantom":
        return ""
    if not children or depth > _MAX_DEPTH:
        return element.text(separator=" ", strip=True)
    parts = [_linear(child, depth + 1) for child in children]
    if tag in _FORMS and _FORMS[tag].count("{}") == len(parts):
        form = _FORMS[tag].format(*(part if len(part) == 1 or part.isdigit() else f"({part})" for part in parts))
        return f"({form})" if tag == "mfrac" else f"{form} "
    text = _SEPARATORS.get(tag, "").join(parts).strip()
    return f"√({text})" if tag == "msqrt" else text
