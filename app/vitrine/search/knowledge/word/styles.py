"""A Word file's styles, which give a paragraph or a run the properties that it does not set itself."""

from xml.etree.ElementTree import Element

from vitrine.search.knowledge.word.elements import attribute, find, value


class Styles:
    def __init__(self, root: Element) -> None:
        self._styles = {attribute(style, "styleId"): style for style in root.iterfind("{*}style")}

    def inherited(self, path: str, *style_ids: str | None) -> Element | None:
        """The property at `path`, from the first of these styles that has it or is based on one that has."""
        for style_id in style_ids:
            seen: set[str | None] = {None}
            while style_id not in seen:
                seen.add(style_id)
                style = self._styles.get(style_id)
                if (found := find(style, path)) is not None:
                    return found
                style_id = value(style, "basedOn")
        return None
