"""What an editor decides about an endpoint. A field's description is its line in the reference."""

import re
from dataclasses import dataclass
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, model_validator

from vitrine.settings import expressions
from vitrine.settings.history import FIRST_GENERATION, Generation
from vitrine.settings.perspective import check_perspective
from vitrine.settings.values import Language, matching
from vitrine.settings.yaml_files import Section, YamlFile
from vitrine_groq import split_hidden_path

MAX_INSTRUCTIONS = 10_000

ParamType = Literal["string", "number", "integer", "boolean", "array", "object"]


def _field_path(path: str) -> str:
    if "[" in path:
        raise ValueError('a filter must be the last part of a path, as in bio[language != "de"]')
    if not re.fullmatch(r"[\w$@-]+(\.[\w$@-]+)*", path):
        raise ValueError("must be a field's name, or names joined by dots; list several as [a, b]")
    return path


def _hidden_path(text: str) -> str:
    path, condition = split_hidden_path(text)
    if _field_path(path) in ("_id", "_type"):
        raise ValueError("_id and _type cannot be hidden")
    return path if condition is None else f"{path}[{expressions.check_item_filter(condition)}]"


def _visible_path(text: str) -> str:
    path, condition = split_hidden_path(text)
    if condition is not None:
        raise ValueError("takes no filter; list the field here, and the items to hide in hiddenFields")
    return _field_path(path)


def _instructions(text: str) -> str:
    if swallowed := re.search(r"^\s*(groqFilter|hiddenFields|visibleFields):", text, re.MULTILINE):
        raise ValueError(f"{swallowed[1]} is indented, so YAML reads it as part of this text; move it to the margin")
    return text


Perspective = Annotated[str, AfterValidator(check_perspective)]
HiddenType = Annotated[str, matching(r"\*|[^\s*,]+", 'one type\'s name, or "*" for every type')]
VisibleType = Annotated[str, matching(r"[^\s*,]+", 'the name of one type, and not "*"')]
HiddenPaths = dict[HiddenType, tuple[Annotated[str, AfterValidator(_hidden_path)], ...]]
VisiblePaths = dict[VisibleType, tuple[Annotated[str, AfterValidator(_visible_path)], ...]]
GroqFilter = Annotated[str, AfterValidator(expressions.check_filter)]
PrivateId = Annotated[str, matching(r"[^\s*,]+\*?|\*", 'an id, the start of one and then *, or "*" for all')]
Assets = Literal["referenced", "all"]
ToolName = Annotated[str, matching(r"[A-Za-z0-9_-]{1,64}", "letters, digits, _ and -, at most 64")]


class SavedQuery(Section):
    description: str = Field(min_length=1, max_length=2000, description="Tells the agent when to call it.")
    query: str = Field(description="The GROQ that it runs.")
    params: dict[Annotated[str, matching(r"[A-Za-z]\w*", "a name that starts with a letter")], ParamType] = Field(
        {}, description="The type of each `$parameter`."
    )

    @model_validator(mode="after")
    def _runs(self) -> Self:
        expressions.check_saved_query(self.query, self.params.keys())
        return self


class EndpointSettings(Section):
    title: str = Field("", max_length=100, description="The name that clients show.")
    sources: tuple[str, ...] = Field(min_length=1, description="At most one dataset, and any knowledge bases.")
    instructions: Annotated[str, AfterValidator(_instructions)] = Field(
        "", max_length=MAX_INSTRUCTIONS, description="What the agent is told first."
    )
    perspective: Perspective = Field(
        "published",
        description="`published`, `drafts`, `raw`, a release's id, or a stack such as `summer,spring,drafts`.",
    )
    allow_perspectives: tuple[Perspective, ...] = Field((), description="Others that a caller may ask for.")
    groq_filter: GroqFilter | None = Field(None, description="Keeps a document only where it gives `true`.")
    hidden_fields: HiddenPaths = Field(
        {}, description='Field paths to remove, by type or under `"*"`. One that ends in a filter removes items.'
    )
    visible_fields: VisiblePaths = Field(
        {}, description="The only field paths to show, by type. A type that is not listed shows all its fields."
    )
    private_ids: tuple[PrivateId, ...] = Field(
        (), description='Ids with a dot to show, such as `["product.*"]`, or `["*"]` for all.'
    )
    assets: Assets = Field("referenced", description="`referenced`: only assets that visible content uses. Or `all`.")
    absent_names: tuple[str, ...] = Field(
        (), description="Types and fields that are meant as written, although no document has them yet."
    )
    tools: tuple[str, ...] | None = Field(None, description="The tools to offer, if not all that the sources support.")
    link_resolver: Annotated[str, AfterValidator(expressions.check_link_resolver)] | None = Field(
        None, description="A GROQ expression that gives each document its `_url`."
    )
    saved_queries: dict[ToolName, SavedQuery] = Field({}, description="Queries that each become a tool.")
    exports: bool = Field(False, description="Adds `groq_export` and the job tools.")
    semantic_search: bool = Field(False, description="Allows `text::semanticSimilarity()`.")
    language: Language | None = Field(None, description="The language of search, if not that of each source.")


@dataclass(frozen=True, eq=False)
class Endpoint:
    """One valid version of an endpoint."""

    name: str
    version: str
    settings: EndpointSettings
    dataset: str | None
    knowledge_bases: tuple[str, ...]
    file: YamlFile  # to give the line of a fault that is found later
    generation: Generation = FIRST_GENERATION  # tells it from deleted endpoints of the same name
