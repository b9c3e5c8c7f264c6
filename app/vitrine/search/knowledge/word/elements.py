"""Reads and writes Word's XML by local names, since the strict and the usual format differ only in namespace."""

from xml.etree.ElementTree import Element


def name_of(element: Element) -> str:
    return element.tag.rpartition("}")[2]


def find(element: Element | None, path: str) -> Element | None:
    return None if element is None else element.find("/".join("{*}" + name for name in path.split("/")))


def attribute(element: Element | None, name: str = "val") -> str | None:
    return None if element is None else element.get(_namespace(element) + name)


def value(element: Element | None, path: str) -> str | None:
    return attribute(find(element, path))


def is_on(switch: Element | None) -> bool:
    return switch is not None and attribute(switch) not in ("0", "false", "off")


def create(like: Element, name: str, /, *children: Element, **attributes: str) -> Element:
    """A new element in the namespace of `like`."""
    namespace = _namespace(like)
    element = Element(namespace + name, {namespace + key: text for key, text in attributes.items()})
    element.extend(children)
    return element


def text_run(like: Element, text: str) -> Element:
    run = create(like, "r", create(like, "t"))
    run[0].text = text
    return run


def _namespace(element: Element) -> str:
    return element.tag.removesuffix(name_of(element))
