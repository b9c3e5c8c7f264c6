"""Who is calling, once their token has been checked."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from app.settings import Role


@dataclass(frozen=True)
class Caller:
    id: str  # the same on every replica, and for as long as the caller is the same: limits and jobs belong to it
    name: str
    role: Role
    endpoints: frozenset[str]
    claims: Mapping[str, Any] = field(default_factory=dict)
    from_oauth: bool = False

    def has(self, endpoint: str) -> bool:
        return endpoint in self.endpoints or "*" in self.endpoints


def digest(secret: str) -> str:
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()
