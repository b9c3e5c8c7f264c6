"""The snapshot file. It is meant to be committed, so it holds names and settings, and no secret or field's value."""

from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import orjson
import yaml
from pydantic import AfterValidator, Field, ValidationError

from vitrine.runtime.errors import UserError
from vitrine.settings.config import Role
from vitrine.settings.endpoint import Assets, GroqFilter, HiddenPaths, VisiblePaths
from vitrine.settings.yaml_files import Section, first_fault, read_text

MARKER = "vitrineExposure"
HEADER = (
    "# What each endpoint exposes. Written by `vitrine check --snapshot`, and checked by `vitrine check --expect`.\n"
)
MAX_SNAPSHOT_CHARACTERS = 50_000_000

Names = Annotated[tuple[str, ...], AfterValidator(lambda names: tuple(sorted(set(names))))]


class Content(Section):
    """What one caller is shown in one perspective."""

    types: dict[str, Names] = Field({})  # each with the paths of its fields
    private_documents: Names = ()  # their types


class TokenAccess(Section):
    """Both are empty unless the endpoint's filter reads claims."""

    claims: dict[str, str] = Field({})  # a fingerprint of each value
    shows: dict[str, Content] = Field({})  # by perspective


class EndpointExposure(Section):
    sources: dict[str, str]  # where each one's content is
    perspectives: Names = ()
    groq_filter: GroqFilter | None = None
    private_ids: Names = ()
    assets: Assets = "referenced"
    hidden_fields: HiddenPaths = Field({})
    visible_fields: VisiblePaths = Field({})
    link_resolver: str | None = None
    tools: Names = ()
    saved_queries: dict[str, str] = Field({})
    oauth_claims: dict[str, Names] | None = None  # what an outside issuer's tokens need. None if they cannot open it
    tokens: dict[str, TokenAccess] = Field({})
    shows: dict[str, Content] = Field({})  # by perspective. With claims: the most that an issuer's token could see


class Token(Section):
    role: Role
    stored: bool = False  # in the database, and not in vitrine.yaml
    endpoints: Names = ()


class Snapshot(Section):
    vitrine_exposure: Literal["1"]  # the version of this format
    oauth: dict[str, str] = Field({})
    tokens: dict[str, Token] = Field({})
    endpoints: dict[str, EndpointExposure] = Field({})

    def without_tokens(self, names: Collection[str]) -> Self:
        def others(tokens: Mapping[str, object]) -> dict[str, object]:
            return {"tokens": {name: token for name, token in tokens.items() if name not in names}}

        endpoints = {name: each.model_copy(update=others(each.tokens)) for name, each in self.endpoints.items()}
        return self.model_copy(update=others(self.tokens) | {"endpoints": endpoints})

    def data(self) -> dict[str, Any]:
        return self.model_dump(mode="json", by_alias=True, exclude_defaults=True)


class _Dumper(yaml.SafeDumper):
    """Writes a text of several lines as those lines, so that a diff shows which one changed."""

    def represent_scalar(self, tag: str, value: Any, style: str | None = None) -> yaml.ScalarNode:
        return super().represent_scalar(tag, value, "|" if "\n" in value else style)


def write_snapshot(snapshot: Snapshot, path: Path) -> None:
    """As YAML, or as JSON if the name ends in `.json`."""
    if path.is_file() and (present := path.read_bytes().strip()) and MARKER.encode() not in present:
        raise UserError(f"{path} is not a snapshot, so it is left as it is. Give another name, or delete it first")
    if path.suffix == ".json":
        path.write_bytes(orjson.dumps(snapshot.data(), option=orjson.OPT_INDENT_2 | orjson.OPT_APPEND_NEWLINE))
    else:
        text = yaml.dump(snapshot.data(), Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=2**30)
        path.write_bytes((HEADER + text).encode())


def read_snapshot(path: Path) -> Snapshot:
    remedy = f"Write it with `vitrine check --snapshot {path}`"
    if not path.exists():
        raise UserError(f"{path}: there is no such file. {remedy}")
    text = read_text(path, MAX_SNAPSHOT_CHARACTERS)
    if len(text) > MAX_SNAPSHOT_CHARACTERS:
        raise UserError(f"{path}: is longer than {MAX_SNAPSHOT_CHARACTERS:,} characters")
    if MARKER not in text:
        raise UserError(f"{path}: is not a snapshot, since it has no `{MARKER}`. {remedy}")
    try:
        # The base loader reads every scalar as text, so a field named `no` stays a name.
        data = orjson.loads(text) if path.suffix == ".json" else yaml.load(text, yaml.CBaseLoader)
        return Snapshot.model_validate(data)
    except (orjson.JSONDecodeError, yaml.YAMLError) as error:
        raise UserError(f"{path}: cannot be read: {' '.join(str(error).split())}. {remedy}") from None
    except ValidationError as error:
        fault = first_fault(error)
        raise UserError(f"{path}: {'.'.join(map(str, fault.keys))}: {fault}. {remedy}") from None
