"""A job, as any replica reads it from the database."""

import json
from dataclasses import dataclass
from typing import Any, Literal

from vitrine.auth.caller import Caller, digest

Format = Literal["ndjson", "csv"]
Status = Literal["queued", "running", "completed", "failed", "cancelled"]

OPEN: tuple[Status, ...] = ("queued", "running")


def fingerprint(*values: Any) -> str:
    """The same for the same JSON values, whatever the order of their keys."""
    return digest(json.dumps(values, sort_keys=True))


@dataclass(frozen=True)
class JobAuthorization:
    """Who asked for a job, where, and what they could see then."""

    caller: Caller
    endpoint: str
    parameters: dict[str, str]  # those of the URL that shape the View
    scope: str  # a fingerprint

    def as_json(self) -> dict[str, Any]:
        return vars(self) | {"caller": vars(self.caller) | {"endpoints": sorted(self.caller.endpoints)}}

    @staticmethod
    def from_json(stored: dict[str, Any]) -> "JobAuthorization":
        caller = Caller(**stored["caller"] | {"endpoints": frozenset(stored["caller"]["endpoints"])})
        return JobAuthorization(caller, stored["endpoint"], stored["parameters"], stored["scope"])


@dataclass(frozen=True)
class JobRequest:
    """What a caller asks for."""

    authorization: JobAuthorization
    key: str
    query: str
    params: dict[str, Any]
    format: Format

    @property
    def arguments_digest(self) -> str:
        return fingerprint(
            self.authorization.endpoint, self.authorization.parameters, self.query, self.params, self.format
        )


@dataclass(frozen=True)
class Job:
    id: str
    authorization: JobAuthorization
    format: Format
    status: Status
    rows: int
    bytes: int
    error: str | None

    @property
    def is_open(self) -> bool:
        return self.status in OPEN
