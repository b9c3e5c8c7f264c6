"""The operator's vitrine.yaml. A field's description is its line in the reference."""

import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import orjson
from pydantic import AfterValidator, BeforeValidator, Field, PositiveFloat, PositiveInt, ValidationInfo, model_validator

from app.errors import BadSetting, Problem
from app.yaml_files import Section, Unquoted, YamlFile, read_text

Role = Literal["agent", "editor", "admin"]
SourceKind = Literal["file", "dataset", "sanity", "knowledgeBase"]

STATE_FOLDER = ".vitrine"
SOURCE_KEYS: dict[SourceKind, set[str]] = {
    "file": {"schema", "map", "assetsUrl", "language"},
    "dataset": {"schema", "language", "maxLagSeconds"},
    "sanity": {"schema", "token", "apiUrl"},
    "knowledgeBase": {"language"},
}


def matching(pattern: str, meaning: str) -> AfterValidator:
    def check(text: str) -> str:
        if not re.fullmatch(pattern, text):
            raise ValueError(f"must be {meaning}")
        return text

    return AfterValidator(check)


def _beside_config(path: Path, info: ValidationInfo) -> Path:
    return Path(info.context or "") / path.expanduser()


def _database_url(url: str, info: ValidationInfo) -> str:
    if url.startswith("sqlite:///") and url not in ("sqlite:///", "sqlite:///:memory:"):
        return f"sqlite:///{_beside_config(Path(url.removeprefix('sqlite:///')), info)}"
    if re.match(r"postgres(ql)?(\+psycopg)?://", url):
        return url
    raise ValueError("must be sqlite:///FILE or postgresql://USER:PASSWORD@HOST/NAME")


def _endpoint_store(value: object, info: ValidationInfo) -> Path | Literal["database"]:
    if not isinstance(value, str | Path):
        raise ValueError("must be a folder, or the word database; each endpoint is a file of its own")
    return "database" if value == "database" else _beside_config(Path(value), info)


def _typed(value: Any) -> Any:
    """Claims are compared with content, so an unquoted 7 or true is a number or a boolean."""
    if isinstance(value, dict):
        return {key: _typed(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_typed(item) for item in value]
    if isinstance(value, Unquoted):
        return orjson.loads(str(value)) if re.fullmatch(r"true|false|-?(0|[1-9]\d*)(\.\d+)?", value) else str(value)
    return value


def _language(name: str) -> str:
    import Stemmer

    if name not in Stemmer.algorithms():
        raise ValueError(f"must be one of {', '.join(Stemmer.algorithms())}")
    return name


def _model(name: str, info: ValidationInfo) -> str:
    folder = _beside_config(Path(name), info)
    return str(folder.absolute()) if folder.is_dir() else name


LocalPath = Annotated[Path, AfterValidator(_beside_config)]
Url = Annotated[str, matching(r"https?://[^\s/?#]+(/[^\s?#]*)?", "an http:// or https:// URL")]
SecureUrl = Annotated[
    Url,
    matching(r"https://.+|http://(localhost|127\.0\.0\.1|\[::1\])(:\d+)?(/.*)?", "https://, unless it is on loopback"),
]
BaseUrl = Annotated[Url, AfterValidator(lambda url: url.rstrip("/"))]
Origin = Annotated[BaseUrl, matching(r"https?://[^/]+", "an origin, such as https://app.example.com")]
Secret = Annotated[str, matching(r"[!-~]+", "ASCII with no spaces, and not empty")]


class SourceSettings(Section):
    file: LocalPath | None = Field(None, description="A Sanity export, NDJSON or a JSON array, gzipped or not.")
    dataset: str | None = Field(None, description="A dataset in the database.")
    sanity: Annotated[str, matching(r"[a-z0-9-]+\.[a-z0-9_-]+", "PROJECT.DATASET")] | None = Field(
        None, description="A live Content Lake dataset, as `PROJECT.DATASET`."
    )
    knowledge_base: str | None = Field(None, description="A knowledge base made by `vitrine index`.")
    declared_schema: LocalPath | None = Field(
        None, alias="schema", description="The output of `sanity schema extract`, or a Studio manifest's schema."
    )
    map: str | None = Field(None, description="A GROQ query that makes documents of a `file`'s records.")
    assets_url: BaseUrl | None = Field(None, description="The prefix of each asset's `url` in an export.")
    language: Annotated[str, AfterValidator(_language)] = Field(
        "english", description="The language of stemming and stop words in ranked search."
    )
    max_lag_seconds: PositiveFloat = Field(60, description="How old a followed mirror's heartbeat may be.")
    token: Secret | None = Field(None, repr=False, description="A Sanity token that may read the dataset.")
    api_url: BaseUrl | None = Field(None, description="Where the Content Lake's API is, if not the project's host.")

    @property
    def kind(self) -> SourceKind:
        return next(kind for kind in SOURCE_KEYS if kind in self._given())

    def _given(self) -> set[str]:
        return {type(self).model_fields[name].alias or name for name in self.model_fields_set}

    @model_validator(mode="after")
    def _one_kind(self) -> Self:
        if len(self._given() & SOURCE_KEYS.keys()) != 1:
            raise ValueError(f"needs exactly one of {', '.join(SOURCE_KEYS)}")
        for key in sorted(self._given() - SOURCE_KEYS[self.kind] - {self.kind}):
            raise ValueError(BadSetting(f"does not apply to a {self.kind} source", key))
        return self


class TokenSettings(Section):
    name: str = Field(min_length=1, description="Names the caller in the audit log.")
    secret: Secret = Field(repr=False, description="The bearer token itself.")
    endpoints: tuple[str, ...] = Field(description='The endpoints that it opens, or `["*"]` for all.')
    role: Role = Field("agent", description="`editor` and `admin` also open the console.")
    claims: Annotated[dict[str, Any], BeforeValidator(_typed)] = Field({}, description="A filter's `$claims`.")


class OAuthSettings(Section):
    issuer: SecureUrl = Field(description="The authorization server whose JWTs are accepted.")
    jwks_url: SecureUrl | None = Field(None, description="Where its keys are, if its metadata does not say.")
    audience: str | None = Field(None, description="The `aud` to require, for an issuer that cannot name the endpoint.")


class AuditSettings(Section):
    retention_days: PositiveFloat = Field(30, description="How long audit records are kept.")


class Limits(Section):
    query_seconds: PositiveFloat = Field(10, description="How long a query may run.")
    result_bytes: int = Field(40_000, ge=1000, description="The size of a tool's whole text.")
    calls_per_minute: PositiveInt = Field(6000, description="MCP requests of any kind, per caller.")
    failed_sign_ins_per_minute: PositiveInt = Field(20, description="Wrong tokens at the console, per address.")
    store: Annotated[str, matching(r"(valkey|redis)s?://.+", "a valkey:// or redis:// URL")] | None = Field(
        None, repr=False, description="A `valkey://` or `redis://` URL, for replicas to share their counts."
    )
    export_seconds: PositiveFloat = Field(600, description="How long an export may run.")
    export_confirm_rows: PositiveInt = Field(10_000, description="An export of more rows asks the person first.")
    export_confirm_bytes: PositiveInt = Field(10 * 2**20, description="A larger export asks the person first.")
    export_retention_hours: PositiveFloat = Field(24, description="How long a job and its file are kept.")
    export_link_seconds: PositiveInt = Field(3600, description="How long a download link works.")
    open_jobs: PositiveInt = Field(20, description="Queued and running jobs, per caller.")
    stored_export_bytes: PositiveInt = Field(2**30, description="The size of all the files kept, per caller.")


class Settings(Section):
    database: Annotated[str, AfterValidator(_database_url)] = Field(
        f"sqlite:///{STATE_FOLDER}/vitrine.db",
        validate_default=True,
        repr=False,
        description="`sqlite:///FILE` or `postgresql://...`.",
    )
    endpoints: Annotated[Path | Literal["database"], BeforeValidator(_endpoint_store)] = Field(
        Path("endpoints"), validate_default=True, description="A folder of `NAME.yaml`, or the word `database`."
    )
    sources: dict[str, SourceSettings] = Field({}, description="Where content is, by name.")
    tokens: tuple[TokenSettings, ...] = Field((), description="Tokens, beside those of `vitrine token create`.")
    public_url: BaseUrl | None = Field(None, description="The gateway's address, for links, OAuth and `Origin`.")
    allowed_origins: tuple[Origin, ...] = Field((), description="Other sites whose pages may call the endpoints.")
    oauth: OAuthSettings | None = Field(None, description="Accepts an issuer's JWTs as tokens.")
    limits: Limits = Field(default_factory=Limits, description="Time, size and rate limits.")
    audit: AuditSettings = Field(default_factory=AuditSettings, description="The record of calls.")
    semantic_model: Annotated[str, AfterValidator(_model)] = Field(
        "Xenova/all-MiniLM-L6-v2", description="The ONNX model of semantic search: a hub name or a folder."
    )

    @model_validator(mode="after")
    def _distinct_tokens(self) -> Self:
        for key in ("name", "secret"):
            values = [getattr(token, key) for token in self.tokens]
            for index, value in enumerate(values):
                if value in values[:index]:
                    raise ValueError(BadSetting("is the same as another token's", "tokens", index, key))
        return self

    @model_validator(mode="after")
    def _audience(self) -> Self:
        if self.oauth and not self.public_url:
            raise ValueError(BadSetting("needs publicUrl, which is the audience that tokens must name", "oauth"))
        return self


def load_settings(path: Path, environment: Mapping[str, str] = os.environ) -> Settings:
    def variable(match: re.Match[str]) -> str:
        if not environment.get(match[1]):
            raise Problem(f"the environment variable {match[1]} is not set")
        return environment[match[1]]

    file = YamlFile(read_text(path), str(path))
    return file.read(Settings, expand=lambda text: re.sub(r"\$\{(\w+)\}", variable, text), context=path.parent)
