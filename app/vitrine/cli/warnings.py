"""Warns of an endpoint or a source that does not exist. It is often a typo, but may also be made later."""

from collections.abc import Collection, Iterable
from typing import TYPE_CHECKING

import typer

if TYPE_CHECKING:
    from vitrine.settings.config import Settings


def warn_of_missing_endpoints(token: str, opened: Iterable[str], existing: Collection[str]) -> None:
    for name in opened:
        if name != "*" and name not in existing:
            typer.echo(f"warning: the token {token} names the endpoint {name}, which does not exist", err=True)


def warn_unless_served(key: str, name: str, settings: "Settings") -> None:
    if all(source.model_dump(by_alias=True).get(key) != name for source in settings.sources.values()):
        typer.echo(f"warning: to serve this, add a source with `{key}: {name}` to vitrine.yaml", err=True)
