"""What `hiddenFields` and `visibleFields` together remove, told from the settings and not from any document."""

from collections.abc import Iterator, Mapping, Sequence

from vitrine.content.boundary import shown_paths
from vitrine.content.implication import implies
from vitrine_groq import HiddenFields, VisibleFields, split_hidden_path

PathsByType = Mapping[str, Sequence[str]]


class FieldRules:
    def __init__(self, hidden_fields: PathsByType, visible_fields: PathsByType) -> None:
        self.hidden_fields, self.visible_fields = hidden_fields, visible_fields
        self._hidden, self._visible = HiddenFields(hidden_fields), VisibleFields(shown_paths(visible_fields))

    def __bool__(self) -> bool:
        return bool(self.hidden_fields or self.visible_fields)

    def hidden_prefix(self, kind: str, path: Sequence[str]) -> tuple[str, ...] | None:
        """The shortest start of a field's path that is removed from a type. None if the field shows, even in part."""
        prefixes = self._hidden.hidden_prefix(kind, path), self._visible.hidden_prefix(kind, path)
        return min(filter(None, prefixes), key=len, default=None)

    def no_longer_hidden(self, new: "FieldRules") -> Iterator[tuple[str, str]]:
        """Each type and path of these `hiddenFields` that the new rules may show."""
        return ((kind, text) for kind, texts in self.hidden_fields.items() for text in texts if new._shows(kind, text))

    def newly_listed(self, new: "FieldRules") -> Iterator[tuple[str, str | None]]:
        """Each type and path that these `visibleFields` keep back and the new rules show. None is for every path."""
        for kind in self.visible_fields:
            if kind not in new.visible_fields:
                yield kind, None
            for path in new.visible_fields.get(kind, ()):
                if new._shows(kind, path) and not self._visible.shows_whole(kind, path.split(".")):
                    yield kind, path

    def _shows(self, kind: str, text: str) -> bool:
        """Whether any of what a path names may show."""
        path, condition = split_hidden_path(text)
        if self.hidden_prefix(kind, path.split(".")):
            return False
        rules = map(split_hidden_path, (*self.hidden_fields.get(kind, ()), *self.hidden_fields.get("*", ())))
        return condition is None or not any(at == path and implies(condition, other) for at, other in rules)
