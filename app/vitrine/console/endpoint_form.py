"""The settings that the endpoint's form shows. A save writes only those that the editor changed."""

import re
from dataclasses import dataclass, fields, replace
from typing import Any

from pydantic import TypeAdapter, ValidationError
from pydantic.alias_generators import to_camel

from vitrine.console import endpoint_text
from vitrine.console.page import Page
from vitrine.console.type_filter import TypeFilter
from vitrine.runtime.errors import BadSetting
from vitrine.settings.endpoints import DATASET_SETTINGS
from vitrine_groq import QueryError

EVERY_TYPE = "*"
MAX_ENTRY = 50_000  # characters; writing and reading a megabyte of YAML would hold up every call for seconds


@dataclass(frozen=True)
class EndpointForm:
    title: str = ""
    sources: frozenset[str] = frozenset()
    instructions: str = ""
    perspective: str = "published"
    allow_perspectives: frozenset[str] = frozenset()
    groq_filter: TypeFilter = TypeFilter()  # noqa: RUF009 - it is frozen
    hidden_fields: frozenset[tuple[str, str]] = frozenset()  # each a type and a path
    link_resolver: str = ""
    exports: bool = False
    semantic_search: bool = False

    @classmethod
    def of(cls, text: str) -> "EndpointForm | None":
        """None where the text is too broken for a form to show it faithfully."""
        settings = endpoint_text.settings_in(text)
        if settings is None:
            return None
        given = {field.name: settings[key] for field in fields(cls) if (key := to_camel(field.name)) in settings}
        try:
            if "groq_filter" in given:
                given["groq_filter"] = TypeFilter.of(_TEXT.validate_python(given["groq_filter"] or ""))
            hidden = _HIDDEN_FIELDS.validate_python(given.get("hidden_fields", {}))
            given["hidden_fields"] = [(kind, path.replace("[]", "")) for kind in hidden for path in hidden[kind]]
            form = _FORM.validate_python(given)
        except ValidationError:
            return None
        return replace(form, instructions=form.instructions.strip(), link_resolver=form.link_resolver.strip())

    def as_posted(self, page: Page) -> "EndpointForm":
        types = None if page.field("which_types") == "all" else frozenset(page.ticked("type"))
        everywhere = {(EVERY_TYPE, name) for name in _words(page.field("hide_everywhere"))}
        # A path holds no space, so the last one ends the type's name.
        by_type = {(kind, path) for kind, _, path in (value.rpartition(" ") for value in page.ticked("hide"))}
        return EndpointForm(
            title=page.field("title"),
            sources=frozenset(page.ticked("source")) if page.is_admin or "source" in page.form else self.sources,
            instructions=page.field("instructions").strip(),
            perspective=page.field("perspective"),
            allow_perspectives=_perspectives(page.field("allow_perspectives")),
            groq_filter=TypeFilter(types, page.field("condition").strip()),
            hidden_fields=frozenset(everywhere | by_type),
            link_resolver=page.field("link_resolver").strip(),
            exports="exports" in page.form,
            semantic_search="semantic_search" in page.form,
        )

    def written_over(self, text: str, before: "EndpointForm") -> str:
        """Raises BadSetting for an entry that cannot be written."""
        names = [field.name for field in fields(self) if getattr(self, field.name) != getattr(before, field.name)]
        return endpoint_text.changed(text, {to_camel(name): self._setting(name) or None for name in names})

    @property
    def needs_dataset(self) -> bool:
        return any(getattr(self, name, None) != getattr(EndpointForm, name, None) for name in DATASET_SETTINGS)

    def hidden_in(self, kind: str) -> list[str]:
        return sorted(path for of, path in self.hidden_fields if of == kind)

    def _setting(self, name: str) -> Any:
        value = getattr(self, name)
        if len(str(value)) > MAX_ENTRY:
            raise BadSetting("is far too long", to_camel(name))
        if name == "groq_filter":
            try:
                return self.groq_filter.text()
            except QueryError as error:
                raise BadSetting(str(error), "groqFilter") from None
        if name == "hidden_fields":
            return {kind: self.hidden_in(kind) for kind in sorted({kind for kind, _ in self.hidden_fields})}
        return sorted(value) if isinstance(value, frozenset) else value


def _perspectives(text: str) -> frozenset[str]:
    """A comma with no space after it joins the layers of one stack."""
    return frozenset(re.findall(r"[^\s,]+(?:,[^\s,]+)*", text))


def _words(text: str) -> frozenset[str]:
    return frozenset(re.findall(r"[^\s,]+", text))


_TEXT = TypeAdapter(str)
_HIDDEN_FIELDS = TypeAdapter(dict[str, list[str]])
_FORM = TypeAdapter(EndpointForm)
